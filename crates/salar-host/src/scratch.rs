//! Temporary files and folders.

use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use salar_data::Result;
use tempfile::{Builder, NamedTempFile, TempDir, TempPath};

use crate::failure::failure;
use crate::interrupt::Deferral;
use crate::{Attributes, Host};

/// The start of the name of each scratch file and folder.
pub(crate) const PREFIX: &str = "salar-scratch-";

/// A file that only its owner can read, removed on drop. It is closed, so it can be executed.
#[derive(Debug)]
pub struct ScratchFile(TempPath, #[expect(dead_code, reason = "it is held")] InUse);

/// A folder that only its owner can enter, removed with all that it holds on drop.
#[derive(Debug)]
pub struct ScratchDir(TempDir, #[expect(dead_code, reason = "it is held")] InUse);

/// The mark of a scratch path that its process still needs. A kill takes the lock away, and the
/// next process that works in that folder then removes the path.
#[derive(Debug)]
struct InUse {
    _lock: Option<File>,
    _deferral: Deferral,
}

impl InUse {
    /// Makes a scratch path in `folder`, and marks it.
    fn make<T: AsRef<Path>>(
        folder: &Path,
        make: impl Fn() -> io::Result<T>,
    ) -> io::Result<(T, Self)> {
        static SWEPT: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
        let deferral = Deferral::begin();
        let mut swept = SWEPT.lock();
        if !swept.iter().any(|done| done == folder) {
            swept.push(folder.into());
            sweep(folder);
        }
        drop(swept);
        loop {
            let made = make()?;
            let lock = open_to_lock(made.as_ref()).filter(|file| file.lock_shared().is_ok());
            // Another process may have swept it away before it was locked.
            if made.as_ref().symlink_metadata().is_ok() {
                return Ok((made, Self { _lock: lock, _deferral: deferral }));
            }
        }
    }
}

fn open_to_lock(path: &Path) -> Option<File> {
    File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path).ok()
}

/// Removes the scratch paths in a folder that killed processes have left.
fn sweep(folder: &Path) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && let Some(left) = open_to_lock(&path)
            && left.try_lock().is_ok()
        {
            // What belongs to another user stays, unless this is root.
            let _ = std::fs::remove_file(&path).or_else(|_| std::fs::remove_dir_all(&path));
        }
    }
}

impl ScratchFile {
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl ScratchDir {
    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

/// Scratch space changes nothing that lasts, so a dry run may use it too.
impl Host {
    /// Removes the scratch files that killed processes have left in the usual folder.
    pub fn sweep_scratch(&self) {
        sweep(&self.temp_dir());
    }

    /// Returns where scratch files go by default.
    pub fn temp_dir(&self) -> PathBuf {
        self.env("TMPDIR").filter(|folder| self.is_dir(folder)).unwrap_or("/tmp".into()).into()
    }

    pub fn scratch_file(&self, content: &[u8]) -> Result<ScratchFile> {
        self.scratch_file_in(self.temp_dir(), "", content, Attributes::default())
    }

    /// Creates a scratch file for the commands that run as `user`, or else as [`Host::runas`], to
    /// read.
    pub fn scratch_file_for(&self, user: Option<&str>, content: &[u8]) -> Result<ScratchFile> {
        let owner = user.or(self.runas()).map(|name| self.user(name)).transpose()?;
        let attributes = Attributes { uid: owner.map(|owner| owner.uid), ..Attributes::default() };
        self.scratch_file_in(self.temp_dir(), "", content, attributes)
    }

    /// Creates a scratch file in `folder` whose name ends with `suffix`. It gets its `attributes`
    /// while it is open, since whoever owns the folder could put a link in its place.
    pub fn scratch_file_in(
        &self,
        folder: impl AsRef<Path>,
        suffix: &str,
        mut content: impl Read,
        attributes: Attributes,
    ) -> Result<ScratchFile> {
        let folder = folder.as_ref();
        let fail = |cause| failure("write a temporary file in", folder, cause);
        if suffix.contains('/') {
            return Err(fail(io::Error::other("its suffix holds a slash")));
        }
        let (mut file, in_use) =
            InUse::make(folder, || named_file(folder, PREFIX, suffix)).map_err(fail)?;
        io::copy(&mut content, file.as_file_mut()).and_then(|_| file.flush()).map_err(fail)?;
        if let Some(mode) = attributes.mode {
            file.as_file().set_permissions(Permissions::from_mode(mode)).map_err(fail)?;
        }
        if attributes.uid.or(attributes.gid).is_some() {
            std::os::unix::fs::fchown(file.as_file(), attributes.uid, attributes.gid)
                .map_err(|cause| failure("change the owner of", file.path(), cause))?;
        }
        Ok(ScratchFile(file.into_temp_path(), in_use))
    }

    pub fn scratch_dir(&self) -> Result<ScratchDir> {
        self.scratch_dir_in(self.temp_dir())
    }

    pub fn scratch_dir_in(&self, folder: impl AsRef<Path>) -> Result<ScratchDir> {
        let folder = folder.as_ref();
        let private = Permissions::from_mode(0o700);
        let make = || Builder::new().prefix(PREFIX).permissions(private.clone()).tempdir_in(folder);
        InUse::make(folder, make)
            .map(|(made, in_use)| ScratchDir(made, in_use))
            .map_err(|cause| failure("make a temporary folder in", folder, cause.kind()))
    }
}

/// Creates a temporary file of mode 0600 in `folder`.
pub(crate) fn named_file(folder: &Path, prefix: &str, suffix: &str) -> io::Result<NamedTempFile> {
    // `make_in` passes the system's error on as it is, where `tempfile_in` would wrap it.
    Builder::new().prefix(prefix).suffix(suffix).make_in(folder, |path| {
        File::options().read(true).write(true).create_new(true).mode(0o600).open(path)
    })
}
