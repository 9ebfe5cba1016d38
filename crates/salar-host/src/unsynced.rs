//! The changes that are not yet known to be on disk. Syncing them together is far quicker than
//! syncing each.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rustix::fs::{FsWord, fstatfs, syncfs};
use salar_data::Result;

use crate::failure::{failure, folder_of};
use crate::{Change, Host};

/// Up to this many paths are synced one by one. For more, their whole file systems are, which also
/// waits for what other programs have written there.
const FEW: usize = 64;

/// These are ext4, XFS, Btrfs, F2FS, ZFS, overlayfs and tmpfs. Any other may tell of a full disk only
/// when the file is synced, or may not pass on a sync of the whole file system.
const LOCAL: [u32; 7] =
    [0xEF53, 0x5846_5342, 0x9123_683E, 0xF2F5_2010, 0x2FC1_2FC1, 0x794C_7630, 0x0102_1994];

/// Tells whether a file is on a file system where its sync can wait.
pub(crate) fn can_wait(file: &File) -> bool {
    fstatfs(file).is_ok_and(|found| LOCAL.iter().any(|kind| *kind as FsWord == found.f_type))
}

/// Syncs a file or a folder.
pub(crate) fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        // The file system has nothing to sync.
        Err(cause) if cause.raw_os_error() == Some(libc::EINVAL) => Ok(()),
        result => result,
    }
}

/// The paths that have changed since the last sync. No file stays open, because that would keep a
/// program from starting and a file system from being unmounted.
#[derive(Default)]
pub struct Unsynced(Mutex<BTreeMap<OsString, Need>>);

/// The part of a path that must be synced.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    /// Its folder must be, and so must the path itself if it is still there.
    Entry,
    /// So must its content, even if a command has moved it since.
    Content,
}

impl Unsynced {
    /// Notes a change that is about to be made.
    pub fn note(&self, change: Change) {
        let mut paths = self.0.lock();
        match change {
            Change::Write(path) => _ = paths.insert(path.into(), Need::Content),
            Change::Remove(path) => _ = paths.insert(path.into(), Need::Entry),
            Change::Create(path) | Change::Link { to: path, .. } | Change::Attributes(path) => {
                paths.entry(path.into()).or_insert(Need::Entry);
            }
            Change::Move { from, to } => {
                paths.extend([from, to].map(|it| (it.into(), Need::Entry)))
            }
            Change::Run(_) | Change::Tree(_) => {}
        }
    }

    /// Tells whether a file at or below `path` may have content that is not on disk.
    pub fn has_content_in(&self, path: &Path) -> bool {
        let (paths, start) = (self.0.lock(), path.components().as_path().as_os_str());
        let later = paths.range(start.to_owned()..);
        let mut below =
            later.take_while(|(it, _)| it.as_encoded_bytes().starts_with(start.as_encoded_bytes()));
        below.any(|(_, need)| *need == Need::Content)
    }

    /// Waits until all that was noted is on disk.
    pub fn sync(&self, host: &Host) -> Result<()> {
        let paths = std::mem::take(&mut *self.0.lock());
        let mut singles = BTreeSet::new();
        // The folders whose whole file systems are to be synced.
        let mut wholes = BTreeSet::<OsString>::new();
        for (path, need) in &paths {
            let mut path = PathBuf::from(path);
            if *need == Need::Content && path.is_symlink() {
                path = host.real_path(path);
            }
            let folder = folder_of(&path).to_owned();
            if paths.len() > FEW || (*need == Need::Content && !path.exists()) {
                wholes.insert(folder.into());
            } else {
                singles.extend([folder, path]);
            }
        }
        for path in singles
            .iter()
            .filter(|it| it.symlink_metadata().is_ok_and(|it| !it.is_symlink()) || it.is_dir())
        {
            match open(host, path) {
                Ok(None) => {}
                Ok(Some(file)) => sync(&file).map_err(|cause| failure("sync", path, cause))?,
                Err(_) => _ = wholes.insert(folder_of(path).into()),
            }
        }
        let mut devices = BTreeSet::new();
        for folder in wholes.iter().map(Path::new) {
            if fs::metadata(folder).is_ok_and(|found| devices.contains(&found.dev())) {
                continue;
            }
            let Some(file) = folder.ancestors().find_map(|it| open(host, it).ok()?) else {
                continue;
            };
            if devices
                .insert(file.metadata().map_err(|cause| failure("sync", folder, cause))?.dev())
            {
                syncfs(&file).map_err(|cause| failure("sync the file system of", folder, cause))?;
            }
        }
        Ok(())
    }
}

/// Opens a path if it is a file or a folder. Opening a device could set something off.
fn open(host: &Host, path: &Path) -> io::Result<Option<File>> {
    let place = host.pin(path)?;
    let found = fs::metadata(&place)?;
    (found.is_file() || found.is_dir()).then(|| File::open(&place)).transpose()
}
