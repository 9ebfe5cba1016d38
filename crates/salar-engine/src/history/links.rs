//! Searching for another name of a file.

use std::collections::VecDeque;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use salar_host::{Host, Kind, Snapshot};

/// The search looks at no more entries than this.
const MOST_ENTRIES: usize = 200_000;

/// Looks through the file system for the file, first beside its old name and then further and further out.
pub(crate) fn search(host: &Host, path: &Path, identity: [u64; 3]) -> Option<PathBuf> {
    let ([device, inode, _], mut budget, mut searched) = (identity, MOST_ENTRIES, path);
    for top in path.ancestors().skip(1) {
        let mut folders = VecDeque::from([top.to_path_buf()]);
        while let Some(folder) = folders.pop_front() {
            if !matches!(host.lstat(&folder), Ok(Some(it)) if it.dev() == device) {
                continue;
            }
            for entry in host
                .read_dir(folder)
                .unwrap_or_default()
                .into_iter()
                .filter(|it| it.path != searched)
            {
                budget = budget.checked_sub(1)?;
                if entry.kind == Kind::Directory {
                    folders.push_back(entry.path);
                } else if matches!(host.lstat(&entry.path), Ok(Some(it)) if it.ino() == inode) {
                    let found = host.snapshot(&entry.path, None).ok()??.0;
                    return Snapshot::content(&found)
                        .is_some_and(|it| it.identity == identity)
                        .then_some(entry.path);
                }
            }
        }
        searched = top;
    }
    None
}
