//! `clean: True`: finding what nothing manages in a folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use salar_data::{Args, Result, bail};
use salar_engine::{Arguments, FromValue, Reader, Step};
use salar_host::{HostMut, Kind};

use super::path::{UserPath, normalize};
use super::selection::{Patterns, Selection};

/// The paths to remove, each folder before what it holds.
#[derive(Default)]
pub struct Strays(pub Vec<PathBuf>);

#[derive(Default)]
struct Kept {
    paths: HashSet<PathBuf>,
    /// Kept with all that they hold.
    trees: HashSet<PathBuf>,
}

impl Kept {
    fn add(&mut self, path: &Path) {
        for path in path.ancestors() {
            if !self.paths.insert(path.into()) {
                break;
            }
        }
    }

    /// Adds what the states that this one requires manage.
    fn add_required(&mut self, cx: &Step, root: &Path) -> Result<()> {
        for chunk in cx.required() {
            let is_file_state = chunk.state == "file";
            let makes_paths = is_file_state || matches!(chunk.state.as_str(), "archive" | "ini");
            let name = UserPath::from_value(chunk.name.clone()).ok().filter(|_| makes_paths);
            let Some(path) = name.map(|name| normal(&name)) else { continue };
            self.add(&path);
            if is_file_state && chunk.function == "recurse" {
                let selection = Selection::read(&mut Reader::new(Args::from_map(&chunk.low)))?;
                let manifest = selection.manifest(cx.session, &chunk.saltenv)?;
                manifest.paths().for_each(|below| self.add(&path.join(below)));
            } else if path.starts_with(root) && (is_file_state || path != root) {
                self.trees.insert(path);
            }
        }
        Ok(())
    }
}

fn normal(path: &Path) -> PathBuf {
    normalize(&path.to_string_lossy()).into()
}

impl Strays {
    /// `own` is what the cleaning state itself manages, relative to `root`.
    pub fn find<'a>(
        cx: &Step,
        root: &Path,
        own: impl Iterator<Item = &'a PathBuf>,
        excluded: &Patterns,
    ) -> Result<Self> {
        let normal_root = normal(root);
        if cx.host.real_path(root) == Path::new("/") {
            bail!("refusing to clean the root folder");
        }
        let mut kept = Kept::default();
        own.for_each(|below| kept.add(&normal_root.join(below)));
        kept.add_required(cx, &normal_root)?;

        let mut found = Vec::new();
        let mut pending = vec![PathBuf::new()];
        while let Some(folder) = pending.pop() {
            if kept.trees.contains(&normal_root.join(&folder)) {
                continue;
            }
            for entry in cx.host.read_dir(root.join(&folder))? {
                let below = folder.join(entry.path.file_name().unwrap_or_default());
                if excluded.matches(&below.to_string_lossy())? {
                    kept.add(&normal_root.join(&below));
                }
                if entry.kind == Kind::Directory {
                    pending.push(below.clone());
                }
                found.push(below);
            }
        }
        found.retain(|below| !kept.paths.contains(&normal_root.join(below)));
        found.sort();
        Ok(Self(found.iter().map(|below| root.join(below)).collect()))
    }

    /// Returns the paths that were removed, without what they held.
    pub fn remove(self, host: &HostMut) -> Result<Vec<PathBuf>> {
        let mut removed = Vec::new();
        for path in self.0 {
            if host.remove(&path)? {
                removed.push(path);
            }
        }
        Ok(removed)
    }
}
