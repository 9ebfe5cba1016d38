//! Tells whether a state run has been under way on this machine. It only looks at the runs' lock, since
//! to try the lock would make a run fail.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use salar_engine::{RunLock, Scope};
use salar_host::{Lock, Process};

use crate::daemon::host;

/// What was seen of the state runs at the last look.
pub(super) struct StateRuns {
    /// The files that a run may lock, each with the time at which a run last wrote its process there.
    locks: Vec<(PathBuf, Option<SystemTime>)>,
    was_running: bool,
}

fn stamp(lock: &Path) -> Option<SystemTime> {
    host().stat(lock).ok()??.modified().ok()
}

fn is_held(lock: &Path) -> bool {
    let find = || {
        let pid = Lock::holder(lock).and_then(Process::find)?.pid.to_string();
        let inode = format!(":{}", host().stat(lock).ok()??.ino());
        let is_it = |line: &str| {
            line.split_whitespace()
                .skip_while(|word| *word != pid)
                .nth(1)
                .is_some_and(|file| file.ends_with(&inode))
        };
        Some(host().read_lossy("/proc/locks").ok()??.lines().any(is_it))
    };
    find().unwrap_or(false)
}

impl StateRuns {
    pub(super) fn of(scope: &Scope) -> Self {
        let locks: Vec<_> =
            RunLock::files(scope).into_iter().map(|lock| (lock.clone(), stamp(&lock))).collect();
        Self { was_running: locks.iter().any(|(lock, _)| is_held(lock)), locks }
    }

    /// Tells whether a run has been under way at any time since the last look.
    pub(super) fn has_been_active(&mut self) -> bool {
        let mut is_active = self.was_running;
        for (lock, seen) in &mut self.locks {
            is_active |= std::mem::replace(seen, stamp(lock)) != *seen;
        }
        self.was_running = is_active && self.locks.iter().any(|(lock, _)| is_held(lock));
        is_active
    }
}
