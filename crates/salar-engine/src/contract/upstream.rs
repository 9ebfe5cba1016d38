//! Where a job gets its files and its pillar.

use std::path::{Component, Path, PathBuf};

use salar_config::Overrides;
use salar_data::{Map, Result, Value};

use super::source::list_custom_code;
use crate::{PillarCompiler, Scope};

/// A file server offers files by environment. Paths are relative, and none leads outside the roots.
pub trait FileServer: Send + Sync {
    /// Returns the names of the environments.
    fn environments(&self) -> Result<Vec<String>>;

    /// Returns where the content of a file can be read on this machine, or `None` if there is no
    /// such file.
    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<PathBuf>>;

    /// Tells whether the server only looks into folders of this machine, so that it makes no
    /// difference when it is asked.
    fn is_local(&self) -> bool {
        false
    }

    /// Names environments and paths that are likely to be fetched, so that a distant server can
    /// be asked for them all at once.
    fn anticipate(&self, _files: &mut dyn Iterator<Item = (String, String)>) {}

    /// Returns the path within an environment of a file that is named by its absolute path here.
    fn relative_path(&self, _saltenv: &str, _absolute: &Path) -> Option<String> {
        None
    }

    /// Lists everything below the folder `prefix`, which is empty for the top.
    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing>;

    /// Returns the git commit that an environment's files are from, with `-dirty` after it if they have
    /// been edited since.
    fn revision(&self, _saltenv: &str) -> Option<String> {
        None
    }

    /// Forgets what the server has remembered of its answers, for a job that compiles a second time.
    fn forget(&self) {}

    /// Lists the tree's own code in an environment. Every job asks, so the answer must be cheap.
    fn custom_code(&self, saltenv: &str) -> Result<Vec<String>> {
        list_custom_code(self, saltenv)
    }
}

/// A listing holds sorted paths from the top of an environment.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub files: Vec<String>,
    /// The folder that was listed is among them.
    pub folders: Vec<String>,
    pub empty_folders: Vec<String>,
    /// Symbolic links and their targets. They are followed, so they stand in the other lists too.
    pub links: Vec<(String, String)>,
}

impl Listing {
    /// Returns the links that lead to no file or folder, or back to a folder that holds them.
    pub fn broken_links(&self) -> impl Iterator<Item = &str> {
        let is_listed = |path: &String| {
            self.files.binary_search(path).is_ok() || self.folders.binary_search(path).is_ok()
        };
        self.links.iter().map(|(link, _)| link).filter(move |it| !is_listed(it)).map(String::as_str)
    }
}

/// Joins several listings. Of two links at the same path, the first counts.
impl FromIterator<Listing> for Listing {
    fn from_iter<T: IntoIterator<Item = Self>>(parts: T) -> Self {
        let mut all = Self::default();
        let mut occupied = std::collections::HashSet::new();
        for Self { files, folders, empty_folders, links } in parts {
            let full = folders.iter().filter(|folder| !empty_folders.contains(folder));
            occupied.extend(full.cloned());
            all.files.extend(files);
            all.folders.extend(folders);
            all.empty_folders.extend(empty_folders);
            all.links.extend(links);
        }
        all.empty_folders.retain(|folder| !occupied.contains(folder));
        for paths in [&mut all.files, &mut all.folders, &mut all.empty_folders] {
            paths.sort();
            paths.dedup();
        }
        all.links.sort_by(|a, b| a.0.cmp(&b.0));
        all.links.dedup_by(|a, b| a.0 == b.0);
        all
    }
}

/// An upstream gives a job its files and its pillar. It is local folders, or the far end of a
/// connection.
pub trait Upstream: FileServer {
    /// Compiles the pillar of the compiler's machine, as its request asks.
    fn pillar(&self, compiler: &PillarCompiler) -> Result<Map>;

    /// Returns the settings that a master imposes on a state run.
    fn settings(&self) -> Result<Overrides> {
        Ok(Overrides::new())
    }

    /// Returns SLS names by environment, which a master adds to those of the top files.
    fn tops(&self, _scope: &Scope) -> Result<Map> {
        Ok(Map::new())
    }

    /// Puts an event on the master's bus. Returns false when there is no master.
    fn fire(&self, _tag: &str, _data: Value) -> Result<bool> {
        Ok(false)
    }

    /// Puts a question or a change to the master's mine. Returns `None` when there is no master.
    fn mine(&self, _request: Map) -> Result<Option<Value>> {
        Ok(None)
    }
}

/// The key under which an [`Upstream`] lists the secrets in its answer from the mine. No id has a slash.
pub const SECRETS_IN_MINE: &str = "salar/secrets";

/// A pillar request says which pillar is wanted.
#[derive(Clone, Debug, Default)]
pub struct PillarRequest {
    /// Only this environment of the pillar roots counts.
    pub pillarenv: Option<String>,
    /// This data is merged over the result.
    pub overrides: Map,
}

/// Returns the path without `.` and `..`, or `None` if it leads outside the folder that it starts
/// from.
pub fn inside_roots(path: &str) -> Option<PathBuf> {
    let mut normal = PathBuf::new();
    for component in Path::new(path).components() {
        match component {
            Component::Normal(name) => normal.push(name),
            Component::CurDir => {}
            Component::ParentDir if normal.pop() => {}
            _ => return None,
        }
    }
    Some(normal)
}

#[cfg(test)]
mod tests {
    use super::inside_roots;

    #[test]
    fn a_path_cannot_leave_the_roots() {
        assert_eq!(inside_roots("a/./b/../c"), Some("a/c".into()));
        assert_eq!(["../a", "a/../../b", "/etc/passwd"].map(inside_roots), [None, None, None]);
    }
}
