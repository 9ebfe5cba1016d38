//! The files through which other processes speak to a watch.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use salar_compile::Chunk;
use salar_data::Result;
use salar_data::hash::hex;
use salar_host::failure;

use crate::Scope;
use crate::history::{History, Purpose, declaration, key, now};

/// This file holds the second from 1970 at which a pause ends.
const PAUSED: &str = "paused";
/// Each watch holds a shared lock on this file. Meanwhile every apply and undo writes its states into it.
const APPLIED: &str = "applied";

/// What other runs have done beside a watch.
#[derive(Default)]
pub(super) struct Others {
    /// The digest of the declaration of each state that the last apply had, by the state's key.
    states: HashMap<String, String>,
    paths: BTreeSet<PathBuf>,
    /// They have changed more than paths.
    has_more: bool,
}

impl Others {
    /// Tells whether the last run was an apply.
    pub(super) fn has_states(&self) -> bool {
        !self.states.is_empty()
    }

    /// Tells whether the last apply had a state of this id, name and function.
    pub(super) fn had(&self, chunk: &Chunk) -> bool {
        self.states.contains_key(&key(chunk))
    }

    /// Tells whether the last apply had a state just as it is declared here.
    pub(super) fn applied(&self, scope: &Scope, chunk: &Chunk) -> bool {
        self.states.get(&key(chunk)).is_some_and(|it| *it == hex(&declaration(scope, chunk)))
    }

    /// Tells whether they may have changed what a state with this target is about.
    pub(super) fn may_have_changed(&self, target: Option<&PathBuf>) -> bool {
        let is_below = |target: &PathBuf| {
            self.paths.range(target.clone()..).next().is_some_and(|it| it.starts_with(target))
        };
        target.map_or(self.has_more, is_below)
    }
}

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

    /// Tells whether a watch runs on the machine.
    pub fn is_watched(&self) -> bool {
        File::open(self.path(APPLIED)).is_ok_and(|file| file.try_lock().is_err())
    }

    /// Tells any watch that a run of these states is starting, whose changes it must not take for drift.
    pub(crate) fn tell_watchers(&self, scope: &Scope, chunks: &[Chunk]) {
        let Ok(mut file) = File::options().write(true).open(self.path(APPLIED)) else { return };
        if file.try_lock().is_err() {
            let lines: String = chunks
                .iter()
                .map(|it| format!("{} {}\n", key(it), hex(&declaration(scope, it))))
                .collect();
            // A watch that misses this finds the run in the history.
            let _ = file.set_len(0).and_then(|()| writeln!(file, "{lines}"));
        }
    }

    /// Has later runs tell of themselves, for as long as the returned file is open.
    pub(super) fn listen(&self) -> Result<File> {
        let path = self.path(APPLIED);
        self.prepare()?;
        let file = File::options().append(true).create(true).mode(0o600).open(&path);
        file.and_then(|it| it.lock_shared().map(|()| it))
            .map_err(|cause| failure("open", &path, cause))
    }

    /// Returns when the last apply or undo began.
    pub(super) fn last_run(&self) -> Result<Option<SystemTime>> {
        Ok(self.files.stat(self.path(APPLIED))?.and_then(|it| it.modified().ok()))
    }

    /// Returns what the last apply was given, and what the applies and undos after the run `since` have changed.
    pub(super) fn others(&self, since: u64) -> Result<Others> {
        let text = self.files.read_text(self.path(APPLIED))?.unwrap_or_default();
        let states = text
            .lines()
            .filter_map(|it| it.split_once(' '))
            .map(|(key, it)| (key.into(), it.into()))
            .collect();
        let mut others = Others { states, ..Others::default() };
        for run in
            self.numbers()?.into_iter().filter(|it| *it > since).filter_map(|it| self.read(it).ok())
        {
            if run.header.purpose != Purpose::Repair {
                others.paths.extend(run.paths.iter().map(|it| it.path.clone()));
                others.has_more |=
                    !run.things.is_empty() || run.steps.iter().any(|it| it.obstacle().is_some());
            }
        }
        Ok(others)
    }
}
