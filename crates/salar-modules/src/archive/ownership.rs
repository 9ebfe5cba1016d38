//! Keeps what was extracted with its owner.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use salar_data::Result;
use salar_host::{Attributes, Host, HostMut, Metadata};

/// Returns what in these trees has another owner or group. Links are not followed.
pub fn strays(
    host: &Host,
    mut pending: Vec<PathBuf>,
    owner: Attributes,
) -> Result<Vec<(PathBuf, Metadata)>> {
    let mut strays = Vec::new();
    while let Some(path) = pending.pop() {
        let Some(found) = host.lstat(&path)? else { continue };
        if found.is_dir() {
            pending.extend(host.read_dir(&path)?.into_iter().map(|entry| entry.path));
        }
        if owner.uid.is_some_and(|uid| uid != found.uid())
            || owner.gid.is_some_and(|gid| gid != found.gid())
        {
            strays.push((path, found));
        }
    }
    Ok(strays)
}

/// Gives the trees their owner and group, and returns whether anything changed.
pub fn enforce(host: &HostMut, trees: Vec<PathBuf>, owner: Attributes) -> Result<bool> {
    let strays = strays(host, trees, owner)?;
    for (path, found) in &strays {
        host.lchown(path, owner.uid, owner.gid)?;
        // A change of owner clears the set-user-ID and set-group-ID bits.
        if found.is_file() && found.mode() & 0o6000 != 0 {
            host.chmod(path, found.mode() & 0o7777)?;
        }
    }
    Ok(!strays.is_empty())
}
