//! Goes through the nodes in order, sets parallel ones aside on threads, and then tells the
//! listeners.

use std::borrow::Cow;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use salar_data::{Context, Result, limits};

use super::check_ahead::Checked;
use super::lanes::Lanes;
use super::needs::Needs;
use super::owed::Moment;
use super::record::Course;
use super::requisites::{self, Decision};
use super::task::Task;
use super::{Execution, Record, broadcast, listeners};
use crate::{Outcome, Verdict};

/// The progress of one node of the graph.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Idle,
    /// The node waits for a parallel state without holding up the rest of the run.
    Deferred,
    Running,
    Done,
}

/// A parallel state's node and result.
type Return = (usize, Record);

/// The schedule starts the nodes of a run in order, and keeps their records.
struct Schedule<'scope, 'run> {
    run: &'run Execution<'run>,
    threads: &'scope thread::Scope<'scope, 'run>,
    stages: Vec<Stage>,
    records: Vec<Option<Record>>,
    /// The trial node of each chunk that has had one.
    trials: foldhash::HashMap<usize, usize>,
    needs: Needs<'run>,
    checked: Checked,
    lanes: Lanes,
    deferred: Vec<usize>,
    running: usize,
    most_running: usize,
    returns: (Sender<Return>, Receiver<Return>),
    has_failure: bool,
    /// A `failhard` state failed.
    halted: bool,
}

pub(super) fn run<'run>(run: &'run Execution<'run>) -> Vec<Record> {
    let count = run.graph.nodes.len();
    let limit = run.scope.settings().run.state_max_parallel;
    let lanes = Lanes::new(run);
    let is_in_turn = run.file_locks.is_some() || !lanes.is_empty() || run.pass.looks.is_some();
    let (mut records, needs) = thread::scope(|threads| {
        let mut schedule = Schedule {
            run,
            threads,
            stages: vec![Stage::Idle; count],
            records: std::iter::repeat_with(|| None).take(count).collect(),
            trials: Default::default(),
            needs: Needs::new(run.graph),
            checked: Checked::new(run, is_in_turn),
            lanes,
            deferred: Vec::new(),
            running: 0,
            most_running: if limit == 0 { usize::MAX } else { limit },
            returns: channel(),
            has_failure: false,
            halted: false,
        };
        for (place, node) in run.graph.order.iter().enumerate() {
            schedule.catch_up();
            // A state in no lane may depend on anything before it, by order alone.
            while !schedule.lanes.holds(*node) && schedule.running > 0 && schedule.lanes.busy > 0 {
                schedule.await_one();
                schedule.catch_up();
            }
            schedule.lanes.enter(*node);
            let checked = schedule.check_ahead(&run.graph.order[place..]);
            schedule.offer(*node, checked);
        }
        schedule.catch_up();
        while schedule.running > 0 {
            schedule.await_one();
            schedule.catch_up();
        }
        (schedule.records, schedule.needs)
    });
    let answers = listeners::tell(run, &needs, &records);
    records.truncate(run.graph.chunks.len());
    #[expect(clippy::filter_map_identity, reason = "unlike `flatten`, this uses the memory again")]
    let mut records: Vec<_> = records.into_iter().filter_map(|record| record).collect();
    records.extend(answers);
    records
}

impl Schedule<'_, '_> {
    /// Takes in the parallel states that have ended, and goes on with those that waited for them.
    fn catch_up(&mut self) {
        while self.running > 0
            && let Ok((node, record)) = self.returns.1.try_recv()
        {
            self.finish(node, record);
        }
        // One that goes on may outwait what another, offered before it, was waiting for.
        let mut waiting = usize::MAX;
        while self.deferred.len() < waiting {
            waiting = self.deferred.len();
            std::mem::take(&mut self.deferred).into_iter().for_each(|node| self.offer(node, None));
        }
    }

    fn await_one(&mut self) {
        // The schedule holds a sender itself, so the channel stays open.
        if let Ok((node, record)) = self.returns.1.recv() {
            self.finish(node, record);
        }
    }

    /// Returns the result of the first of the `upcoming` nodes, if it was found ahead of its turn.
    fn check_ahead(&mut self, upcoming: &[usize]) -> Option<Record> {
        let Self { run, checked, needs, records, has_failure, halted, .. } = self;
        let is_blocked = |node| {
            *halted
                || (*has_failure
                    && !requisites::failures(&needs.of(node, records, &[]), records).is_empty())
        };
        checked.take(run, upcoming, is_blocked)
    }

    /// Tells whether a node needs one that is at this stage.
    fn waits_for(&self, node: usize, stage: Stage) -> bool {
        self.needs.waits_for(node, &self.records, |other| self.stages[other] == stage)
    }

    /// Runs a node, starts it on a thread, defers it or passes over it. `checked` is its result if
    /// that was found ahead.
    fn offer(&mut self, number: usize, checked: Option<Record>) {
        let run = self.run;
        let node = &run.graph.nodes[number];
        let chunk = &run.graph.chunks[node.chunk];
        let parallel = (chunk.asks_for("parallel") && !node.trial) || self.lanes.holds(number);

        if self.stages[number] == Stage::Done {
            return self.lanes.leave(number);
        }
        // A `prereq` trial may have settled the one just ahead before its turn.
        let ahead = |node: &usize| self.lanes.ahead_of(*node);
        let queued =
            std::iter::successors(ahead(&number), ahead).any(|it| self.stages[it] != Stage::Done);
        if queued
            || self.waits_for(number, Stage::Deferred)
            || (parallel
                && (self.waits_for(number, Stage::Running)
                    || self.running >= self.most_running.min(self.lanes.width(number))))
        {
            self.stages[number] = Stage::Deferred;
            return self.deferred.push(number);
        }
        while self.waits_for(number, Stage::Running) {
            self.await_one();
        }
        if self.halted || run.scope.cancel().is_cancelled() {
            return;
        }
        let owed = run.ledger.inherited((node.chunk, Moment::Turn), &self.records);
        let needed = self.needs.of(number, &self.records, &owed);
        let triggers = match requisites::judge(&needed, &self.records, &owed) {
            Decision::Run(triggers) => triggers,
            Decision::Skip(why) => {
                return self.pass_over(number, Outcome::success(why), Course::Skipped);
            }
            Decision::Block(failed) => {
                // Salt reports what the trial foresaw for a state whose `prereq` then failed.
                let foreseen = self
                    .trials
                    .get(&number)
                    .and_then(|trial| Some(self.records[*trial].as_ref()?.result));
                let comment = format!("Not run: a requisite failed: {}", failed.join(", "));
                let comment = self.trial_failure(number).unwrap_or(comment);
                return self.pass_over(
                    number,
                    Outcome::new(foreseen.unwrap_or(Verdict::Failure), comment),
                    Course::Blocked,
                );
            }
        };
        let has_reason = triggers.is_some() || needed.iter().any(|need| !need.requisite.requires());
        if run.pass.is_watching && !has_reason && super::always_runs(chunk) {
            let outcome =
                Outcome::success("Not run: it has no guard, and no requisite has set it off");
            return self.pass_over(number, outcome, Course::Skipped);
        }
        let owed = run.ledger.reason(&owed, &self.records);
        if let Some(record) = checked.filter(|_| triggers.is_none() && owed.is_none()) {
            broadcast::started(run, chunk);
            let task = Task { trial: node.trial, ..Task::unrecorded(run, node.chunk) };
            return self.finish(number, task.adopt(record));
        }
        let task = Task { trial: node.trial, triggers, owed, ..Task::new(run, node.chunk) };
        self.checked.forget();
        if node.trial {
            self.trials.insert(node.chunk, number);
            (self.records[number], self.stages[number]) = (Some(task.perform()), Stage::Done);
            return;
        }
        broadcast::started(run, chunk);
        if !parallel || !task.is_clear() {
            self.finish(number, task.perform());
            return self.finish_companions();
        }
        if let Err(error) = self.start(number, task) {
            self.finish(
                number,
                Record { number: run.next_number(), ..Record::failure(chunk, error) },
            );
        }
    }

    /// Reports the states whose work the last one has done with its own.
    fn finish_companions(&mut self) {
        for (node, outcome) in self.run.aggregation.take_settled() {
            let chunk = &self.run.graph.chunks[node];
            broadcast::started(self.run, chunk);
            self.finish(
                node,
                Task::new(self.run, node).adopt(Record::new(chunk, outcome, Course::Ran)),
            );
        }
    }

    fn trial_failure(&self, chunk: usize) -> Option<String> {
        let trial = self.records[*self.trials.get(&chunk)?].as_ref()?;
        trial.failed().then(|| trial.comment.clone())
    }

    fn start(&mut self, node: usize, Task { triggers, owed, .. }: Task) -> Result<()> {
        let (run, returns) = (self.run, self.returns.0.clone());
        let scope = Cow::Owned(run.scope.isolated()?);
        let task = Task {
            scope,
            triggers,
            owed,
            started_as: Some(run.next_number()),
            ..Task::new(run, node)
        };
        let thread = thread::Builder::new().stack_size(limits::STACK);
        thread
            .spawn_scoped(self.threads, move || returns.send((node, task.perform())).is_ok())
            .context(|| "cannot start a thread")?;
        self.stages[node] = Stage::Running;
        self.running += 1;
        Ok(())
    }

    /// Settles a node without running it. A trial that is not to run settles the state itself too.
    fn pass_over(&mut self, node: usize, outcome: Outcome, course: Course) {
        let chunk = self.run.graph.nodes[node].chunk;
        let declared = &self.run.graph.chunks[chunk];
        let mut record =
            Record { number: self.run.next_number(), ..Record::new(declared, outcome, course) };
        if declared.asks_for("no_log") {
            record.hide_name(declared);
        }
        if node != chunk {
            (self.records[node], self.stages[node]) = (Some(record.clone()), Stage::Done);
        }
        self.finish(chunk, record);
    }

    fn finish(&mut self, node: usize, mut record: Record) {
        record.chunk = Some(node);
        self.running -= usize::from(self.stages[node] == Stage::Running);
        self.lanes.leave(node);
        self.run.ledger.after_change(node, &record);
        self.run.ledger.settle((node, Moment::Turn), &record, &self.records);
        self.run.aggregation.end(node, record.failed());
        self.has_failure |= record.failed();
        self.halted |= self.run.halts(&self.run.graph.chunks[node], &record);
        broadcast::finished(self.run, &self.run.graph.chunks[node], &record);
        (self.records[node], self.stages[node]) = (Some(record), Stage::Done);
    }
}
