//! A folder of a commit, seen at some place among an environment's files.

use std::path::{Path, PathBuf};

use salar_data::{Result, error};
use salar_engine::{FileServer, Listing, inside_roots};
use salar_host::Host;

use crate::Roots;

pub(super) struct Mount {
    /// The whole commit. No link leads out of it.
    tree: Roots,
    root: PathBuf,
    place: PathBuf,
}

impl Mount {
    pub(super) fn new(
        host: &Host,
        tree: &Path,
        root: Option<String>,
        mountpoint: Option<String>,
    ) -> Result<Self> {
        let normal = |path: Option<String>| {
            let path = path.unwrap_or_default();
            inside_roots(path.trim_start_matches("salt://").trim_start_matches('/'))
                .ok_or_else(|| error!("`{path}` leads out of the repository"))
        };
        Ok(Self {
            tree: Roots::commit(host, tree),
            root: normal(root)?,
            place: normal(mountpoint)?,
        })
    }

    /// Tells whether the files are mounted at the top of the tree.
    pub(super) fn is_at_top(&self) -> bool {
        self.place.as_os_str().is_empty()
    }

    pub(super) fn fetch(&self, path: &str) -> Result<Option<PathBuf>> {
        match inside_roots(path).as_ref().and_then(|path| path.strip_prefix(&self.place).ok()) {
            Some(rest) => self.tree.fetch("", &self.root.join(rest).to_string_lossy()),
            None => Ok(None),
        }
    }

    pub(super) fn list(&self, prefix: &str) -> Result<Listing> {
        let Some(prefix) = inside_roots(prefix) else { return Ok(Listing::default()) };
        let below = match prefix.strip_prefix(&self.place) {
            Ok(rest) => self.root.join(rest),
            Err(_) if self.place.starts_with(&prefix) => self.root.clone(),
            Err(_) => return Ok(Listing::default()),
        };
        let text = |path: &Path| path.to_string_lossy().trim_end_matches('/').to_owned();
        let moved = |path: &String| {
            text(
                &self.place.join(Path::new(path).strip_prefix(&self.root).unwrap_or(path.as_ref())),
            )
        };
        let Listing { files, folders, links, .. } = self.tree.list("", &below.to_string_lossy())?;
        let above = self.place.ancestors().skip(1);
        let above = above.filter(|folder| !folders.is_empty() && folder.starts_with(&prefix));
        Ok(Listing {
            files: files.iter().map(moved).collect(),
            folders: above.map(text).chain(folders.iter().map(moved)).collect(),
            // Git has none, but for the place of a submodule.
            empty_folders: Vec::new(),
            links: links.iter().map(|(path, target)| (moved(path), target.clone())).collect(),
        })
    }
}
