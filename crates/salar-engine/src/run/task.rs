//! One state from start to end: guards, the state itself, `check_cmd`, retries and the answer to `watch`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Instant, SystemTime};

use salar_compile::Chunk;
use salar_data::{Error, Result, Value, error};
use salar_host::HostMut;

use super::admission::{admit, arguments, forbidden, host_for};
use super::quiet::Quiet;
use super::record::Course;
use super::retry::Retry;
use super::{Record, Run, guards, slots};
use crate::invoke::{Depth, Invocation, Unreadable};
use crate::outcome::Effect;
use crate::{Call, Caller, Outcome, Session, StateEntry, Step};

pub(super) struct Task<'a> {
    pub run: &'a Run<'a>,
    pub session: Session,
    pub index: usize,
    /// A dry run for a `prereq`, which is not reported.
    pub trial: bool,
    /// The watched chunks that changed, if there is a change to answer.
    pub triggers: Option<Vec<usize>>,
    /// A parallel state has its number from the start, and its guards were asked then.
    pub started_as: Option<usize>,
}

impl<'a> Task<'a> {
    pub(super) fn new(run: &'a Run<'a>, index: usize) -> Self {
        Self {
            run,
            session: run.session.clone(),
            index,
            trial: false,
            triggers: None,
            started_as: None,
        }
    }

    fn chunk(&self) -> &'a Chunk {
        &self.run.graph.chunks[self.index]
    }

    pub(super) fn perform(&self) -> Record {
        let record = self.persist(false);
        let quiet = !record.changed() && !record.failed() && record.course != Course::Guarded;
        self.conclude(if self.triggers.is_some() && quiet && !self.trial {
            self.persist(true)
        } else {
            record
        })
    }

    /// The answer to `listen`.
    pub(super) fn react(&self) -> Record {
        self.conclude(self.persist(true))
    }

    /// Whether the state would get past its guards.
    pub(super) fn is_clear(&self) -> bool {
        self.with_step(guards::objection).0.is_ok_and(|objection| objection.is_none())
    }

    fn conclude(&self, mut record: Record) -> Record {
        let chunk = self.chunk();
        if chunk.flag("no_log") {
            record.mask();
        }
        if !self.trial {
            let session = self.run.session;
            chunk.flag("reload_grains").then(|| session.refresh_grains());
            chunk.flag("reload_pillar").then(|| session.refresh_pillar());
            (chunk.flag("reload_modules") || chunk.flag("force_reload_modules"))
                .then(|| session.host().forget_accounts());
        }
        record
    }

    fn depth(&self) -> Depth {
        if self.trial || self.run.dry { Depth::Check } else { Depth::Apply }
    }

    /// Attempts the state as often as `retry` says.
    fn persist(&self, react: bool) -> Record {
        let (started, clock) = (SystemTime::now(), Instant::now());
        let retry = Retry::parse(self.chunk().low.get("retry"))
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
            match retry.as_ref().filter(|_| record.course != Course::Rejected) {
                Some(retry) if attempt < retry.attempts && record.result != Some(retry.until) => {
                    history += &format!(
                        "Attempt {attempt} gave {}: {}\n",
                        Value::from(record.result),
                        record.comment
                    );
                    std::thread::sleep(retry.pause());
                    attempt += 1;
                }
                _ => break record,
            }
        };
        record.comment.insert_str(0, &history);
        Record { started, duration: clock.elapsed(), parallel: self.started_as.is_some(), ..record }
    }

    fn attempt(&self, react: bool, guarded: bool) -> Record {
        let (result, warnings) = self.with_step(|step| {
            let attempt = AssertUnwindSafe(|| self.guard_and_invoke(step, react, guarded));
            catch_unwind(attempt).unwrap_or_else(|_| {
                Err(error!("salar has a fault of its own here; please report it"))
            })
        });
        Record { warnings, ..result.unwrap_or_else(|error| Record::failure(self.chunk(), error)) }
    }

    pub(super) fn with_step<T>(
        &self,
        work: impl FnOnce(&Step) -> Result<T>,
    ) -> (Result<T>, Vec<Error>) {
        let (chunk, Run { graph, memory, .. }) = (self.chunk(), self.run);
        let _quiet = chunk.flag("no_log").then(Quiet::begin);
        let host = match host_for(self.session.host(), chunk) {
            Ok(host) => host,
            Err(error) => return (Err(error), Vec::new()),
        };
        let saltenv = chunk
            .low
            .get("saltenv")
            .filter(|name| name.is_truthy() && !self.session.flag("lock_saltenv"));
        let step = Step {
            session: &self.session,
            host: &host,
            chunk,
            saltenv: saltenv.map_or_else(|| chunk.saltenv.clone(), |name| name.to_str()),
            graph,
            index: self.index,
            triggers: self.triggers.as_deref().unwrap_or_default(),
            memory,
            warnings: Default::default(),
        };
        (work(&step), step.warnings.into_inner())
    }

    fn guard_and_invoke(&self, step: &Step, react: bool, guarded: bool) -> Result<Record> {
        let chunk = step.chunk;
        let entry = match admit(step) {
            Ok(entry) => entry,
            Err(error) => return Ok(Record::rejection(chunk, error)),
        };
        if react && !self.session.reacts(&chunk.state) {
            return Ok(Record::rejection(
                chunk,
                error!("`{}` states cannot answer `listen`", chunk.state),
            ));
        }
        if let Some(outcome) = forbidden(step)? {
            return Ok(Record::new(chunk, outcome, Course::Guarded));
        }
        let mut record = match guarded.then(|| guards::objection(step)).transpose()?.flatten() {
            Some(reason) => {
                Record::new(chunk, Outcome::success(format!("Not run: {reason}")), Course::Guarded)
            }
            None => self.invoke(entry, step, react)?,
        };
        if !matches!(record.course, Course::Uncertain | Course::Rejected)
            && !entry.keeps.contains(&"check_cmd")
            && let Some(passed) = guards::check_cmd(step)?
        {
            let verdict = if passed { "`check_cmd` succeeded" } else { "`check_cmd` failed" };
            (record.result, record.error) = (Some(passed), None);
            record.comment = format!("{}\n{verdict}", record.comment).trim_start().into();
        }
        Ok(record)
    }

    fn invoke(&self, entry: &StateEntry, step: &Step, react: bool) -> Result<Record> {
        let (mut args, keywords) = arguments(step.chunk)?;
        let mut name = None;
        for (key, value) in args.named.iter_mut().filter(|(_, value)| slots::contains(value)) {
            let host = HostMut::new(step.host.clone());
            match slots::fill(value, &Call::new(step.session, &host, Caller::State)) {
                Ok(filled) => *value = filled,
                Err(error) => return Ok(self.stumble(step.blame(key, error))),
            }
            name = name.or((key == "name").then(|| value.clone()));
        }
        let mut record =
            match (entry.invoke)(Invocation { step, args, keywords, depth: self.depth(), react }) {
                Ok(Ok(invoked)) if let Some(error) = self.unmet(&invoked.effects) => {
                    self.stumble(error)
                }
                Ok(Ok(invoked)) => {
                    name = invoked.outcome.name.clone().or(name);
                    if !self.trial && !invoked.effects.is_empty() {
                        self.run.foresight.lock().note(invoked.effects);
                    }
                    Record::new(step.chunk, invoked.outcome, Course::Ran)
                }
                Ok(Err(error)) => self.stumble(error),
                Err(Unreadable::Missing(error)) => Record::rejection(step.chunk, error),
                Err(Unreadable::Wrong(error)) => return Err(error),
            };
        record.name = name.unwrap_or(record.name);
        Ok(record)
    }

    /// The first thing that a plan needs and that no earlier plan would supply.
    fn unmet(&self, effects: &[Effect]) -> Option<Error> {
        let is_foreseen = |thing| self.run.foresight.lock().excuse(thing).is_some();
        let mut needs = effects.iter().filter_map(Effect::need);
        needs.find(|error| !error.prerequisite().is_some_and(is_foreseen)).cloned()
    }

    /// A failure, unless this is a dry run and an earlier state may supply what is missing.
    fn stumble(&self, error: Error) -> Record {
        let missing = error.prerequisite().filter(|_| self.run.dry);
        let mut foresight = self.run.foresight.lock();
        let Some((thing, excuse)) =
            missing.and_then(|thing| Some((thing, foresight.excuse(thing)?)))
        else {
            return Record::failure(self.chunk(), error);
        };
        // What this state would make is unknown in turn.
        foresight.note(vec![Effect::Fills(self.chunk().name.to_string().into())]);
        let comment = format!("Depends on the {} `{}`, which {excuse}", thing.kind, thing.name);
        Record::new(self.chunk(), Outcome::pending(comment), Course::Uncertain)
    }
}
