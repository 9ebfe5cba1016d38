//! Refuses an archive that cannot fit, before any of it is written.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use salar_data::{Result, bail};
use salar_host::{Host, Space};

use super::destination::relative;
use super::read::{Kind, Member};

/// A `Need` is what an extraction takes of one file system.
struct Need {
    space: Space,
    /// The growth so far, which is below zero once larger files have been replaced.
    bytes: i128,
    /// The most that is taken at any time: a file's old content stays until the new is whole.
    peak: i128,
    files: u64,
}

/// Fails unless the file systems have room for the members. `is_cleared` says that the old members
/// are removed before the extraction starts.
pub fn require(host: &Host, root: &Path, members: &[Member], is_cleared: bool) -> Result<()> {
    let mut spaces = HashMap::new();
    let mut needs = HashMap::new();
    let mut freed = HashMap::<u64, i128>::new();
    for member in members {
        let path = root.join(relative(&member.name)?);
        let folder = path.parent().filter(|_| path != root).unwrap_or(root);
        let space = match spaces.get(folder) {
            Some(space) => *space,
            None => *spaces.entry(folder.to_path_buf()).or_insert(host.space(folder)?),
        };
        let need = needs.entry(space.device).or_insert(Need { space, bytes: 0, peak: 0, files: 0 });
        let old = host.lstat(&path)?;
        need.files += u64::from(old.is_none());
        if member.kind != Kind::File {
            continue;
        }
        need.bytes += i128::from(member.size.div_ceil(space.block)) * i128::from(space.block);
        need.peak = need.peak.max(need.bytes);
        let held =
            old.filter(|old| old.nlink() == 1).map_or(0, |old| i128::from(old.blocks()) * 512);
        if is_cleared {
            *freed.entry(space.device).or_default() += held;
        } else {
            need.bytes -= held;
        }
    }
    for (device, Need { space, peak, files, .. }) in needs {
        let bytes = peak - freed.get(&device).copied().unwrap_or(0);
        if let Some(free) = space.bytes.filter(|free| bytes > i128::from(*free)) {
            let (needed, free) = ((bytes + 1023) / 1024, free / 1024);
            bail!("it needs {needed} KiB in {}, where {free} KiB are free", root.display());
        }
        if let Some(free) = space.files.filter(|free| files > *free) {
            bail!("it holds {files} new files, and {} has room for {free}", root.display());
        }
    }
    Ok(())
}
