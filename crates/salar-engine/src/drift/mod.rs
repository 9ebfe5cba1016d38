//! Keeps a compiled run in place. `docs/drift.md` is the manual.
//!
//! A dry pass over all the states finds what each looks at. A change there runs that state and those that
//! answer it. The dry pass is repeated at intervals, which covers what no event tells of.

mod control;
mod focus;
mod frozen;
mod interests;
mod limiter;
mod news;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use frozen::Frozen;
use interests::Interests;
use limiter::Limiter;
use news::Reporter;
use salar_compile::{Graph, Matches, Problems};
use salar_data::{Error, Result, Severity, Str, error};
use salar_host::interrupt::Deferral;

use crate::history::{History, Purpose};
use crate::run::Pass;
use crate::{Event, Job, Record, Run, RunLock, Scope, Status, Waiting};

/// A wait lasts at most this long, so that the end of a pause and a request to stop are seen.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// What to keep in place, and how.
pub struct Options<'a> {
    /// The SLS names to watch. With none, the states are those of the top file.
    pub names: &'a [Str],
    /// The time between two checks of every state.
    pub interval: Duration,
    /// This starts a run in a scope. If that run is dry, drift is only reported.
    pub start: &'a dyn Fn(&Scope) -> Result<Run>,
}

/// A compiled tree, with the sources that it had then.
struct Kept {
    run: Run,
    graph: Graph,
    /// The order of all the nodes. The graph's own is that of the pass at hand.
    order: Vec<usize>,
    _frozen: std::sync::Arc<Frozen>,
}

/// The work of keeping one compiled tree in place.
struct Watch<'a> {
    outer: &'a Scope,
    options: &'a Options<'a>,
    history: History,
    kept: Kept,
    interests: Interests,
    reporter: &'a mut Reporter,
    /// The chunks to run, each from this time on.
    due: BTreeMap<usize, Instant>,
    limiters: BTreeMap<usize, Limiter>,
    /// These differed just after another run, which may have meant that. They are left alone until they are right.
    held: BTreeSet<usize>,
    /// These differed or failed when they last ran.
    wrong: BTreeSet<usize>,
    /// The last run that was no repair began at this time.
    last_run: Option<SystemTime>,
    /// The history ended with this run then.
    last_number: u64,
    /// The path that each chunk is about, if it has one.
    targets: BTreeMap<usize, PathBuf>,
}

fn differs(record: &Record) -> bool {
    matches!(record.status(), Status::Changed | Status::WouldChange | Status::Failed)
}

fn compile(outer: &Scope, options: &Options) -> Result<Kept, Vec<Error>> {
    let mut frozen = None;
    let job = Job::afresh(outer, |upstream| frozen.insert(Frozen::new(outer, upstream)).clone());
    job.set_requester(&outer.requester());
    let run = Run((options.start)(&job).map_err(|error| vec![error])?.silenced());
    let mut problems = Problems::default();
    problems.take(run.pillar());
    let matches = match options.names {
        [] => run.top(&mut problems),
        names => Matches::named(&run.settings().saltenv(), names.iter().cloned()),
    };
    let graph = run.link(run.load(&matches, &mut problems), false, &mut problems);
    if graph.order.is_empty() && problems.errors.is_empty() {
        problems.error(
            error!("there is no state to watch").hint("add a target to `top.sls`, or name an SLS"),
        );
    }
    let Some(frozen) = frozen.filter(|_| problems.errors.is_empty()) else {
        return Err(problems.errors);
    };
    problems
        .warnings
        .iter()
        .for_each(|it| outer.events().relay(1, Event::Problem(Severity::Warning, it)));
    frozen.freeze();
    run.revision();
    Ok(Kept { order: graph.order.clone(), run, graph, _frozen: frozen })
}

/// Applies the states, and then keeps them in place until the job is stopped.
pub fn watch(outer: &Scope, options: &Options) -> Result<(), Vec<Error>> {
    let _deferral = Deferral::begin();
    let (history, mut reporter) =
        (History::of(outer).map_err(|it| vec![it])?, Reporter::new(outer));
    let mut kept = compile(outer, options)?;
    let (_listening, mut is_first) = (history.listen().map_err(|it| vec![it])?, true);
    loop {
        let interests = Interests::new(&history).map_err(|it| vec![it])?;
        let (due, limiters, held, wrong) = Default::default();
        let (history, reporter) = (history.clone(), &mut reporter);
        let mut watch = Watch {
            outer,
            options,
            history,
            kept,
            interests,
            reporter,
            due,
            limiters,
            held,
            wrong,
            last_run: None,
            last_number: 0,
            targets: BTreeMap::new(),
        };
        let ended = watch.begin(is_first).and_then(|()| watch.until_replaced());
        if outer.cancel().is_cancelled() {
            return Ok(());
        }
        kept = ended.map_err(|it| vec![it])?;
        is_first = false;
    }
}

impl Watch<'_> {
    fn is_dry(&self) -> bool {
        self.kept.run.settings().run.test
    }

    /// Runs some nodes, and returns their records. A dry pass also learns what they look at.
    fn pass(&mut self, order: Vec<usize>, purpose: Option<Purpose>) -> Result<Vec<Record>> {
        let Kept { run, graph, .. } = &mut self.kept;
        graph.order = order;
        run.host().forget_accounts();
        run.invalidate_sources();
        let mut pass =
            purpose.map_or_else(Pass::looking, |purpose| Pass { purpose, ..Pass::default() });
        pass.is_watching = true;
        let report = if purpose.is_some() {
            run.pass(graph, &pass)
        } else {
            run.rehearsal()?.pass(graph, &pass)
        }
        .report;
        self.outer.cancel().check()?;
        for (chunk, look) in pass.into_looks() {
            self.targets
                .extend(look.footprint.target.as_ref().map(|it| (chunk, run.host().real_path(it))));
            self.interests.learn(chunk, look.footprint);
        }
        let (chunks, now) = (report.records.iter().filter_map(|it| it.chunk), Instant::now());
        // What has changed between the check and a new watch has sent no event.
        for chunk in self.interests.renew(chunks, self.reporter) {
            self.due.entry(chunk).or_insert(now);
        }
        Ok(report.records)
    }

    /// Waits for the run that is under way, if there is one, and keeps others out.
    fn lock(&self) -> Result<RunLock> {
        RunLock::acquire(&self.kept.run, Waiting::Repair)
    }

    /// Notes that the runs so far are known. The caller holds the lock.
    fn catch_up(&mut self) -> Result<()> {
        (self.last_run, self.last_number) =
            (self.history.last_run()?, self.history.numbers()?.pop().unwrap_or(0));
        Ok(())
    }

    /// Checks every state, and leaves alone those of these chunks that differ.
    fn hold(&mut self, chunks: BTreeSet<usize>) -> Result<()> {
        let earlier = self.held.clone();
        self.held.extend(chunks.into_iter().filter(|_| !self.kept.run.settings().run.test));
        self.check(self.kept.order.clone())?;
        for chunk in self.held.difference(&earlier).map(|it| &self.kept.graph.chunks[*it]) {
            self.reporter.say(&format!(
                "`{}` differs after another run, and is left alone until it is right again",
                chunk.id
            ));
        }
        Ok(())
    }

    /// Answers drift until another run has applied all the states of the tree as it now is, and returns that tree.
    fn until_replaced(&mut self) -> Result<Kept> {
        loop {
            self.go_on()?;
            let lock = self.lock()?;
            let others = self.history.others(self.last_number)?;
            self.catch_up()?;
            drop(lock);
            let chunks = &self.kept.graph.chunks;
            self.outer.files().forget();
            match others.has_states().then(|| compile(self.outer, self.options)) {
                Some(Ok(new)) if new.graph.chunks.iter().all(|it| others.applied(&new.run, it)) => {
                    return Ok(new);
                }
                Some(Err(errors)) => errors.iter().for_each(|it| self.reporter.warn(it)),
                _ => {}
            }
            let is_touched = |index: &usize| {
                others.had(&chunks[*index]) || others.may_have_changed(self.targets.get(index))
            };
            self.hold((0..chunks.len()).filter(is_touched).collect())?;
        }
    }

    /// Applies the states if this is the start, and finds out what they look at.
    fn begin(&mut self, is_first: bool) -> Result<()> {
        let lock = self.lock()?;
        if is_first && !self.is_dry() && self.history.paused_for().is_none() {
            let records = self.pass(self.kept.order.clone(), Some(Purpose::Apply))?;
            records
                .iter()
                .filter(|it| differs(it))
                .for_each(|it| self.reporter.tell("applied", it));
        }
        self.catch_up()?;
        drop(lock);
        self.hold((0..self.kept.graph.chunks.len()).filter(|_| !is_first).collect())?;
        let count = self.kept.order.iter().filter(|it| **it < self.kept.graph.chunks.len()).count();
        self.reporter.say(&format!("Watching {count} state{}", if count == 1 { "" } else { "s" }));
        salar_host::release_memory();
        Ok(())
    }

    /// Checks some nodes, which needs no lock, and has those that differ repaired or reported.
    fn check(&mut self, order: Vec<usize>) -> Result<()> {
        let (records, now) = (self.pass(order, None)?, Instant::now());
        let differing: BTreeSet<_> =
            records.iter().filter(|it| differs(it)).filter_map(|it| it.chunk).collect();
        for (chunk, record) in records.iter().filter_map(|it| Some((it.chunk?, it))) {
            if !differing.contains(&chunk) {
                self.held.remove(&chunk);
                if self.wrong.remove(&chunk) && self.is_dry() {
                    self.reporter.say(&format!("`{}` is right again", record.id));
                }
            } else if !self.is_dry() {
                self.due.entry(chunk).or_insert(now);
            } else if differs(record) && self.wrong.insert(chunk) {
                self.reporter.tell("found", record);
            }
        }
        Ok(())
    }

    /// Repairs some chunks, and returns false if another run has come first.
    fn repair(&mut self, chunks: &BTreeSet<usize>) -> Result<bool> {
        let _lock = self.lock()?;
        if self.history.last_run()? != self.last_run {
            return Ok(false);
        }
        let order =
            focus::order(&self.kept.graph, &self.kept.order, chunks, &self.wrong, &self.held);
        for record in self.pass(order, Some(Purpose::Repair))? {
            let Some(chunk) = record.chunk else { continue };
            let was_wrong =
                if record.failed() { !self.wrong.insert(chunk) } else { self.wrong.remove(&chunk) };
            if !differs(&record) {
                continue;
            }
            // A state that goes on failing is no news.
            if !(record.failed() && was_wrong && record.changes.is_empty()) {
                self.reporter.tell("repaired", &record);
            }
            if chunks.contains(&chunk)
                && record.ran()
                && let Some(pause) = self.limiters.entry(chunk).or_default().count(Instant::now())
            {
                self.reporter.tell_of_fight(&record, pause);
            }
        }
        Ok(true)
    }

    /// Takes the chunks whose time has come.
    fn take_due(&mut self, now: Instant) -> BTreeSet<usize> {
        self.due.retain(|chunk, _| !self.held.contains(chunk));
        for (chunk, limiter) in &self.limiters {
            self.due.entry(*chunk).and_modify(|time| *time = limiter.delay(*time));
        }
        self.due.extract_if(.., |_, time| *time <= now).map(|(chunk, _)| chunk).collect()
    }

    /// Answers drift until the job is stopped, or another run has come.
    fn go_on(&mut self) -> Result<()> {
        let (mut next_check, mut is_paused) = (Instant::now() + self.options.interval, false);
        loop {
            let next = self.due.values().copied().fold(next_check, Instant::min);
            let wait = if is_paused {
                LONGEST_WAIT
            } else {
                next.saturating_duration_since(Instant::now()).min(LONGEST_WAIT)
            };
            self.interests.wait(wait, &mut self.due);
            self.outer.cancel().check()?;
            let pause = self.history.paused_for();
            match (std::mem::replace(&mut is_paused, pause.is_some()), pause) {
                (false, Some(time)) => {
                    self.reporter.say(&format!("Paused for {} s", time.as_secs_f64().ceil()))
                }
                (true, None) => self.reporter.say("The pause is over"),
                _ => {}
            }
            if is_paused {
                continue;
            }
            let now = Instant::now();
            let due = self.take_due(now);
            let is_current = match () {
                () if due.is_empty() => {
                    self.history.last_run()? == self.last_run || self.lock().is_err()
                }
                () if self.is_dry() => self
                    .check(focus::order(
                        &self.kept.graph,
                        &self.kept.order,
                        &due,
                        &self.wrong,
                        &self.held,
                    ))
                    .map(|()| true)?,
                () => self.repair(&due)?,
            };
            if !is_current {
                return Ok(());
            }
            if next_check <= now {
                self.check(self.kept.order.clone())?;
                salar_host::release_memory();
                next_check = Instant::now() + self.options.interval;
            }
        }
    }
}
