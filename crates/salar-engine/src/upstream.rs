use std::path::PathBuf;

use salar_data::{Map, Result};

use crate::Session;

/// Files by environment. Paths are relative, and none leads outside the roots.
pub trait FileServer: Send + Sync {
    fn environments(&self) -> Result<Vec<String>>;

    /// Where the content of a file can be read on this machine, or `None` if there is no such file.
    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<PathBuf>>;

    /// Everything below the folder `prefix`, which is empty for the top.
    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing>;
}

/// Paths from the top of an environment, sorted.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub files: Vec<String>,
    /// The folder that was listed is among them.
    pub folders: Vec<String>,
    pub empty_folders: Vec<String>,
    /// Symbolic links and their targets. They are followed, so they stand in the other lists too.
    pub links: Vec<(String, String)>,
}

/// Where a run gets its files and its pillar: local folders, or the far end of a connection.
pub trait Upstream: FileServer {
    /// Compiles the pillar of the session's id and grains, with `overrides` merged over it.
    fn pillar(&self, session: &Session, request: &PillarRequest) -> Result<Map>;
}

#[derive(Clone, Debug, Default)]
pub struct PillarRequest {
    /// Only this environment of the pillar roots.
    pub pillarenv: Option<String>,
    pub overrides: Map,
}
