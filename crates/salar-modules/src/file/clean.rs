//! `clean: True`: finding what nothing manages in a folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use salar_data::{Result, bail};
use salar_engine::{Made, Step};
use salar_host::{Host, HostMut, Kind};

use super::path::place_of;
use super::selection::Patterns;

/// The paths to remove, each folder before what it holds.
#[derive(Default)]
pub struct Strays(pub Vec<PathBuf>);

/// `Kept` holds the paths that cleaning leaves alone. No path here has a link in it, but for its
/// last part.
#[derive(Default)]
struct Kept {
    paths: HashSet<PathBuf>,
    /// Kept with all that they hold.
    trees: HashSet<PathBuf>,
    /// The paths, as they were written, whose links have been followed.
    traced: HashSet<PathBuf>,
}

impl Kept {
    fn add(&mut self, path: &Path) {
        for path in path.ancestors() {
            if !self.paths.insert(path.into()) {
                break;
            }
        }
    }

    /// Keeps all that is needed to reach `path`: each folder and link on the way, and the same
    /// for where those links lead.
    fn trace(&mut self, host: &Host, path: &Path) -> Result<()> {
        let mut pending = vec![path.to_path_buf()];
        while let Some(path) = pending.pop() {
            for step in path.ancestors() {
                if !self.traced.insert(step.into()) {
                    break;
                }
                let place = place_of(host, step);
                self.add(&place);
                if let Some(target) = host.read_link(&place)? {
                    pending.push(place.with_file_name(target));
                }
            }
        }
        Ok(())
    }

    /// Adds what the states that this one requires make.
    fn add_required(&mut self, cx: &Step, root: &Path) -> Result<()> {
        for Made { chunk, is_direct, paths } in cx.made_by_required(root)? {
            let is_file_state = chunk.state == "file";
            // A state that makes a link does not make what the link leads to.
            let makes_link = chunk.state == "alternatives" || chunk.function == "symlink";
            for path in paths {
                let place = place_of(cx.host, &path);
                let end = if makes_link { place.clone() } else { cx.host.real_path(&path) };
                self.trace(
                    cx.host,
                    if makes_link { path.parent().unwrap_or(&path) } else { &path },
                )?;
                self.add(&place);
                // As in Salt, a `file` state for the folder itself stands for all that it holds.
                let is_whole = is_file_state && is_direct && chunk.function != "recurse";
                if end.starts_with(root) && (end != root || is_whole) {
                    self.trees.insert(end);
                }
            }
        }
        Ok(())
    }
}

impl Strays {
    /// Finds what must stay below `root`. `own` is what the cleaning state itself manages, relative
    /// to `root`.
    pub fn find(cx: &Step, root: &Path, own: &[&Path], excluded: &Patterns) -> Result<Self> {
        let real_root = cx.host.real_path(root);
        if real_root == Path::new("/") {
            bail!("refusing to clean the root folder");
        }
        let mut kept = Kept::default();
        own.iter().for_each(|below| kept.add(&real_root.join(below)));
        kept.add_required(cx, &real_root)?;

        // Another file system stays as it is, unless the state itself puts files there.
        for point in cx.host.mounts_below(&real_root) {
            if !own.iter().any(|below| real_root.join(below).starts_with(&point)) {
                kept.trees.insert(point.clone());
            }
            kept.add(&point);
        }

        let mut found = Vec::new();
        let mut links = Vec::new();
        let mut pending = vec![PathBuf::new()];
        while let Some(folder) = pending.pop() {
            if kept.trees.contains(&real_root.join(&folder)) {
                continue;
            }
            for entry in cx.host.read_dir(root.join(&folder))? {
                let below = folder.join(entry.path.file_name().unwrap_or_default());
                if excluded.spare(root, &below)? {
                    kept.add(&real_root.join(&below));
                    continue;
                }
                match entry.kind {
                    Kind::Directory => pending.push(below.clone()),
                    Kind::Symlink => links.push(below.clone()),
                    Kind::File | Kind::Special => {}
                }
                found.push(below);
            }
        }
        // The state's own files may have been written through a link, to elsewhere in the folder.
        for link in links {
            for below in own.iter().filter(|below| below.starts_with(&link)) {
                kept.trace(cx.host, &real_root.join(below))?;
            }
        }
        found.retain(|below| !kept.paths.contains(&real_root.join(below)));
        found.sort();
        Ok(Self(found.iter().map(|below| root.join(below)).collect()))
    }

    /// Tells whether `path` would be removed, under any spelling.
    pub fn include(&self, host: &Host, root: &Path, path: &Path) -> bool {
        let real = host.real_path(path);
        let below = real.strip_prefix(host.real_path(root));
        below.is_ok_and(|below| self.0.binary_search(&root.join(below)).is_ok())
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
