//! What every `state` function takes, and how each reports.

use salar_data::{Error, Map, Result, Severity, Str, Value, map};
use salar_engine::{
    Arguments, Call, Event, Graph, High, Matches, Problems, Record, Session, Waiting,
};

use crate::field::Several;
use crate::pillar::compiled::decrypted;

// Salt's exit statuses.
const COMPILE_FAILED: i32 = 1;
pub(super) const STATE_FAILED: i32 = 2;
const PILLAR_FAILED: i32 = 5;

#[derive(Arguments)]
#[arg(refuse(
    mock = "use `test=True`",
    localconfig = "use `-c`",
    cache = "salar compiles afresh each time",
    force = "states never run on a pillar that failed to compile",
))]
pub(super) struct Options {
    /// A dry run: report what would change, and change nothing.
    pub test: Option<bool>,
    /// If another run is under way, wait for it. By default, the `state_queue` setting.
    queue: Option<bool>,
    /// Run even while another run is under way.
    #[arg(default)]
    concurrent: bool,
    /// The environment of the file roots.
    saltenv: Option<Str>,
    /// The one environment of the pillar roots to use.
    pillarenv: Option<Str>,
    /// Data to merge over pillar.
    pillar: Option<Map>,
    /// `gpg`, if that data is to be decrypted.
    pillar_enc: Option<Str>,
    /// Stop at the first state that fails.
    failhard: Option<bool>,
}

/// Why a function gives up: the faults, and its exit status.
pub(super) struct Refusal(Vec<Error>, i32);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(vec![error], COMPILE_FAILED)
    }
}

/// One call of a `state` function.
pub(super) struct Attempt<'a> {
    pub session: Session,
    pub problems: Problems,
    cx: &'a Call<'a>,
}

impl Options {
    pub(super) fn saltenv(&self) -> Option<Str> {
        self.saltenv.clone()
    }

    pub(super) fn pillar(&self) -> Option<Map> {
        self.pillar.clone()
    }

    /// Compiles with these options. A refusal is returned as Salt returns one: a list of messages.
    pub(super) fn compile(
        &self,
        cx: &Call,
        settings: Map,
        work: impl FnOnce(&mut Attempt) -> Result<Value, Refusal>,
    ) -> Result<Value> {
        let session = self.session(cx.session, settings)?;
        cx.set_retcode(0);
        let mut attempt = Attempt { session, problems: Problems::default(), cx };
        let pillar = attempt.session.pillar().map_err(|error| Refusal(vec![error], PILLAR_FAILED));
        let result = pillar.and_then(|_| work(&mut attempt));
        attempt.session.announce_warnings(&mut attempt.problems);
        Ok(result.unwrap_or_else(|Refusal(errors, retcode)| {
            cx.set_retcode(retcode);
            errors.iter().for_each(|error| attempt.session.notify(Event::Refused(error)));
            errors.iter().map(|error| error.report(Severity::Error, false)).collect()
        }))
    }

    /// The same, holding the lock that keeps other runs out.
    pub(super) fn run(
        &self,
        cx: &Call,
        settings: Map,
        work: impl FnOnce(&mut Attempt) -> Result<Value, Refusal>,
    ) -> Result<Value> {
        let waiting = if self.queue.unwrap_or(cx.session.flag("state_queue")) {
            Waiting::Queue
        } else {
            Waiting::Refuse
        };
        let lock = if self.concurrent { Ok(None) } else { cx.session.lock(waiting) };
        self.compile(cx, settings, |attempt| {
            let _held = lock?;
            work(attempt)
        })
    }

    fn session(&self, session: &Session, settings: Map) -> Result<Session> {
        if session.flag("lock_saltenv")
            && self.saltenv.is_some()
            && self.saltenv != session.setting("saltenv")
        {
            return Err(Error::new("`lock_saltenv` is set, so `saltenv` cannot be changed"));
        }
        let texts = [("saltenv", &self.saltenv), ("pillarenv", &self.pillarenv)];
        settings.update(
            &texts
                .into_iter()
                .filter(|(_, value)| value.is_some())
                .map(|(key, value)| (key, value.clone()))
                .collect(),
        );
        if let Some(failhard) = self.failhard {
            settings.insert("failhard", failhard);
        }
        let decrypt = |data| decrypted(session, data, self.pillar_enc.as_ref());
        let run = session.for_run(&settings, self.pillar.clone().map(decrypt).transpose()?)?;
        // A `test: True` in grains or pillar makes every run dry.
        let pinned = |map: Result<Map>| {
            map.is_ok_and(|map| map.get("test").is_some_and(|test| test.as_bool() == Some(true)))
        };
        let overridden = self.pillar.as_ref().is_some_and(|pillar| pillar.contains("test"));
        let dry = || {
            session.flag("test")
                || pinned(run.grains())
                || pinned(if overridden { session.pillar() } else { run.pillar() })
        };
        run.opts().insert("test", self.test.unwrap_or_else(dry));
        Ok(run)
    }
}

/// The settings of a run of named SLS files, which unlike a highstate has one environment.
pub(super) fn one_environment(cx: &Call) -> Map {
    map! { "saltenv" => cx.session.saltenv() }
}

/// Choices among the states of a run, and among their results.
#[derive(Arguments)]
#[arg(inert(sync_mods = "Custom modules are always read afresh."))]
pub(super) struct Filters {
    /// SLS names, or `{id: NAME}` and `{sls: NAME}` maps, to leave out.
    #[arg(default)]
    exclude: Several<Value>,
    /// Report only the states that changed or failed.
    #[arg(default)]
    terse: bool,
    /// Send the master an event for each state. By default, the `state_events` setting.
    state_events: Option<bool>,
}

impl Attempt<'_> {
    /// Gives up if anything has gone wrong so far.
    pub(super) fn proceed(&mut self) -> Result<(), Refusal> {
        match std::mem::take(&mut self.problems.errors) {
            errors if errors.is_empty() => Ok(()),
            errors => Err(Refusal(errors, COMPILE_FAILED)),
        }
    }

    pub(super) fn top(&mut self) -> Result<Matches, Refusal> {
        let matches = self.session.top(&mut self.problems);
        self.proceed().map(|()| matches)
    }

    pub(super) fn load(&mut self, matches: &Matches) -> Result<High, Refusal> {
        let high = self.session.load(matches, &mut self.problems);
        self.proceed().map(|()| high)
    }

    pub(super) fn load_named(&mut self, names: &[Str]) -> Result<High, Refusal> {
        self.load(&Matches::named(&self.session.saltenv(), names.iter().cloned()))
    }

    pub(super) fn link(&mut self, high: High, as_declared: bool) -> Result<Graph, Refusal> {
        let graph = self.session.link(high, as_declared, &mut self.problems);
        self.proceed().map(|()| graph)
    }

    pub(super) fn apply(
        &mut self,
        mut high: High,
        filters: Option<&Filters>,
    ) -> Result<Value, Refusal> {
        filters
            .iter()
            .flat_map(|filters| &filters.exclude.0)
            .for_each(|exclusion| high.exclude(exclusion.clone()));
        if let Some(wanted) = filters.and_then(|filters| filters.state_events) {
            self.session.opts().insert("state_events", wanted);
        }
        let graph = self.link(high, false)?;
        let terse = filters.is_some_and(|filters| filters.terse)
            || self.session.setting("state_data").is_some_and(|data| data == "terse");
        Ok(self.run(graph, terse))
    }

    pub(super) fn run(&mut self, graph: Graph, terse: bool) -> Value {
        self.session.announce_warnings(&mut self.problems);
        let records = salar_engine::run(&self.session, &graph);
        drop(graph);
        // Salt counts a run of no states as failed.
        if records.is_empty() || records.iter().any(Record::failed) {
            self.cx.set_retcode(STATE_FAILED);
        }
        let shown = records
            .into_iter()
            .filter(|record| !terse || record.result != Some(true) || !record.changes.is_empty());
        shown.map(|record| (Value::from(&record.tag), record.to_value())).collect::<Map>().into()
    }

    /// Salt's report of a highstate with nothing in it.
    pub(super) fn nothing_to_run(&self, reasons: Vec<Error>) -> Value {
        self.cx.set_retcode(STATE_FAILED);
        reasons.iter().for_each(|error| self.session.notify(Event::Refused(error)));
        let comment = reasons.iter().map(Error::to_string).collect::<Vec<_>>().join("\n");
        let record = map! { "result" => false, "comment" => comment, "name" => "No States", "changes" => Map::new(), "__run_num__" => 0 };
        map! { "no_|-states_|-states_|-None" => record }.into()
    }
}
