//! The files through which other processes speak to a watch.

use std::time::{Duration, SystemTime};

use salar_data::Result;

use crate::history::{History, now};

/// This file holds the second from 1970 at which a pause ends.
const PAUSED: &str = "paused";
/// A watch makes this file, and every run that is no repair sets its time.
const APPLIED: &str = "applied";

impl History {
    /// Keeps every watch on the machine from repairing for this long.
    pub fn pause(&self, time: Duration) -> Result<()> {
        self.prepare()?;
        self.files.write(self.path(PAUSED), (now() + time.as_secs_f64()).to_string())
    }

    /// Ends a pause, and tells whether there was one.
    pub fn resume(&self) -> Result<bool> {
        let was_paused = self.paused_for().is_some();
        self.files.remove(self.path(PAUSED)).map(|_| was_paused)
    }

    /// Returns what is left of a pause.
    pub fn paused_for(&self) -> Option<Duration> {
        let end: f64 = self.files.read_text(self.path(PAUSED)).ok()??.parse().ok()?;
        Duration::try_from_secs_f64(end - now()).ok()
    }

    /// Tells any watch that a run is starting, whose changes it must not take for drift.
    pub(crate) fn tell_watchers(&self) {
        // If no watch has ever run, the file is not there.
        let _ = self.files.touch(self.path(APPLIED));
    }

    /// Returns when the last run began that was no repair, and has later ones say so.
    pub(super) fn last_run(&self) -> Result<Option<SystemTime>> {
        if !self.files.exists(self.path(APPLIED)) {
            self.prepare()?;
            self.files.write_transient(self.path(APPLIED), b"")?;
        }
        Ok(self.files.stat(self.path(APPLIED))?.and_then(|it| it.modified().ok()))
    }
}
