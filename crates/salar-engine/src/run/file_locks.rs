//! Keeps parallel states from losing each other's changes to a file.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::thread::{self, ThreadId};

use parking_lot::{Condvar, Mutex};
use salar_host::Host;

/// A state holds its path from `check` to the end of `apply`. Editors also take turns among
/// themselves, since `host.present` and `file.append` may mean the same file.
#[derive(Default)]
pub(crate) struct FileLocks {
    holders: Mutex<Holders>,
    released: Condvar,
}

/// The file locks that are held, and the threads that hold them.
#[derive(Default)]
struct Holders {
    paths: HashSet<PathBuf>,
    is_editing: bool,
    /// A state that another one calls is covered by what its caller holds.
    threads: HashSet<ThreadId>,
}

/// A guard for the locks that one state holds.
pub(crate) struct Held<'a> {
    locks: &'a FileLocks,
    path: Option<PathBuf>,
    edits: bool,
}

impl FileLocks {
    /// Waits until no other state has `path` or, if this one `edits`, is editing.
    pub(crate) fn hold(&self, host: &Host, path: Option<&Path>, edits: bool) -> Option<Held<'_>> {
        let path = path.map(|path| host.real_path(path));
        let mut holders = self.holders.lock();
        if (path.is_none() && !edits) || !holders.threads.insert(thread::current().id()) {
            return None;
        }
        self.released.wait_while(&mut holders, |holders| {
            (edits && holders.is_editing)
                || path.as_ref().is_some_and(|it| holders.paths.contains(it))
        });
        holders.paths.extend(path.clone());
        holders.is_editing |= edits;
        Some(Held { locks: self, path, edits })
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        let mut holders = self.locks.holders.lock();
        holders.threads.remove(&thread::current().id());
        if let Some(path) = &self.path {
            holders.paths.remove(path);
        }
        if self.edits {
            holders.is_editing = false;
        }
        self.locks.released.notify_all();
    }
}
