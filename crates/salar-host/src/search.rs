//! Finding paths: by walking, by pattern and on the `PATH`.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use salar_data::{Result, glob};

use crate::{Entry, Host, Kind};

/// Searched after `PATH`, as Salt does, because cron and init systems give a short one.
pub(crate) const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

impl Host {
    /// Returns everything below a folder, sorted, each folder before what it holds. Links are not
    /// followed.
    pub fn walk(&self, root: impl AsRef<Path>) -> Result<Vec<Entry>> {
        let mut found = Vec::new();
        let mut pending = self.read_dir(root)?;
        pending.reverse();
        while let Some(entry) = pending.pop() {
            if entry.kind == Kind::Directory {
                pending.extend(self.read_dir(&entry.path)?.into_iter().rev());
            }
            found.push(entry);
        }
        Ok(found)
    }

    /// Works like [`Host::walk`], but a link counts as what it points to. A link to nothing, or to
    /// a folder that holds it, stays a [`Kind::Symlink`].
    pub fn walk_following(&self, root: impl AsRef<Path>) -> Result<Vec<Entry>> {
        let root = root.as_ref();
        let mut found = Vec::new();
        let mut above: Vec<_> = self.stat(root)?.iter().map(|it| (it.dev(), it.ino())).collect();
        let mut pending: Vec<_> = self.read_dir(root)?.into_iter().rev().map(|e| (e, 1)).collect();
        while let Some((mut entry, depth)) = pending.pop() {
            above.truncate(depth);
            if matches!(entry.kind, Kind::Directory | Kind::Symlink)
                && let Some(target) = self.stat(&entry.path)?
                && !above.contains(&(target.dev(), target.ino()))
            {
                entry.kind = target.file_type().into();
                if target.is_dir() {
                    above.push((target.dev(), target.ino()));
                    let inside = self.read_dir(&entry.path)?;
                    pending.extend(inside.into_iter().rev().map(|entry| (entry, depth + 1)));
                }
            }
            found.push(entry);
        }
        Ok(found)
    }

    /// Returns the paths that match a shell pattern, sorted. As in Python, a wildcard skips hidden
    /// names.
    pub fn glob(&self, pattern: &str) -> Vec<PathBuf> {
        let mut paths = vec![PathBuf::from(if pattern.starts_with('/') { "/" } else { "" })];
        for part in pattern.trim_start_matches('/').split('/') {
            if glob::has_wildcard(part) {
                paths = paths.iter().flat_map(|folder| self.matching(folder, part)).collect();
            } else {
                paths.iter_mut().for_each(|path| path.push(part));
            }
        }
        paths.retain(|path| path.symlink_metadata().is_ok());
        paths
    }

    fn matching(&self, folder: &Path, pattern: &str) -> Vec<PathBuf> {
        let listed = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
        let entries = self.read_dir(listed).unwrap_or_default();
        let wanted = entries.iter().filter(|entry| {
            let name = entry.name();
            (pattern.starts_with('.') || !name.starts_with('.')) && glob::matches(pattern, &name)
        });
        wanted.filter_map(|entry| Some(folder.join(entry.path.file_name()?))).collect()
    }

    /// Finds a program on the `PATH` or in the system's usual folders.
    pub fn which(&self, program: &str) -> Option<PathBuf> {
        self.which_in(program.as_ref(), self.env("PATH").unwrap_or_default().as_ref())
    }

    pub(crate) fn which_in(&self, program: &OsStr, search: &OsStr) -> Option<PathBuf> {
        let runnable = |path: &PathBuf| self.can_access(path, 1) && path.is_file();
        if program.as_encoded_bytes().contains(&b'/') {
            return Some(PathBuf::from(program)).filter(runnable);
        }
        let folders = std::env::split_paths(search).chain(std::env::split_paths(SYSTEM_PATH));
        let folders = folders.filter(|folder| !folder.as_os_str().is_empty());
        folders.map(|folder| folder.join(program)).find(runnable)
    }
}
