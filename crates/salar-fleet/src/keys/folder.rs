//! The master's folders of minion keys: one PEM file for each id.

use std::path::{Path, PathBuf};

use salar_config::Config;
use salar_data::{Result, bail};
use salar_host::Kind;

use crate::daemon::{host, own, private_folder, remove_own, write_own};

/// The state of a minion's key, which decides its folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeyState {
    Accepted,
    /// A second key for an id that has one.
    Denied,
    Pending,
    Rejected,
}

impl KeyState {
    pub const ALL: [Self; 4] = [Self::Accepted, Self::Pending, Self::Rejected, Self::Denied];

    /// Returns the states that a word such as `accepted`, `un` or `all` stands for.
    pub fn named(word: &str) -> Result<&'static [Self]> {
        Ok(match word.get(..3).unwrap_or(word) {
            "all" => &Self::ALL,
            "acc" => &[Self::Accepted],
            "pre" | "pen" | "un" | "una" => &[Self::Pending],
            "rej" => &[Self::Rejected],
            "den" => &[Self::Denied],
            _ => bail!("`{word}` is not accepted, unaccepted, rejected, denied or all"),
        })
    }

    /// Returns the name of the state's folder.
    pub fn folder(self) -> &'static str {
        match self {
            Self::Accepted => "minions",
            Self::Denied => "minions_denied",
            Self::Pending => "minions_pre",
            Self::Rejected => "minions_rejected",
        }
    }
}

/// Refuses a minion id that could not name a file or be a part of an event's tag.
pub fn check_id(id: &str) -> Result<()> {
    let odd = |c: char| c == '/' || c == '\\' || c.is_control();
    if !(1..=255).contains(&id.len()) || id.starts_with('.') || id.contains(odd) {
        bail!("an id has 1 to 255 bytes, no slash or control character, and no leading dot");
    }
    Ok(())
}

/// A master's `pki_dir`.
pub struct KeyFolder(PathBuf);

impl KeyFolder {
    pub fn new(config: &Config) -> Self {
        Self(config.process.pki_dir.clone())
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub(crate) fn create(&self) -> Result<()> {
        private_folder(&self.0)?;
        let folders = KeyState::ALL.map(KeyState::folder).into_iter().chain(["minions_autosign"]);
        folders.map(|folder| self.0.join(folder)).try_for_each(|path| private_folder(&path))
    }

    pub(crate) fn path(&self, key_state: KeyState, id: &str) -> Result<PathBuf> {
        check_id(id).map(|()| self.0.join(key_state.folder()).join(id))
    }

    /// Returns the ids whose keys are in this state, sorted.
    pub fn list(&self, key_state: KeyState) -> Result<Vec<String>> {
        let (host, folder) = (host(), self.0.join(key_state.folder()));
        if host.stat(&folder)?.is_none() {
            return Ok(Vec::new());
        }
        let files =
            host.read_dir(folder)?.into_iter().filter(|entry| entry.kind != Kind::Directory);
        Ok(files.map(|entry| entry.name().into_owned()).filter(|id| check_id(id).is_ok()).collect())
    }

    /// Tells whether an id has a key in this state.
    pub fn has(&self, key_state: KeyState, id: &str) -> bool {
        self.path(key_state, id).is_ok_and(|path| path.is_file())
    }

    /// Returns the PEM of an id's key in this state.
    pub fn read(&self, key_state: KeyState, id: &str) -> Result<Option<String>> {
        host().read_lossy(self.path(key_state, id)?)
    }

    pub(crate) fn write(&self, key_state: KeyState, id: &str, pem: &str) -> Result<()> {
        private_folder(&self.0.join(key_state.folder()))?;
        write_own(self.path(key_state, id)?, pem)
    }

    /// Moves a minion's key from the folder of one state to that of another.
    pub(crate) fn shift(&self, id: &str, from: KeyState, to: KeyState) -> Result<()> {
        private_folder(&self.0.join(to.folder()))?;
        own(&self.0).rename(self.path(from, id)?, self.path(to, id)?)
    }

    pub(crate) fn remove(&self, key_state: KeyState, id: &str) -> Result<()> {
        remove_own(self.path(key_state, id)?).map(drop)
    }
}
