//! A file of keys, which may lie where its user can plant links.

use std::path::{Path, PathBuf};

use salar_data::{Error, Prerequisite, Result, error};
use salar_host::{Attributes, GuardedFile, Host, HostMut, User};

use crate::support::lines::Lines;

/// A `KeyFile` is one of SSH's files of keys, open for editing.
pub struct KeyFile {
    file: GuardedFile,
    /// Who gets what is created.
    owner: Attributes,
    /// The home that the file is in, if that does not exist.
    lacking_home: Option<PathBuf>,
    /// As it was read.
    original: Lines,
    pub lines: Lines,
}

impl KeyFile {
    /// Returns the whole path of a file of keys. A relative path starts at the user's home.
    pub fn place(user: Option<&User>, path: &str) -> Result<PathBuf> {
        let path = Path::new(user.map_or("", |user| &user.home)).join(path);
        if path.is_relative() {
            return Err(error!("{} is not an absolute path", path.display())
                .hint("name a `user`, or the whole path"));
        }
        Ok(path)
    }

    /// Reads a file of keys, which is named as for [`KeyFile::place`].
    pub fn open(host: &Host, user: Option<&User>, path: &str) -> Result<Self> {
        let home = user.map(|user| Path::new(&user.home));
        let path = Self::place(user, path)?;
        let file = host.guarded(&path)?;
        let content = file.read()?.unwrap_or_default();
        let lacking_home =
            home.filter(|home| content.is_empty() && path.starts_with(home) && !host.is_dir(home));
        let user = user.filter(|_| host.uid() == 0);
        let owner = Attributes {
            uid: user.map(|user| user.uid),
            gid: user.map(|user| user.gid),
            mode: None,
        };
        Ok(Self {
            file,
            owner,
            lacking_home: lacking_home.map(Into::into),
            original: content.clone().into(),
            lines: content.into(),
        })
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn exists(&self) -> bool {
        self.file.attributes().is_some()
    }

    pub fn is_changed(&self) -> bool {
        self.lines != self.original
    }

    /// Returns the reason why the file could not be saved, if there is one.
    pub fn obstacle(&self) -> Option<Error> {
        let home = self.lacking_home.as_ref()?;
        Some(
            error!("the home folder {} does not exist", home.display())
                .missing(Prerequisite::path(home)),
        )
    }

    /// Writes the file if it has changed. A file that exists keeps its owner and mode. A new one is
    /// private, if it is a user's.
    pub fn save(&self, host: &HostMut, private: bool) -> Result<()> {
        if self.is_changed() { self.write(host, "", &self.lines, private) } else { Ok(()) }
    }

    /// Keeps the old content beside the file, as `ssh-keygen` does.
    pub fn save_old(&self, host: &HostMut) -> Result<()> {
        if self.is_changed() { self.write(host, ".old", &self.original, true) } else { Ok(()) }
    }

    fn write(&self, host: &HostMut, suffix: &str, lines: &Lines, private: bool) -> Result<()> {
        if let Some(error) = self.obstacle() {
            return Err(error);
        }
        let (file, folder) = if private { (0o600, 0o700) } else { (0o644, 0o755) };
        let attributes = self.file.attributes().unwrap_or(Attributes::mode(file).or(self.owner));
        host.write_guarded(
            &self.file,
            suffix,
            lines.as_bytes(),
            attributes,
            Attributes::mode(folder).or(self.owner),
        )
    }
}
