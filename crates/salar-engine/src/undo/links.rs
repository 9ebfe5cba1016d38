//! Finding another name of a file, so that a hard link comes back as one and not as a copy.

use std::collections::VecDeque;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use salar_host::{Content, Host, Kind, Snapshot};

use crate::history::LARGEST_HASHED;

/// The search looks at no more entries than this.
const MOST_ENTRIES: usize = 200_000;

fn content_of(host: &Host, path: &Path) -> Option<Content> {
    host.snapshot(path, Some(LARGEST_HASHED)).ok()??.0.content().cloned()
}

/// Returns a path that is the file which `path` once named. `others` are its names that the run has touched
/// too, each with whether it has yet to be brought back.
pub(super) fn other_name(
    host: &Host,
    path: &Path,
    old: &Content,
    others: &[(&Path, bool)],
) -> Option<PathBuf> {
    let is_as_wanted = |it: &Content| it.equals(old);
    let among_others = |picks: &dyn Fn(&Content, bool) -> bool| {
        let found = others
            .iter()
            .find(|(other, is_due)| content_of(host, other).is_some_and(|it| picks(&it, *is_due)));
        found.map(|(other, _)| other.to_path_buf())
    };
    let has_names_outside = old.names > others.len() as u64 + 1;
    among_others(&|it, is_due| it.identity == old.identity && (is_due || is_as_wanted(it)))
        .or_else(|| {
            // If it has been edited since, a link to it would not bring the old content back.
            has_names_outside
                .then(|| search(host, path, old.identity))?
                .filter(|it| content_of(host, it).is_some_and(|it| is_as_wanted(&it)))
        })
        .or_else(|| among_others(&|it, is_due| !is_due && is_as_wanted(it)))
}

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
