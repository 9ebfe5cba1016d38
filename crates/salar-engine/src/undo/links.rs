//! Finding another name of a file, so that a hard link comes back as one and not as a copy.

use std::path::{Path, PathBuf};

use salar_host::{Content, Host};

use crate::history::LARGEST_HASHED;
use crate::history::links::search;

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
