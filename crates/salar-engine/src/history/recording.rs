//! The recording of one run. It writes nothing until the run is about to change something.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use salar_data::{Result, Severity, Str, Value, bail};
use salar_host::Thing;

use super::endings::Endings;
use super::entry::{Ending, Entry, Header};
use super::log::Log;
use super::paths::Paths;
use super::{History, Purpose, StepInfo, now};
use crate::{Event, Scope};

/// Repairs may come in floods, so they remove old runs at most this often.
const TIDY_AFTER_REPAIRS: Duration = Duration::from_secs(60);

/// The recording of a run, and of the runs inside it.
pub(crate) struct Recording {
    pub(super) history: History,
    pub(super) purpose: Purpose,
    token: Option<Str>,
    started: f64,
    open: Mutex<Option<Open>>,
}

/// The state of a recording whose log has been started.
pub(super) struct Open {
    pub log: Log,
    pub paths: Paths,
    /// The things that the run has touched and can look at, each as it was last seen.
    pub things: Vec<(Thing, Value)>,
    pub steps: usize,
    pub endings: Endings,
    pub has_run: bool,
    pub has_changed: bool,
}

impl Recording {
    /// Prepares to record a run, unless its machine keeps no history.
    pub(crate) fn start(scope: &Scope, purpose: Purpose, token: Option<Str>) -> Option<Arc<Self>> {
        let history = History::of(scope).ok()?;

        let recording = || Self { history, purpose, token, started: now(), open: Mutex::default() };
        scope.settings().run.state_history.then(|| Arc::new(recording()))
    }

    /// Fails unless a run in this scope would be recorded.
    pub(crate) fn require(scope: &Scope) -> Result<History> {
        if !scope.settings().run.state_history {
            bail!("`state_history` is off, so the run could not be undone");
        }
        History::of(scope)
    }

    /// Returns the open recording, and starts its log if need be.
    pub(super) fn open(&self) -> parking_lot::MappedMutexGuard<'_, Open> {
        MutexGuard::map(self.open.lock(), |open| open.get_or_insert_with(|| self.begin()))
    }

    /// Notes that a command runs which is not recorded.
    pub(super) fn doubt_folders(&self) {
        self.open.lock().iter_mut().for_each(|open| open.paths.doubt_folders());
    }

    /// Tells whether the run has touched so many paths that ending its recording is worth a thread.
    pub(crate) fn is_long(&self) -> bool {
        self.open.lock().as_ref().is_some_and(|open| open.paths.tracked.len() > 64)
    }

    fn begin(&self) -> Open {
        let scope = &self.history.scope;
        let has_tree = self.purpose.undoes().is_none();
        let header = Header {
            started: self.started,
            purpose: self.purpose,
            user: scope.requester(),
            revision: has_tree.then(|| scope.revision()).flatten().map(Str::from),
            jid: scope.jid().cloned(),
            token: self.token.clone(),
            rollout: scope.cache::<super::Rollout>().0.get().cloned(),
        };
        let mut open = Open {
            // What a repair replaces is drift, which is not worth a wait for the disk.
            log: Log::open(&self.history, header).hasty(self.purpose == Purpose::Repair),
            paths: Paths::default(),
            things: Vec::new(),
            steps: 0,
            endings: Endings::default(),
            has_run: false,
            has_changed: false,
        };
        if self.token.is_some() {
            self.note_ways_in(&mut open);
        }
        open
    }

    /// Records the things by which a run could lock its controller out, whatever changes them.
    fn note_ways_in(&self, open: &mut Open) {
        let scope = &self.history.scope;
        let (id, function) = ("the firewall".into(), "state.confirm".into());
        open.log.add(&Entry::Step(
            0,
            StepInfo { id, function, is_transparent: true, ..StepInfo::default() },
        ));
        open.steps = 1;
        for keeper in scope.modules().built_in().keepers() {
            for thing in keeper.ways_in(scope) {
                if let Ok(value) = keeper.observe(scope, &thing) {
                    open.log.add(&Entry::Found(0, thing.clone(), value));
                    open.things.push((thing, Value::None));
                }
            }
        }
        let (comment, changes) = Default::default();
        open.log.add(&Entry::Done(
            0,
            Ending {
                has_failed: false,
                has_changed: false,
                is_corrective: false,
                comment,
                changes,
            },
        ));
    }

    /// Ends the recording, and returns the run's number if it has changed something.
    pub(crate) fn finish(&self, is_complete: bool) -> Option<u64> {
        let (history, scope) = (&self.history, &self.history.scope);
        let tell = |result: Result<()>| {
            result.unwrap_or_else(|error| log::warn!("the history is not tidy: {error}"))
        };
        let Some(mut open) = self.open.lock().take() else {
            tell(history.tidy_daily());
            return None;
        };
        if !open.has_changed {
            open.log.discard();
            return None;
        }
        open.endings.settle(history, self.purpose, &mut open.log);
        open.paths.refresh(&history.files, &mut open.log, open.has_run);
        for (thing, last) in &open.things {
            let keeper = scope.modules().built_in().keeper(&thing.kind);
            if let Ok(value) = keeper.and_then(|it| it.observe(scope, thing))
                && value != *last
            {
                open.log.add(&Entry::Left(thing.clone(), value));
            }
        }
        let number = open.log.close(is_complete);
        if let Some(warning) = open.log.warning.take() {
            scope.events().notify(Event::Problem(Severity::Warning, &warning));
        }
        if let Some(traces) = open.endings.into_traces().filter(|_| open.log.is_whole()) {
            tell(traces.save(history));
        }
        tell(history.tidy(if self.purpose == Purpose::Repair {
            TIDY_AFTER_REPAIRS
        } else {
            Duration::ZERO
        }));
        number
    }
}
