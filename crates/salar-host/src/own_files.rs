//! Writing salar's own files, which even a dry run may do.

use std::io;
use std::ops::Deref;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use salar_data::{ErrorKind, Result, error};

use crate::{Attributes, File, Host, HostMut, Replace};

/// A handle that writes at and below one path of salar's own, such as a cache folder or a key.
///
/// It reads anywhere, as a [`Host`] does. What it writes is no change to the machine, so the
/// journal does not hear of it.
#[derive(Clone)]
pub struct OwnFiles {
    host: HostMut,
    root: PathBuf,
}

impl OwnFiles {
    /// Makes a handle for `root`, which is a folder or a single file.
    #[expect(clippy::disallowed_methods, reason = "the handle keeps its host to itself")]
    pub fn new(host: &Host, root: impl Into<PathBuf>) -> Self {
        Self { host: HostMut::new(host.without_journal()), root: root.into() }
    }

    /// Returns the path that the handle writes at and below.
    pub fn root(&self) -> &Path {
        &self.root
    }

    fn inside<'a>(&self, path: &'a Path) -> Result<&'a Path> {
        let below = path.strip_prefix(&self.root);
        if below.is_ok_and(|below| below.components().all(|part| part != Component::ParentDir)) {
            return Ok(path);
        }
        let error = error!("{} is outside {}", path.display(), self.root.display());
        Err(error.with_kind(ErrorKind::Internal))
    }

    /// Makes a folder with these attributes, unless it exists. The folders above it that are
    /// missing get the usual ones.
    pub fn make_folder(&self, path: impl AsRef<Path>, attributes: Attributes) -> Result<()> {
        let path = self.inside(path.as_ref())?;
        if !self.is_dir(path) {
            self.host.mkdirs(path.parent().unwrap_or(path), Attributes::default())?;
            self.host.mkdirs(path, attributes)?;
        }
        Ok(())
    }

    /// Creates or atomically replaces a file, and keeps its owner and mode.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
        self.host.write(self.inside(path.as_ref())?, content)
    }

    /// Works like [`OwnFiles::write`], for a file that is of no use once the machine has restarted.
    pub fn write_transient(&self, path: impl AsRef<Path>, content: &[u8]) -> Result<()> {
        let how = Replace { is_transient: true, ..Replace::default() };
        self.host.write_from(self.inside(path.as_ref())?, content, how)
    }

    /// Creates or atomically replaces a file, which gets this mode.
    pub fn write_with_mode(&self, path: impl AsRef<Path>, content: &[u8], mode: u32) -> Result<()> {
        self.host.write_from(self.inside(path.as_ref())?, content, Attributes::mode(mode))
    }

    /// Creates or atomically replaces a file, with content that `fill` writes.
    pub fn write_with(
        &self,
        path: impl AsRef<Path>,
        attributes: Attributes,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<()> {
        self.host.write_with(self.inside(path.as_ref())?, attributes, fill)
    }

    /// Removes a file or a whole tree, and tells whether anything was there.
    pub fn remove(&self, path: impl AsRef<Path>) -> Result<bool> {
        self.host.remove(self.inside(path.as_ref())?)
    }

    /// Removes a folder that is empty.
    pub fn rmdir(&self, path: impl AsRef<Path>) -> Result<()> {
        self.host.rmdir(self.inside(path.as_ref())?)
    }

    /// Sets the mode of a path.
    pub fn chmod(&self, path: impl AsRef<Path>, mode: u32) -> Result<()> {
        self.host.chmod(self.inside(path.as_ref())?, mode)
    }

    /// Makes `link` point to `target`, which may be anywhere.
    pub fn symlink(&self, target: impl AsRef<Path>, link: impl AsRef<Path>) -> Result<()> {
        self.host.symlink(target, self.inside(link.as_ref())?)
    }

    /// Moves a path.
    pub fn rename(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<()> {
        self.host.rename(self.inside(from.as_ref())?, self.inside(to.as_ref())?)
    }

    /// Sets a path's time of change to now, which marks a cached copy as used.
    pub fn touch(&self, path: impl AsRef<Path>) -> Result<()> {
        self.host.set_times(self.inside(path.as_ref())?, None, Some(SystemTime::now()))
    }
}

impl Deref for OwnFiles {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.host
    }
}
