//! How much a file system can still take.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use salar_data::Result;

use crate::{Host, failure};

/// The room that is left on a file system.
#[derive(Clone, Copy, Debug)]
pub struct Space {
    pub device: u64,
    /// The unit in which room is given out.
    pub block: u64,
    /// `None` where the file system does not say.
    pub bytes: Option<u64>,
    /// How many more files it can hold, if that is bounded.
    pub files: Option<u64>,
}

impl Host {
    /// Returns the kernel's figures on the file system that holds `path`.
    pub fn statvfs(&self, path: &Path) -> Result<rustix::fs::StatVfs> {
        rustix::fs::statvfs(path)
            .map_err(|cause| failure("measure the file system of", path, cause))
    }

    /// Returns the room on the file system that holds `path`, or that would hold it once it is
    /// made.
    pub fn space(&self, path: &Path) -> Result<Space> {
        let folder = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new("."));
        let fail = |cause| failure("measure the free space of", folder, cause);
        let free = rustix::fs::statvfs(folder).map_err(|cause| fail(cause.into()))?;
        Ok(Space {
            device: fs::metadata(folder).map_err(fail)?.dev(),
            block: free.f_frsize.max(1),
            bytes: (free.f_blocks > 0).then(|| free.f_bavail.saturating_mul(free.f_frsize)),
            files: (free.f_files > 0).then_some(free.f_favail),
        })
    }
}
