use std::path::PathBuf;

use salar_data::{Map, Result, Value};

use crate::Session;

/// Files by environment. Paths are relative, and none leads outside the roots.
pub trait FileServer: Send + Sync {
    fn environments(&self) -> Result<Vec<String>>;

    /// Where the content of a file can be read on this machine, or `None` if there is no such file.
    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<PathBuf>>;

    /// Names environments and paths that are likely to be fetched, so that a distant server can
    /// be asked for them all at once.
    fn anticipate(&self, _files: &mut dyn Iterator<Item = (String, String)>) {}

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

    /// The settings that a master imposes on a state run.
    fn settings(&self) -> Result<Map> {
        Ok(Map::new())
    }

    /// SLS names by environment, which a master adds to those of the top files.
    fn tops(&self, _session: &Session) -> Result<Map> {
        Ok(Map::new())
    }

    /// Puts an event on the master's bus. False when there is no master.
    fn fire(&self, _tag: &str, _data: Value) -> Result<bool> {
        Ok(false)
    }

    /// Puts a question or a change to the master's mine. `None` when there is no master.
    fn mine(&self, _request: Map) -> Result<Option<Value>> {
        Ok(None)
    }
}

#[derive(Clone, Debug, Default)]
pub struct PillarRequest {
    /// Only this environment of the pillar roots.
    pub pillarenv: Option<String>,
    pub overrides: Map,
}
