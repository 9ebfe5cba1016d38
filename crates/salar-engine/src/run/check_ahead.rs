//! Checks the next states side by side, and keeps the results of those that are already right.

use std::collections::VecDeque;

use super::record::Course;
use super::task::Task;
use super::{Execution, Record, Status};
use crate::source::Entry;
use crate::workers::Ahead;

/// The fewest states that are worth a thread.
const LEAST: usize = 32;

/// The results that were found ahead of their turn.
pub(super) struct Checked {
    /// There is none in a run that has states on threads of their own, or that notes what each looks at.
    ahead: Option<Ahead>,
    /// Each comes with its node, in the order of the run. A record is large, and is handed on several times.
    results: VecDeque<(usize, Box<Record>)>,
}

/// Returns a test of whether the check of a node only reads.
fn only_reads<'a>(run: &'a Execution) -> impl FnMut(usize) -> bool + 'a {
    let mut known = foldhash::HashMap::default();
    move |node| {
        let Some(chunk) = run.graph.chunks.get(node).filter(|chunk| !chunk.has_options) else {
            return false;
        };
        *known.entry((&chunk.state, &chunk.function)).or_insert_with(|| {
            let entry = run.scope.modules().built_in().find_state(&chunk.state, &chunk.function);
            entry.is_some_and(|entry| entry.checks_ahead)
        })
    }
}

impl Checked {
    pub(super) fn new(run: &Execution, is_in_turn: bool) -> Self {
        Self {
            ahead: (!is_in_turn).then(|| Ahead::new(run.scope, LEAST)),
            results: VecDeque::new(),
        }
    }

    /// Returns the result of the first of the `upcoming` nodes, if it is known to be already right.
    /// `is_blocked` tells whether a requisite of a node has failed.
    pub(super) fn take(
        &mut self,
        run: &Execution,
        upcoming: &[usize],
        is_blocked: impl Fn(usize) -> bool,
    ) -> Option<Record> {
        let next = *upcoming.first()?;
        if self.results.is_empty() && !run.graph.is_conditional(next) {
            let nodes = upcoming.iter().copied().filter(|node| !run.graph.is_conditional(*node));
            let mut only_reads = only_reads(run);
            let nodes = nodes.take_while(|node| only_reads(*node) && !is_blocked(*node));
            let check = |node: &usize| {
                let chunk = &run.graph.chunks[*node];
                let entry = run.scope.modules().state(&chunk.state, &chunk.function).ok()?;
                if !matches!(entry, Entry::Static(_)) || run.scope.cancel().is_cancelled() {
                    return None;
                }
                let record = Task::unrecorded(run, *node).check_ahead();
                (record.status() == Status::Unchanged && record.course == Course::Ran)
                    .then(|| Box::new(record))
            };
            self.results = self.ahead.as_mut()?.work(nodes, check).into();
        }
        self.results.pop_front_if(|(node, _)| *node == next).map(|(_, record)| *record)
    }

    /// Forgets the results, because a state is about to run that may change what they rest on.
    pub(super) fn forget(&mut self) {
        self.results.clear();
    }
}
