//! What every `state` function takes, and how each reports.

use std::collections::HashSet;

use salar_config::{OutputSettings, Overrides, RunSettings, TopSettings};
use salar_data::{Arguments, Error, Map, Result, Severity, Str, Value, error, glob, limits};
use salar_engine::{
    Call, Event, Graph, High, Matches, Output, Problems, Report, Review, Run, RunLock, RunOptions,
    Scope, Verdict, Waiting,
};

use super::safeguards::Safeguards;
use crate::pillar::compiled::decrypted;
use crate::support::arguments::Several;

/// Freeing this many states takes longer than starting a thread.
const MANY_STATES: usize = 256;

// Salt's exit statuses.
pub(super) const COMPILE_FAILED: i32 = 1;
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
    /// Show the content, owner and mode of new files. By default, the setting of this name.
    new_file_diff: Option<bool>,
    /// In a dry run, give new files and commands a digest. By default, the setting of this name.
    state_digests: Option<bool>,
}

/// A refusal is why a function gives up: the faults, and its exit status.
pub(super) struct Refusal(pub Vec<Error>, pub i32);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(vec![error], COMPILE_FAILED)
    }
}

impl Refusal {
    /// Tells the observer of `scope`, sets the exit status, and returns the list of messages.
    pub(super) fn report(self, cx: &Call, scope: &Scope) -> Value {
        cx.set_retcode(self.1);
        self.0.iter().for_each(|error| scope.events().notify(Event::Refused(error)));
        self.0.iter().map(|error| error.report(Severity::Error, false)).collect()
    }
}

/// An attempt is one call of a `state` function.
pub(super) struct Attempt<'a> {
    pub run: Run,
    pub problems: Problems,
    pub cx: &'a Call<'a>,
    /// The rehearsal that a run with a saved plan has had, or that this one is.
    pub review: Option<Review>,
}

impl Options {
    pub(super) fn saltenv(&self) -> Option<Str> {
        self.saltenv.clone()
    }

    /// Takes `new_file_diff` from the run, for a state that has an argument of that name.
    pub(super) fn take_new_file_diff(&mut self) -> Option<bool> {
        self.new_file_diff.take()
    }

    pub(super) fn pillar(&self) -> Option<Map> {
        self.pillar.clone()
    }

    /// Compiles with these options, and returns what `work` makes of that.
    pub(super) fn compile(
        &self,
        cx: &Call,
        settings: Overrides,
        work: impl FnOnce(&mut Attempt) -> Result<Value, Refusal>,
    ) -> Result<Value> {
        self.attempt(cx, settings, work)
    }

    /// Runs states with these options, and holds the lock that keeps other runs out.
    pub(super) fn run(
        &self,
        cx: &Call,
        settings: Overrides,
        work: impl FnOnce(&mut Attempt) -> Result<Output, Refusal>,
    ) -> Result<Output> {
        let lock = self.lock(cx);
        self.attempt(cx, settings, |attempt| {
            let _held = lock?;
            work(attempt)
        })
    }

    /// Works like [`Options::run`]. With a saved plan, `work` is first done as a dry run that must agree with it.
    pub(super) fn run_with(
        &self,
        cx: &Call,
        settings: Overrides,
        safeguards: &Safeguards,
        work: impl Fn(&mut Attempt) -> Result<Output, Refusal>,
    ) -> Result<Output> {
        if !safeguards.has_plan() {
            return self.run(cx, settings, work);
        }
        let (lock, mut review, mut is_dry) = (self.lock(cx), None, false);
        let rehearsed = self.attempt(cx, settings.clone(), |attempt| {
            lock.as_ref().map_err(Clone::clone)?;
            is_dry = attempt.run.settings().run.test;
            attempt.run = attempt.run.rehearsal()?;
            work(attempt).inspect(|_| review = attempt.review.take())
        })?;
        if is_dry || review.is_none() {
            return Ok(rehearsed);
        }
        self.attempt(cx, settings, |attempt| {
            attempt.review = review;
            work(attempt)
        })
    }

    /// Takes the lock that keeps other runs out, unless the run is to go beside them.
    fn lock(&self, cx: &Call) -> Result<Option<RunLock>> {
        let queues = self.queue.unwrap_or(cx.settings().run.state_queue);
        let waiting = if queues { Waiting::Queue } else { Waiting::Refuse };
        (!self.concurrent).then(|| RunLock::acquire(cx, waiting)).transpose()
    }

    /// Starts a run for `work`. A refusal is returned as Salt returns one: as a list of messages.
    fn attempt<T: From<Value>>(
        &self,
        cx: &Call,
        settings: Overrides,
        work: impl FnOnce(&mut Attempt) -> Result<T, Refusal>,
    ) -> Result<T> {
        let run = self.start(cx, settings)?;
        cx.set_retcode(0);
        let mut attempt = Attempt { run, problems: Problems::default(), cx, review: None };
        let pillar = attempt.run.pillar().map_err(|error| Refusal(vec![error], PILLAR_FAILED));
        let result = pillar.and_then(|_| work(&mut attempt));
        attempt.problems.warnings.extend(attempt.run.take_withheld());
        attempt.run.announce_warnings(&mut attempt.problems);
        Ok(result.unwrap_or_else(|refusal| refusal.report(cx, &attempt.run).into()))
    }

    #[expect(clippy::disallowed_methods, reason = "the `state` functions start runs")]
    pub(super) fn start(&self, outer: &Scope, settings: Overrides) -> Result<Run> {
        let top = &outer.settings().top;
        if top.lock_saltenv && self.saltenv.is_some() && self.saltenv != top.saltenv {
            return Err(Error::new("`lock_saltenv` is set, so `saltenv` cannot be changed"));
        }
        let settings = settings
            .set_some(TopSettings::SALTENV, self.saltenv.clone())
            .set_some(TopSettings::PILLARENV, self.pillarenv.clone())
            .set_some(RunSettings::FAILHARD, self.failhard)
            .set_some(OutputSettings::NEW_FILE_DIFF, self.new_file_diff)
            .set_some(OutputSettings::STATE_DIGESTS, self.state_digests)
            .set_some(RunSettings::TEST, self.test);
        let decrypt = |data| decrypted(outer, data, self.pillar_enc.as_ref());
        let pillar = self.pillar.clone().map(decrypt).transpose()?;
        let mut run = Run::new(outer, RunOptions { settings, pillar })?;
        // A `test: True` in grains or pillar makes every run dry.
        let pins = |map: Result<Map>| {
            map.is_ok_and(|map| map.get("test").is_some_and(|test| test.as_bool() == Some(true)))
        };
        let overridden = self.pillar.as_ref().is_some_and(|pillar| pillar.contains("test"));
        if self.test.is_none()
            && !run.settings().run.test
            && (pins(run.grains()) || pins(if overridden { outer.pillar() } else { run.pillar() }))
        {
            run.configure(&Overrides::new().set(RunSettings::TEST, true))?;
        }
        Ok(run)
    }
}

/// Returns the settings of a run of named SLS files, which unlike a highstate has one environment.
pub(super) fn one_environment(cx: &Call) -> Overrides {
    Overrides::new().set(TopSettings::SALTENV, cx.settings().saltenv())
}

/// The filters are choices among the states of a run, and among their results.
#[derive(Arguments)]
#[arg(inert(sync_mods = "Custom modules are always read afresh."))]
pub(super) struct Filters {
    /// SLS names, or `{id: NAME}` and `{sls: NAME}` maps, to leave out.
    #[arg(default)]
    exclude: Several<Value>,
    /// Ids or globs. Only those states run, with what they require.
    #[arg(default)]
    only: Several<Str>,
    /// Report only the states that changed or failed.
    #[arg(default)]
    terse: bool,
    /// Send the master an event for each state. By default, the `state_events` setting.
    state_events: Option<bool>,
    #[arg(flatten)]
    pub safeguards: Safeguards,
}

/// Leaves the states with these ids, and what they require. An id is a glob only if no state has it.
fn keep_only(graph: &mut Graph, wanted: &[Str]) -> Result<()> {
    let ids = || graph.chunks.iter().map(|chunk| &chunk.id);
    let mut kept = HashSet::new();
    for pattern in wanted {
        let is_exact = ids().any(|id| id == pattern);
        let fits = |id: &&Str| if is_exact { *id == pattern } else { glob::matches(pattern, id) };
        let mut found = ids().filter(fits).cloned().peekable();
        if found.peek().is_none() {
            return Err(
                error!("no state has the id `{pattern}`").suggest(pattern, ids().map(Str::as_str))
            );
        }
        kept.extend(found);
    }
    graph.keep(|chunk| kept.contains(&chunk.id));
    Ok(())
}

impl Attempt<'_> {
    /// Gives up if anything has gone wrong so far.
    pub(super) fn proceed(&mut self) -> Result<(), Refusal> {
        match std::mem::take(&mut self.problems.errors) {
            errors if errors.is_empty() => Ok(()),
            errors => Err(Refusal(errors, COMPILE_FAILED)),
        }
    }

    /// Reads the top file, and returns the SLS files that it gives this minion.
    pub(super) fn top(&mut self) -> Result<Matches, Refusal> {
        let matches = self.run.top(&mut self.problems);
        self.proceed().map(|()| matches)
    }

    pub(super) fn load(&mut self, matches: &Matches) -> Result<High, Refusal> {
        let high = self.run.load(matches, &mut self.problems);
        self.proceed().map(|()| high)
    }

    /// Loads the named SLS files from the run's environment.
    pub(super) fn load_named(&mut self, names: &[Str]) -> Result<High, Refusal> {
        self.load(&Matches::named(&self.run.settings().saltenv(), names.iter().cloned()))
    }

    /// Resolves the requisites of high data, and returns the graph to run.
    pub(super) fn link(&mut self, high: High, as_declared: bool) -> Result<Graph, Refusal> {
        let graph = self.run.link(high, as_declared, &mut self.problems);
        self.proceed().map(|()| graph)
    }

    /// Links and runs high data, less what `filters` exclude.
    pub(super) fn apply(
        &mut self,
        mut high: High,
        filters: Option<&Filters>,
    ) -> Result<Output, Refusal> {
        filters
            .iter()
            .flat_map(|filters| &filters.exclude.0)
            .for_each(|exclusion| high.exclude(exclusion.clone()));
        if let Some(wanted) = filters.and_then(|filters| filters.state_events) {
            self.run.configure(&Overrides::new().set(RunSettings::STATE_EVENTS, wanted))?;
        }
        let mut graph = self.link(high, false)?;
        if let Some(filters) = filters.filter(|filters| !filters.only.0.is_empty()) {
            keep_only(&mut graph, &filters.only.0)?;
        }
        let terse = filters.is_some_and(|filters| filters.terse)
            || self.run.settings().run.state_data.as_deref() == Some("terse");
        match filters.map(|it| &it.safeguards).filter(|it| it.has_any()) {
            Some(safeguards) => {
                self.run.announce_warnings(&mut self.problems);
                let report = safeguards.apply(self, &graph)?;
                Ok(self.conclude(graph, report, terse))
            }
            None => Ok(self.apply_graph(graph, terse)),
        }
    }

    /// Runs a graph and returns its report. A failed state sets the exit status.
    pub(super) fn apply_graph(&mut self, graph: Graph, terse: bool) -> Output {
        self.run.announce_warnings(&mut self.problems);
        let report = self.run.apply(&graph);
        self.conclude(graph, report, terse)
    }

    fn conclude(&self, graph: Graph, mut report: Report, terse: bool) -> Output {
        if graph.chunks.len() >= MANY_STATES {
            // The report need not wait for the memory to be freed. Without a thread, it does.
            let _ = std::thread::Builder::new().stack_size(limits::STACK).spawn(|| drop(graph));
        }
        if report.failed() {
            self.cx.set_retcode(STATE_FAILED);
        }
        if terse {
            report.records.retain(|it| {
                it.result != Verdict::Success || !it.changes.is_empty() || it.seal.is_some()
            });
        }
        Output::Report(report)
    }

    /// Returns Salt's report of a highstate with nothing in it.
    pub(super) fn nothing_to_run(&self, reasons: Vec<Error>) -> Output {
        self.cx.set_retcode(STATE_FAILED);
        reasons.iter().for_each(|error| self.run.events().notify(Event::Refused(error)));
        let comment = reasons.iter().map(Error::to_string).collect::<Vec<_>>().join("\n");
        let mut report = Report::default();
        report.add_failure("no_|-states_|-states_|-None", "No States", comment);
        Output::Report(report)
    }
}
