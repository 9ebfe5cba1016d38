//! What states and functions need of a package manager's repositories.

use std::path::PathBuf;

use salar_data::{Error, Map, Result};
use salar_host::{Host, HostMut};

use super::edit::Edit;
use super::managed::Definition;
use crate::fetch::Fetcher;

/// The part of a package manager that reads and edits its repositories. With apt, a repository's
/// `name` is its whole line. With dnf it is an id, and `basedir` lists the folders to search.
pub trait RepoManager {
    /// Returns all the repositories, in the form of `pkg.list_repos`.
    fn list(&self, host: &Host, basedir: Option<&str>) -> Result<Map>;
    /// Returns the settings of one repository.
    fn get(&self, host: &Host, name: &str, basedir: Option<&str>) -> Result<Option<Map>>;
    /// Returns the files that hold a repository.
    fn files(&self, host: &Host, name: &str, definition: &Definition) -> Result<Vec<PathBuf>>;
    /// Works out how to add or update a repository. `enables` tells whether a repository of dnf's is
    /// enabled when the definition does not say. `warn` is told when its key cannot be compared.
    fn plan(
        &self,
        fetcher: &Fetcher,
        name: &str,
        definition: &Definition,
        enables: bool,
        warn: &dyn Fn(Error),
    ) -> Result<Edit>;
    /// Returns `ppa:owner/name` or `copr:owner/name`, if the one that this manager knows is given.
    fn hosted_name(&self, ppa: Option<&str>, copr: Option<&str>) -> Option<String>;
    /// Works out how to remove a repository, which may have a [`RepoManager::hosted_name`].
    fn plan_removal(&self, host: &Host, name: &str, basedir: Option<&str>) -> Result<Edit>;
    /// Tells whether the index must be refreshed after a change, or the manager does that by itself.
    fn needs_refresh(&self) -> bool;

    /// Installs the definition's key, unless the manager fetches keys by itself.
    fn install_key(
        &self,
        _fetcher: &Fetcher,
        _host: &HostMut,
        _name: &str,
        _definition: &Definition,
    ) -> Result<()> {
        Ok(())
    }

    /// Removes a key from the manager's keyring. It returns `false` if the manager keeps none.
    fn remove_key(&self, _host: &HostMut, _id: &str) -> Result<bool> {
        Ok(false)
    }
}
