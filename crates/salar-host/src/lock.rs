//! A lock file that records the process that holds it.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use salar_data::Result;

use crate::Host;
use crate::failure::{failure, folder_of};
use crate::process::DETACHED_FROM;

/// An exclusive lock on a file, held until it is dropped or the process ends, however it ends.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Takes the lock without waiting. Returns `None` when someone else holds it.
    pub fn try_acquire(path: impl AsRef<Path>) -> Result<Option<Self>> {
        let file = open(path.as_ref())?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self::sign(file, path.as_ref()))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(failure("lock", path.as_ref(), cause)),
        }
    }

    /// Takes a lock that others may share. It keeps out only those who want it for themselves.
    pub fn share(path: impl AsRef<Path>) -> Result<Self> {
        let file = open(path.as_ref())?;
        file.lock_shared().map_err(|cause| failure("lock", path.as_ref(), cause))?;
        Ok(Self(file))
    }

    /// Waits for as long as someone else holds it.
    pub fn acquire(path: impl AsRef<Path>) -> Result<Self> {
        let file = open(path.as_ref())?;
        file.lock().map_err(|cause| failure("lock", path.as_ref(), cause))?;
        Ok(Self::sign(file, path.as_ref()))
    }

    /// Returns the id of the process that took the lock last.
    pub fn holder(path: impl AsRef<Path>) -> Option<u32> {
        fs::read_to_string(path).ok()?.trim().parse().ok()
    }

    /// Writes this process's id into the lock file. The lock holds without the process id, so a
    /// full disk does not stop the run that would clear it.
    fn sign(mut file: File, path: &Path) -> Self {
        // Cutting a file is slow, and a watch takes its locks for every repair.
        if Self::holder(path) == Some(std::process::id()) {
            return Self(file);
        }
        let _ = file
            .set_len(0)
            .and_then(|()| file.write_all(std::process::id().to_string().as_bytes()));
        Self(file)
    }
}

impl Host {
    /// Tells whether `pid` started this process, directly or not.
    pub fn descends_from(&self, pid: u32) -> bool {
        // What was started in the background is no part of its starter's work.
        if self.env(DETACHED_FROM).is_some_and(|starter| starter == pid.to_string()) {
            return false;
        }
        let parent = |pid: &u32| {
            let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
            status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
        };
        std::iter::successors(Some(std::os::unix::process::parent_id()), parent)
            .any(|ancestor| ancestor == pid)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while another thread's child is between fork and exec.
        let _ = self.0.unlock();
    }
}

fn open(path: &Path) -> Result<File> {
    let open = || File::options().append(true).create(true).mode(0o600).open(path);
    open()
        .or_else(|_| fs::create_dir_all(folder_of(path)).and_then(|()| open()))
        .map_err(|cause| failure("create the lock", path, cause))
}
