//! The service that records state runs and drift from the master's bus. No return waits for it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use salar_data::{Args, Map, Result, Value, map};
use salar_engine::Report;

use super::problems::{Extent, advance};
use super::{Master, micros, outcome, watchman};
use crate::daemon::{Event, Service, Subscription};
use crate::fields::Fields;
use crate::job::{self, Work, reports_states};
use crate::note::note;
use crate::store::{Store, StoredRun};

/// A transaction ends once it has about this many rows, so that a return never waits long for the store.
const BATCH_ROWS: usize = 200;
/// How often a batch is offered to a store that fails.
const ATTEMPTS: usize = 8;
/// The most jobs whose arguments and revision are remembered.
const REMEMBERED: usize = 10_000;

/// What the recorder needs to know of a job that runs states.
#[derive(Clone)]
struct Known {
    /// The job runs all that the top file gives.
    is_whole: bool,
    is_dry: bool,
    revision: String,
}

pub(super) struct Recorder {
    master: Arc<Master>,
    events: Arc<Subscription>,
    /// A connection of its own to a server. A file takes one writer at a time, and there the master's own
    /// connection gives fairer turns.
    own_store: Option<Store>,
    jobs: BTreeMap<String, Known>,
    /// When each machine was last noted as heard from.
    noted: HashMap<String, Instant>,
    heard: Vec<(String, i64)>,
    runs: Vec<(StoredRun, Extent)>,
    failures: usize,
}

fn subscribe(master: &Master) -> Arc<Subscription> {
    let tags = ["salt/job/*/new", "salt/job/*/ret/*", "salt/minion/*/start", "salar/drift/*"];
    master.bus.subscribe(tags.map(String::from).into())
}

impl Recorder {
    pub(super) fn new(master: &Arc<Master>) -> Result<Self> {
        let is_file = master.config().master.job_store == "sqlite";
        Ok(Self {
            events: subscribe(master),
            own_store: (!is_file).then(|| Store::open(master.config())).transpose()?,
            master: master.clone(),
            jobs: BTreeMap::new(),
            noted: HashMap::new(),
            heard: Vec::new(),
            runs: Vec::new(),
            failures: 0,
        })
    }

    fn store(&self) -> Result<&Store> {
        self.own_store.as_ref().map_or_else(|| self.master.store(), Ok)
    }

    fn learn(&mut self, jid: &str, load: &Map) -> Known {
        let call = Work::read(load).ok().and_then(|work| work.calls().pop());
        let (function, args): (String, Args) = call.unwrap_or_default();
        let narrows = |name: &&str| args.get(name).is_some_and(Value::is_truthy);
        let is_whole = ["state.apply", "state.converge", "state.highstate", "state.test"]
            .contains(&&*function)
            && !args.positional.iter().any(Value::is_truthy)
            && !["mods", "exclude", "whitelist"].iter().any(narrows);
        let saltenv = args.get("saltenv").and_then(Value::as_str).unwrap_or("base");
        let revision = self.master.file_server.files().revision(saltenv).unwrap_or_default();
        let is_dry = function == "state.test" || args.get("test").is_some_and(Value::is_truthy);
        let known = Known { is_whole, is_dry, revision };
        if self.jobs.len() >= REMEMBERED {
            self.jobs.pop_first();
        }
        self.jobs.insert(jid.into(), known.clone());
        known
    }

    fn hear(&mut self, id: &str, is_with_run: bool) {
        let period = watchman::period(self.master.config());
        if is_with_run || self.noted.get(id).is_none_or(|time| time.elapsed() > period / 2) {
            self.noted.insert(id.into(), Instant::now());
            self.heard.push((id.into(), micros()));
        }
    }

    fn add(&mut self, run: StoredRun, extent: Extent) {
        self.hear(&run.id, true);
        self.runs.push((run, extent));
    }

    fn take_return(&mut self, jid: &str, id: &str, function: String, data: &Value) -> Result<()> {
        let known = match self.jobs.get(jid) {
            Some(known) => known.clone(),
            None => match self.store()?.job(jid)? {
                Some(job) => self.learn(jid, &job.load),
                // Its sender has asked that it not be stored.
                None => return Ok(()),
            },
        };
        let (outcome, report) = outcome::of_run(&data.raw("return"));
        let extent = match &report {
            _ if function == "state.undo" || !function.starts_with("state.") => Extent::Aside,
            None => Extent::Unstarted,
            Some(_) if known.is_whole => Extent::Whole,
            Some(report) => {
                let named = report
                    .records
                    .iter()
                    .map(|it| (it.function.to_string(), outcome::id_of(it).into()));
                Extent::Some(named.collect())
            }
        };
        let total = report.map_or(0, |report| report.records.len());
        let (jid, id, Known { is_dry, revision, .. }) = (jid.into(), id.into(), known);
        self.add(
            StoredRun { jid, id, taken: micros(), function, revision, is_dry, total, outcome },
            extent,
        );
        Ok(())
    }

    fn take_drift(&mut self, id: &str, what: &str, data: &Value) -> Result<()> {
        let (function, result) = (data.raw("function").to_string(), data.raw("ret"));
        let (module, name) = function.split_once('.').unwrap_or_default();
        let report =
            Report::from_salt(&map! { format!("{module}_|-_|-_|-{name}") => result }.into());
        let Some(record) = report.and_then(|mut report| report.records.pop()) else {
            return Ok(());
        };
        let state = outcome::of_state(&record);
        let (extent, outcome) =
            (Extent::One(state.raw("key")), outcome::of_states(vec![state.clone()]));
        if what == "slowed" && !record.failed() {
            state.insert("status", "slowed");
            outcome.insert("status", "slowed");
        }
        // A watch keeps the tree that it compiled, whose revision the master cannot know.
        let (jid, function, revision) = (job::new_jid()?, format!("drift.{what}"), String::new());
        self.add(
            StoredRun {
                jid,
                id: id.into(),
                taken: micros(),
                function,
                revision,
                is_dry: false,
                total: 1,
                outcome,
            },
            extent,
        );
        Ok(())
    }

    fn take(&mut self, Event { tag, data, .. }: &Event) -> Result<()> {
        let keeps = self.master.config().master.job_cache;
        let function = data.text("fun").filter(|it| keeps && reports_states(it));
        // The master has put the sender's id in the data. Any minion could have put another in the tag.
        let sender = data.text("id").unwrap_or_default();
        match (&tag.split('/').collect::<Vec<_>>()[..], function) {
            (["salt", "job", jid, "new"], Some(_)) => {
                self.learn(jid, &data.as_map().cloned().unwrap_or_default());
            }
            (["salt", "job", jid, "ret", id], Some(function)) => {
                self.take_return(jid, id, function, data)?
            }
            (["salt", "job", _, "ret", id] | ["salt", "minion", id, "start"], _) => {
                self.hear(id, false)
            }
            (["salar", "drift", id, what @ ("applied" | "repaired" | "found" | "slowed")], _)
                if keeps && *id == sender =>
            {
                self.take_drift(id, what, &data.raw("data"))?
            }
            _ => {}
        }
        Ok(())
    }

    /// Reads the events that wait, until there are enough for a transaction.
    fn gather(&mut self) -> Result<()> {
        let mut patience = Duration::from_secs(3600);
        loop {
            let states =
                self.runs.iter().map(|(run, _)| run.outcome.raw("states").one_or_many().len() + 3);
            let rows = self.heard.len() + states.sum::<usize>();
            if rows >= BATCH_ROWS {
                return Ok(());
            } else if rows > 0 {
                patience = Duration::from_millis(2);
            }
            match self.events.next_event(patience) {
                Ok(Some(event)) => self.take(&event)?,
                Ok(None) => return Ok(()),
                Err(error) => {
                    self.events = subscribe(&self.master);
                    return Err(error);
                }
            }
        }
    }
}

impl Service for Recorder {
    fn name(&self) -> &'static str {
        "recorder"
    }

    fn run(&mut self) -> Result<()> {
        loop {
            self.gather()?;
            let runs: Vec<_> = self.runs.iter().map(|(run, _)| run).collect();
            let follow =
                |index: usize, record: &Map| advance(record, runs[index], &self.runs[index].1);
            if let Err(error) = self.store()?.add_runs(&self.heard, &runs, &follow) {
                self.failures += 1;
                if self.failures < ATTEMPTS {
                    return Err(error);
                }
                note!(Error, "the console has lost some runs", count = runs.len(), cause = error);
            }
            (self.heard, self.runs, self.failures) = (Vec::new(), Vec::new(), 0);
        }
    }
}
