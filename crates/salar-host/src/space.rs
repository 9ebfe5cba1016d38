use std::path::Path;

use crate::Host;

impl Host {
    /// How many bytes any user may still write at `path`, which need not exist yet.
    /// It is `None` where the file system does not tell.
    pub fn available_bytes(&self, path: &Path) -> Option<u64> {
        let usage = path.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok())?;
        (usage.f_blocks > 0).then(|| usage.f_bavail.saturating_mul(usage.f_frsize))
    }
}
