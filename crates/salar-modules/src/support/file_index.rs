//! Indexes of files that many states edit. With one, a state that is already right looks only at the
//! lines that concern it, and not at the whole file.

use std::collections::HashMap;
use std::hash::Hash;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use salar_engine::Scope;
use salar_host::Metadata;

/// The job's generation, and a file's inode, size and time of change.
type Stamp = (usize, u64, u64, i64, i64);

/// The files that a job's states have asked about, with the index of each that has one.
struct Indexes<T>(Mutex<HashMap<PathBuf, Known<T>>>);

type Known<T> = (Stamp, Option<Arc<T>>);

impl<T> Default for Indexes<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

/// Returns the index of a file that was just `found` at `path`. There is none for the first state
/// after a change, since the next change would waste it.
pub fn of<T: Send + Sync + 'static>(
    scope: &Scope,
    path: &Path,
    found: Option<Metadata>,
    build: impl FnOnce() -> Option<T>,
) -> Option<Arc<T>> {
    let found = found?;
    let stamp = (scope.generation(), found.ino(), found.len(), found.ctime(), found.ctime_nsec());
    let indexes = scope.cache::<Indexes<T>>();
    let mut indexes = indexes.0.lock();
    match indexes.get_mut(path) {
        Some((known, index)) if *known == stamp => {
            if index.is_none() {
                *index = build().map(Arc::new);
            }
            index.clone()
        }
        _ => {
            indexes.insert(path.into(), (stamp, None));
            None
        }
    }
}

/// Gathers things under their keys, in the order in which they come.
pub fn grouped<K: Hash + Eq, T>(pairs: impl IntoIterator<Item = (K, T)>) -> HashMap<K, Vec<T>> {
    let mut groups = HashMap::<K, Vec<T>>::new();
    for (key, thing) in pairs {
        groups.entry(key).or_default().push(thing);
    }
    groups
}
