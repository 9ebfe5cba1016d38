//! One state from start to end: guards, the state itself, `check_cmd`, retries and the answer to
//! `watch`.

use std::borrow::Cow;
use std::io::ErrorKind::{QuotaExceeded, StorageFull};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use salar_compile::{Chunk, Hindrance};
use salar_data::{Error, ErrorKind, Result, Str, Value, error};

use super::keywords::{admit, arguments, filled_arguments, forbidden, host_for};
use super::quiet::Quiet;
use super::record::Course;
use super::retry::Retry;
use super::{Execution, Record, Start, dry_run, guards, slots};
use crate::history::{Destination, Recorder};
use crate::source::{AnyState, Depth, Effect, Invocation, Unreadable};
use crate::{Outcome, Scope, Step, Verdict};

/// A task takes one state through its guards, its attempts and its answer to `watch`.
pub(super) struct Task<'a> {
    pub run: &'a Execution<'a>,
    pub scope: Cow<'a, Scope>,
    pub index: usize,
    /// A dry run for a `prereq`, which is not reported.
    pub trial: bool,
    /// The watched chunks that changed, if there is a change to answer.
    pub triggers: Option<Vec<usize>>,
    /// The reason why the state answers a change of an earlier run, if it does.
    pub owed: Option<String>,
    /// A parallel state has its number from the start, and its guards were asked then.
    pub started_as: Option<usize>,
    /// The journal of the state, if its work goes into the history.
    pub recorder: Option<Arc<Recorder>>,
}

impl<'a> Task<'a> {
    pub(super) fn new(run: &'a Execution<'a>, index: usize) -> Self {
        let recorder = match run.scope.destination() {
            Destination::Run(recording) if !run.dry => {
                Some(Recorder::of_state(recording, &run.graph.chunks[index]))
            }
            _ => None,
        };
        Self { recorder, ..Self::unrecorded(run, index) }
    }

    /// Makes a task that cannot change anything, and so needs no place in the history.
    pub(super) fn unrecorded(run: &'a Execution<'a>, index: usize) -> Self {
        let scope = Cow::Borrowed(run.scope);
        Self {
            run,
            scope,
            index,
            trial: false,
            triggers: None,
            owed: None,
            started_as: None,
            recorder: None,
        }
    }

    fn chunk(&self) -> &'a Chunk {
        &self.run.graph.chunks[self.index]
    }

    /// Runs the state. If a `watch` was triggered and the state neither changed, failed nor was
    /// stopped by a guard, its reaction runs too, except in a trial.
    pub(super) fn perform(&self) -> Record {
        let record = self.attempt_with_retries(false);
        let quiet = !record.changed() && !record.failed() && record.course != Course::Guarded;
        let answers = self.triggers.is_some() && quiet && !self.trial;
        self.conclude(if answers { self.attempt_with_retries(true) } else { record }, answers)
    }

    /// Checks the state ahead of its turn. If it has work to do, the attempt is abandoned.
    pub(super) fn check_ahead(&self) -> Record {
        let clock = Instant::now();
        let mut record = self.attempt(false, true);
        record.duration = clock.elapsed();
        record
    }

    /// Gives a result that was found before the state's turn its place in the run.
    pub(super) fn adopt(&self, mut record: Record) -> Record {
        record.number = self.run.next_number();
        record.started = Start::At(SystemTime::now());
        self.conclude(record, false)
    }

    /// Runs the state's reaction to `listen`.
    pub(super) fn react(&self) -> Record {
        self.conclude(self.attempt_with_retries(true), true)
    }

    /// Tells whether the state would get past its guards.
    pub(super) fn is_clear(&self) -> bool {
        let ask = |step: &Step| Ok(self.stopped_by_guards(&*admit(step)?, step).is_none());
        self.with_step(ask).0.unwrap_or(false)
    }

    fn conclude(&self, mut record: Record, is_reaction: bool) -> Record {
        let chunk = self.chunk();
        record.was_cut_off = self.scope.cancel().is_cancelled();
        self.scope.hide_logins_in(&record);
        self.run.pass.note_result(self.index, &record);
        if chunk.asks_for("no_log") {
            record.mask(chunk);
        }
        if let Some(recorder) = self.recorder.as_ref().filter(|_| !self.trial) {
            let is_answer = self.triggers.is_some() || self.run.graph.is_conditional(self.index);
            recorder.finish(&mut record, is_reaction || is_answer);
        }
        record.explain(self.owed.as_deref());
        record.warnings.extend(self.scope.take_withheld());
        if !self.trial {
            let scope = self.run.scope;
            if chunk.asks_for("reload_grains") {
                scope.refresh_grains();
            }
            if chunk.asks_for("reload_pillar") {
                scope.refresh_pillar();
            }
            if chunk.asks_for("reload_modules") || chunk.asks_for("force_reload_modules") {
                scope.host().forget_accounts();
            }
        }
        record
    }

    fn depth(&self) -> Depth {
        if self.trial || self.run.dry { Depth::Check } else { Depth::Apply }
    }

    /// Attempts the state as often as `retry` says.
    fn attempt_with_retries(&self, react: bool) -> Record {
        let (started, clock) = (Start::At(SystemTime::now()), Instant::now());
        let retry = Retry::parse(self.chunk().option("retry"))
            .ok()
            .flatten()
            .filter(|_| self.depth() == Depth::Apply);
        let mut history = String::new();
        let mut attempt = 1;
        let mut record = loop {
            // Guards that were just passed are not asked again.
            let mut record = self.attempt(
                react,
                attempt > 1 || (self.started_as.is_none() && !(react && self.triggers.is_some())),
            );
            if !self.trial {
                record.number = self.started_as.unwrap_or_else(|| self.run.next_number());
            }
            match retry.as_ref().filter(|_| !record.is_refusal()) {
                Some(retry) if attempt < retry.attempts && record.result != retry.until.into() => {
                    if self.scope.cancel().sleep(retry.pause()).is_err() {
                        break record;
                    }
                    history += &format!(
                        "Attempt {attempt} gave {}: {}\n",
                        Value::from(record.result),
                        record.comment
                    );

                    attempt += 1;
                }
                _ => break record,
            }
        };
        record.comment.insert_str(0, &history);
        Record { started, duration: clock.elapsed(), parallel: self.started_as.is_some(), ..record }
    }

    /// Attempts the state, and does so again if the history was in its way on a full disk.
    fn attempt(&self, react: bool, guarded: bool) -> Record {
        let record = self.attempt_once(react, guarded);
        let cause = record.error.as_ref().and_then(Error::cause::<std::io::Error>);
        let is_full = cause.is_some_and(|it| matches!(it.kind(), StorageFull | QuotaExceeded));
        if is_full && self.recorder.as_ref().is_some_and(|it| it.make_room()) {
            return self.attempt_once(react, false);
        }
        record
    }

    fn attempt_once(&self, react: bool, guarded: bool) -> Record {
        let (result, warnings) = self.with_step(|step| {
            let attempt = AssertUnwindSafe(|| self.guard_and_invoke(step, react, guarded));
            catch_unwind(attempt).unwrap_or_else(|_| {
                Err(error!("salar has a fault of its own here; please report it")
                    .with_kind(ErrorKind::Internal))
            })
        });
        Record { warnings, ..result.unwrap_or_else(|error| Record::failure(self.chunk(), error)) }
    }

    /// Calls `work` with the state's [`Step`].
    pub(super) fn with_step<T>(
        &self,
        work: impl FnOnce(&Step) -> Result<T>,
    ) -> (Result<T>, Vec<Error>) {
        let (chunk, Execution { graph, memory, ledger, aggregation, file_locks, .. }) =
            (self.chunk(), self.run);
        let _quiet = chunk.asks_for("no_log").then(Quiet::begin);
        let recorder = match self.scope.destination() {
            Destination::Step(recorder) => Some(recorder),
            _ => self.recorder.as_ref(),
        };
        let recorded = recorder.map(|it| self.scope.host().with_journal(it.clone()));
        let host = match host_for(recorded.as_ref().unwrap_or(self.scope.host()), chunk) {
            Ok(host) => host,
            Err(error) => return (Err(error), Vec::new()),
        };
        let step = Step {
            scope: &self.scope,
            host: &host,
            chunk,
            saltenv: saltenv_of(&self.scope, chunk),
            graph,
            index: self.index,
            triggers: self.triggers.as_deref(),
            memory,
            ledger,
            aggregation,
            file_locks: file_locks.as_ref(),
            warnings: Default::default(),
            pass: self.run.pass,
            recorder: self.recorder.as_deref(),
        };
        (self.run.pass.watch(self.index, || work(&step)), step.warnings.into_inner())
    }

    fn guard_and_invoke(&self, step: &Step, react: bool, guarded: bool) -> Result<Record> {
        let chunk = step.chunk;
        let entry = match admit(step) {
            Ok(entry) => entry,
            Err(error) if error.prerequisite().is_some() => return Ok(self.fail_or_defer(error)),
            Err(error) => return Ok(Record::rejection(chunk, error)),
        };
        let entry = &*entry;
        if react && !step.modules().reacts(&chunk.state) {
            return Ok(Record::rejection(
                chunk,
                error!("`{}` states cannot answer `listen`", chunk.state),
            ));
        }
        if let Some(outcome) = forbidden(step)? {
            return Ok(Record::new(chunk, outcome, Course::Guarded));
        }
        let stopped = if guarded { self.stopped_by_guards(entry, step) } else { None };
        let mut record = match (stopped, chunk.hindrance()) {
            (Some(record), _) if record.course != Course::Guarded => return Ok(record),
            (Some(record), _) => record,
            (None, Some(Hindrance::Misread(error))) => Record::refusal(chunk, error.clone()),
            (None, Some(Hindrance::NoNames)) => {
                Record::new(chunk, Outcome::success("Not run: `names` is empty"), Course::Guarded)
            }
            (None, None) => self.invoke(entry, step, react)?,
        };
        if record.course != Course::Uncertain
            && !record.is_refusal()
            && !entry.keeps("check_cmd")
            && let Some(passed) = guards::check_cmd(step)?
        {
            let verdict = if passed { "`check_cmd` succeeded" } else { "`check_cmd` failed" };
            (record.result, record.error) = (passed.into(), None);
            record.comment = format!("{}\n{verdict}", record.comment).trim_start().into();
        }
        Ok(record)
    }

    /// Returns the result of a state that does not get past its guards.
    fn stopped_by_guards(&self, entry: &dyn AnyState, step: &Step) -> Option<Record> {
        let chunk = step.chunk;
        if !guards::has_any(chunk) {
            return None;
        }
        // A misspelt `runas` or `cwd` would mislead the guards as it would the state.
        let warnings = step.warnings.lock().len();
        if let Ok((args, keywords)) = arguments(chunk) {
            let (depth, strict) = (Depth::Read, entry.is_strict());
            let invocation = Invocation { step, args, keywords, depth, react: false, strict };
            if let Err(Unreadable::Unknown(error)) = entry.invoke(invocation) {
                return Some(Record::refusal(chunk, error));
            }
        }
        // The state gives the same warnings again if it runs.
        step.warnings.lock().truncate(warnings);
        match guards::objection(step) {
            Ok(None) => None,
            Ok(Some(reason)) => {
                let outcome = Outcome::success(format!("Not run: {reason}"));
                Some(Record::new(chunk, outcome, Course::Guarded))
            }
            Err(error) => Some(self.fail_or_defer(error)),
        }
    }

    fn invoke(&self, entry: &dyn AnyState, step: &Step, react: bool) -> Result<Record> {
        let (args, keywords) = match filled_arguments(step) {
            Ok(filled) => filled,
            Err(error) => return Ok(self.fail_or_defer(error)),
        };
        let mut name = args.get("name").filter(|_| slots::contains(&step.chunk.name)).cloned();
        let (depth, strict) = (self.depth(), entry.is_strict());
        let mut record =
            match entry.invoke(Invocation { step, args, keywords, depth, react, strict }) {
                Ok(Ok(invoked)) if let Some(error) = self.unmet(&invoked.effects) => {
                    self.fail_or_defer(error)
                }
                Ok(Ok(invoked)) => {
                    name = invoked.outcome.name.clone().or(name);
                    let waits = invoked.effects.iter().any(|it| it.need().is_some());
                    let is_unknown = waits
                        && invoked.outcome.result == Verdict::Pending
                        && invoked.outcome.changes.is_empty()
                        && invoked.outcome.synopsis.is_some();
                    if !self.trial && !invoked.effects.is_empty() {
                        self.run.dry_run.lock().note(invoked.effects);
                    }
                    Record::new(
                        step.chunk,
                        invoked.outcome,
                        if is_unknown { Course::Uncertain } else { Course::Ran },
                    )
                }
                Ok(Err(error)) => self.fail_or_defer(error),
                Err(Unreadable::Missing(error)) => Record::rejection(step.chunk, error),
                Err(Unreadable::Unknown(error)) => Record::refusal(step.chunk, error),
                Err(Unreadable::Wrong(error)) => return Err(error),
            };
        record.name = name.unwrap_or(record.name);
        record.bridged = entry.bridged_package();
        Ok(record)
    }

    /// Returns the first thing that a plan needs and that no earlier plan would supply.
    fn unmet(&self, effects: &[Effect]) -> Option<Error> {
        let is_foreseen = |thing| self.run.dry_run.lock().would_provide(thing).is_some();
        let mut needs = effects.iter().filter_map(Effect::need);
        needs.find(|error| !error.prerequisite().is_some_and(is_foreseen)).cloned()
    }

    /// Records a failure, unless this is a dry run and an earlier state may supply what is missing.
    fn fail_or_defer(&self, error: Error) -> Record {
        let missing = error.prerequisite().filter(|_| self.run.dry);
        let mut dry_run = self.run.dry_run.lock();
        let Some((thing, reason)) =
            missing.and_then(|thing| Some((thing, dry_run.would_provide(thing)?)))
        else {
            return Record::failure(self.chunk(), error);
        };
        // What this state would make is unknown in turn.
        dry_run.note(vec![Effect::Fills(self.chunk().name.to_string().into())]);
        let comment = format!("Depends on the {thing}, which {reason}");
        let synopsis = dry_run::as_declared(self.scope.host(), self.chunk());
        Record::new(self.chunk(), Outcome::pending(comment).synopsis(synopsis), Course::Uncertain)
    }
}

/// Returns the environment that the `salt://` paths of a state belong to.
pub(super) fn saltenv_of(scope: &Scope, chunk: &Chunk) -> Str {
    let own = chunk.low.get("saltenv").filter(Value::is_truthy);
    match own.filter(|_| !scope.settings().top.lock_saltenv) {
        Some(name) => name.to_str(),
        None => chunk.saltenv.clone(),
    }
}
