//! Runs a minion's beacons, each on a thread of its own, so that one that hangs holds up no other.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use salar_config::Config;
use salar_data::secrets::Secrets;
use salar_data::{Map, Result, Value, map};
use salar_python::{Custom, Offering};

use super::cache::MinionCache;
use super::state_runs::StateRuns;
use super::{Channel, Minion};
use crate::beacons::{Definition, InPython, Watch, built_in};
use crate::daemon::{catch_panic, spawn};
use crate::fields::Fields;
use crate::hosting::lasting_job;
use crate::note::note;
use crate::wire::messages::{FireEvent, Message};

const SHORTEST_PAUSE: Duration = Duration::from_millis(50);

/// The longest pause after a beacon has failed.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// The most events in one request.
const BATCH: usize = 200;

/// A minion's beacons, which may change while they run.
pub(super) struct Beacons {
    table: Mutex<Table>,
    minion: OnceLock<Weak<Minion>>,
}

#[derive(Default)]
struct Table {
    /// The beacons from the configuration and from `beacons` functions. They win over pillar's.
    own: Map,
    pillar: Map,
    /// What each beacon was started with, and the handle without which its thread ends.
    started: BTreeMap<String, (Value, Option<Sender<()>>)>,
}

impl Beacons {
    pub(super) fn new(config: &Config) -> Self {
        let table = Table { own: config.plugins.beacons.clone(), ..Table::default() };
        Self { table: Mutex::new(table), minion: OnceLock::new() }
    }

    /// Starts the beacons of the configuration.
    pub(super) fn start(&self, minion: &Arc<Minion>) {
        self.minion.get_or_init(|| Arc::downgrade(minion));
        self.change(|_| {});
    }

    pub(super) fn replace(&self, own: Map) {
        self.change(|table| table.own = own);
    }

    pub(super) fn take_from_pillar(&self, pillar: Map) {
        self.change(|table| table.pillar = pillar);
    }

    pub(super) fn describe(&self) -> Map {
        let table = self.table.lock();
        map! { "own" => table.own.clone(), "pillar" => table.pillar.clone() }
    }

    /// Changes the table, and starts and stops beacons to match. One that is as it was runs on.
    fn change(&self, change: impl FnOnce(&mut Table)) {
        let mut table = self.table.lock();
        change(&mut table);
        let Some(minion) = self.minion.get().and_then(Weak::upgrade) else { return };
        let all = table.pillar.shallow_copy();
        all.update(&table.own);

        let mut before = std::mem::take(&mut table.started);
        for (name, written) in
            all.entries().iter().filter(|(name, _)| **name != "enabled" && all.allows("enabled"))
        {
            let name = name.to_string();
            let started = before
                .remove(&name)
                .filter(|(earlier, _)| earlier == written)
                .unwrap_or_else(|| {
                    let handle = Watcher::start(&minion, &name, written).inspect_err(|error| {
                        note!(Error, "a beacon will not run", beacon = name, cause = error)
                    });
                    (written.clone(), handle.ok().flatten())
                });
            table.started.insert(name, started);
        }
    }
}

/// A beacon that has been opened.
struct Open {
    watch: Box<dyn Watch>,
    /// The grains and pillar of the time when it was chosen between the tree's and the built-in one.
    known: Weak<MinionCache>,
    is_python: bool,
    /// It is there if the beacon is to pass over what state runs do.
    runs: Option<StateRuns>,
}

/// What the thread of one beacon keeps.
struct Watcher {
    minion: Arc<Minion>,
    definition: Definition,
    open: Option<Open>,
    /// When the next poll is due. After the only one, it is `None`.
    due: Option<Instant>,
    /// The events that no master has taken yet. The beacon is not polled meanwhile.
    unsent: Vec<Value>,
}

impl Watcher {
    /// Starts a beacon unless it is disabled, and returns the handle that keeps it running.
    fn start(minion: &Arc<Minion>, name: &str, written: &Value) -> Result<Option<Sender<()>>> {
        let definition = Definition::read(name, written)?;
        if !definition.enabled {
            return Ok(None);
        }
        if minion.links.iter().all(|link| link.addresses.is_empty()) {
            salar_data::bail!("the minion has no master to send its events to");
        }
        let (minion, (handle, stop)) = (minion.clone(), channel());
        let due = Some(Instant::now() + definition.interval.unwrap_or_default());
        spawn("beacon", move || {
            Self { minion, definition, open: None, due, unsent: Vec::new() }.run(&stop)
        })?;
        Ok(Some(handle))
    }

    fn tick(&self) -> Duration {
        self.minion.config.fleet.loop_interval.max(SHORTEST_PAUSE)
    }

    fn run(mut self, stop: &Receiver<()>) {
        let (mut logged, mut penalty) = (String::new(), Duration::ZERO);
        while self.due.is_some() || !self.unsent.is_empty() {
            match catch_panic(|| self.turn()) {
                Ok(()) => penalty = Duration::ZERO,
                Err(error) => {
                    // The same trouble every second would drown the log.
                    if std::mem::replace(&mut logged, error.to_string()) != logged {
                        note!(
                            Error,
                            "a beacon failed",
                            beacon = self.definition.name,
                            cause = error
                        );
                    }
                    penalty = (penalty * 2).max(self.tick()).min(LONGEST_PAUSE);
                }
            }
            let left = self.due.and_then(|due| due.checked_duration_since(Instant::now()));
            let can_sleep = self.unsent.is_empty()
                && self.open.as_ref().is_some_and(|open| open.runs.is_none());
            let pause = left
                .map_or(self.tick(), |left| if can_sleep { left } else { left.min(self.tick()) });
            if stop.recv_timeout(pause.max(penalty)) != Err(RecvTimeoutError::Timeout) {
                break;
            }
        }
    }

    fn turn(&mut self) -> Result<()> {
        let Some(known) = self.minion.known() else { return Ok(()) };
        self.keep_open(&known)?;
        self.send();
        let interval = self.definition.interval.unwrap_or(self.tick()).max(SHORTEST_PAUSE);
        let Some(Open { watch, runs, .. }) = &mut self.open else { return Ok(()) };
        let mut is_disturbed = || runs.as_mut().is_some_and(StateRuns::has_been_active);
        if is_disturbed() {
            return watch.forget();
        }
        // Without a master, what there is to report waits where it is.
        let has_master = self.minion.links.iter().any(|link| link.is_up());
        if !has_master || !self.unsent.is_empty() || self.due.is_none_or(|due| due > Instant::now())
        {
            return Ok(());
        }

        self.due = Some(Instant::now() + interval);
        let events = watch.poll(&|| self.minion.job_without_pillar())?;
        if !events.is_empty() && is_disturbed() {
            return watch.forget();
        }
        self.due = self.due.filter(|_| !self.definition.run_once);
        if !events.is_empty() {
            let decrypted = Secrets::apart(known.decrypted.clone());
            self.unsent =
                events.into_iter().map(|data| decrypted.redact_value(&self.event(data))).collect();
            self.send();
        }
        Ok(())
    }

    /// Opens the beacon. A refresh of the minion has one in Python loaded again, and may bring the tree's
    /// own version of a built-in one.
    fn keep_open(&mut self, known: &Arc<MinionCache>) -> Result<()> {
        let module = &self.definition.module;
        self.open.take_if(|open| open.watch.is_spent());
        if self
            .open
            .as_ref()
            .is_some_and(|open| std::ptr::eq(open.known.as_ptr(), Arc::as_ptr(known)))
        {
            return Ok(());
        }
        let job = self.minion.job_without_pillar()?;
        let is_own = Custom::of(&job).has_own(Offering::Beacon, module);
        if let Some(open) = self
            .open
            .as_mut()
            .filter(|open| is_own.as_ref().map_or(true, |own| !own && !open.is_python))
        {
            open.known = Arc::downgrade(known);
            return Ok(());
        }

        self.open = None;
        let built_in = if is_own? { None } else { built_in(module, &self.definition.options()) };
        let is_python = built_in.is_none();
        let mut watch = built_in.unwrap_or_else(|| {
            let minion = self.minion.clone();
            Ok(Box::new(InPython::open(
                lasting_job(Box::new(move || minion.own_job()))?,
                &self.definition,
            )?))
        })?;
        let runs = self.definition.disable_during_state_run.then(|| StateRuns::of(&job));
        watch.begin()?;
        self.open = Some(Open { watch, known: Arc::downgrade(known), is_python, runs });
        note!(Info, "a beacon has started", beacon = self.definition.name);
        Ok(())
    }

    fn event(&self, data: Map) -> Value {
        let (id, ending) = (&self.minion.config.machine.id, data.remove("tag"));
        let tag = format!(
            "salt/beacon/{id}/{}/{}",
            self.definition.name,
            ending.map(|it| it.to_str()).unwrap_or_default()
        );
        // Any user may choose a file's name, and a master refuses all events beside one with a bad tag.
        let tag: String =
            tag.chars().take(1024).map(|c| if c.is_control() { '?' } else { c }).collect();
        if !data.contains("id") {
            data.insert("id", id);
        }
        map! { "tag" => tag, "data" => data, "beacon_name" => &self.definition.module }.into()
    }

    /// Sends the waiting events to every master that is there, and keeps those that reach none.
    fn send(&mut self) {
        while let Some(batch) = self.unsent.chunks(BATCH).next() {
            let events = Some(batch.to_vec().into());
            let load =
                FireEvent { tag: None, data: Value::None, prefix: Value::None, events }.into_map();
            let name = &self.definition.name;
            if Channel::fits(&load) {
                let channels = self
                    .minion
                    .links
                    .iter()
                    .filter(|link| link.is_up())
                    .filter_map(|link| link.channel());
                let replies: Vec<_> =
                    channels.filter_map(|channel| channel.request_once(&load).ok()).collect();
                if replies.is_empty() {
                    return;
                }
                for error in replies.into_iter().filter_map(Result::err) {
                    note!(Error, "a beacon's events were refused", beacon = name, cause = error);
                }
            } else {
                note!(Error, "a beacon's events are too large to send", beacon = name);
            }
            self.unsent.drain(..batch.len());
        }
        self.unsent.shrink_to_fit();
    }
}
