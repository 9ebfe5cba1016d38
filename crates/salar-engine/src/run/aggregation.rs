//! `aggregate` and `state_aggregate`: one state does the work of later ones of its kind too, and
//! each still gets its own result.

use parking_lot::Mutex;
use salar_compile::{Chunk, Graph, Requisite, is_keyword};
use salar_data::{Map, Reader, Value, map};

use super::{arguments, slots};
use crate::{Outcome, Scope, State, Step};

/// The stage of a node, as aggregation sees it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Waiting,
    /// The node's work was tried with another's, and is not tried so again.
    Tried,
    Succeeded,
    Failed,
}

/// The progress of a run in which some state may be aggregated.
#[derive(Default)]
pub(crate) struct Aggregation {
    /// The stage of each node. In any other run this is empty.
    stages: Mutex<Vec<Stage>>,
    settled: Mutex<Vec<(usize, Outcome)>>,
}

/// Tells whether a state asks to be aggregated, by itself or through the setting.
fn asks(scope: &Scope, chunk: &Chunk) -> bool {
    let by_setting =
        || scope.settings().run.state_aggregate.as_ref().is_some_and(|it| it.has(&chunk.state));
    chunk.low.get("aggregate").map_or_else(by_setting, |own| own.is_truthy())
}

impl Aggregation {
    pub(super) fn new(scope: &Scope, graph: &Graph) -> Self {
        let is_used = graph.chunks.iter().any(|chunk| asks(scope, chunk));
        let count = if is_used { graph.nodes.len() } else { 0 };
        Self { stages: Mutex::new(vec![Stage::Waiting; count]), ..Self::default() }
    }

    /// Notes that a node has ended.
    pub(super) fn end(&self, node: usize, has_failed: bool) {
        if let Some(stage) = self.stages.lock().get_mut(node) {
            *stage = if has_failed { Stage::Failed } else { Stage::Succeeded };
        }
    }

    /// Returns the states whose work the last one has done, with their outcomes.
    pub(super) fn take_settled(&self) -> Vec<(usize, Outcome)> {
        std::mem::take(&mut self.settled.lock())
    }
}

/// A later state whose work can be done now, together with that of the state at hand.
pub struct Companion<S> {
    pub state: S,
    index: usize,
}

/// Returns a chunk's own arguments, but for those that are `varying`.
fn shared_arguments(chunk: &Chunk, varying: &[&str]) -> Value {
    let is_shared =
        |name: &str| name == "saltenv" || !(is_keyword(name) || varying.contains(&name));
    let entries = chunk.low.entries();
    entries.iter().filter(|(name, _)| is_shared(&name.to_str())).collect::<Map>().into()
}

impl Step<'_> {
    /// Returns the later states that may be aggregated with this one, if it asks for that. They call
    /// the same function with the same arguments, but for those that are `varying`. They have no
    /// guard, and no requisite but a `require` that is met. They end at the first other
    /// state that has yet to run, unless `may_pass` picks it and it cannot stop the run.
    pub fn companions<S: State>(
        &self,
        varying: &[&str],
        may_pass: fn(&Chunk) -> bool,
    ) -> Vec<Companion<S>> {
        let (graph, stages) = (self.graph, self.aggregation.stages.lock());
        // A tree's own state may call this one, and is then not the state that the graph has.
        let is_declared = std::ptr::eq(self.chunk, &graph.chunks[self.index]);
        if stages.is_empty() || !is_declared || self.chunk.has_options || !asks(self, self.chunk) {
            return Vec::new();
        }
        let own = shared_arguments(self.chunk, varying);
        let mut companions = Vec::new();
        let later = graph.order.iter().skip_while(|node| **node != self.index).skip(1);
        for &index in later.filter(|node| matches!(stages[**node], Stage::Waiting | Stage::Tried)) {
            let Some(chunk) = graph.chunks.get(index) else { break };
            if (&chunk.state, &chunk.function) != (&self.chunk.state, &self.chunk.function) {
                if may_pass(chunk) && !chunk.has_options && !self.settings().run.failhard {
                    continue;
                }
                break;
            }
            let is_met = |(requisite, node): (_, usize)| {
                requisite == Requisite::Require && stages[node] == Stage::Succeeded
            };
            let is_free = stages[index] == Stage::Waiting
                && !chunk.has_options
                && chunk.hindrance().is_none()
                && chunk.low.get("aggregate").is_none_or(|it| it.is_truthy())
                && !chunk.low.contains("__prereq__")
                && graph.needs_of(index).all(is_met);
            match read(chunk).filter(|_| is_free && shared_arguments(chunk, varying) == own) {
                Some(state) => companions.push(Companion { state, index }),
                None => break,
            }
        }
        companions
    }

    /// Returns what a tree's `mod_aggregate` gets, if this state asks for that: the states of its module whose
    /// work may be done now, and Salt's key and `result` of each state that has ended.
    pub fn aggregable(&self) -> Option<(Vec<Map>, Map)> {
        let (graph, stages) = (self.graph, self.aggregation.stages.lock());
        if stages.is_empty() || !asks(self, self.chunk) {
            return None;
        }
        let (mut chunks, running) = (Vec::new(), Map::new());
        for (index, chunk) in
            graph.order.iter().filter_map(|node| Some((*node, graph.chunks.get(*node)?)))
        {
            let is_met = |(requisite, node): (_, usize)| {
                requisite == Requisite::Require && stages[node] == Stage::Succeeded
            };
            let is_free = !chunk.has_options
                && chunk.hindrance().is_none()
                && graph.needs_of(index).all(is_met);
            if chunk.state == self.chunk.state && (is_free || index == self.index) {
                chunks.push(chunk.whole_low());
            }
            if matches!(stages[index], Stage::Succeeded | Stage::Failed) {
                running.insert(chunk.tag(), map! { "result" => stages[index] == Stage::Succeeded });
            }
        }
        Some((chunks, running))
    }

    /// Notes that a companion's work is about to be done, so that the reactions to it are not lost.
    pub fn before_change_of<S>(&self, companion: &Companion<S>) {
        self.aggregation.stages.lock()[companion.index] = Stage::Tried;
        self.ledger.before_change(companion.index, None);
    }

    /// Gives a companion its result, which is reported right after this state's own.
    pub fn settle<S>(&self, companion: &Companion<S>, outcome: Outcome) {
        self.aggregation.settled.lock().push((companion.index, outcome));
    }
}

/// Reads a state's arguments, unless they have a slot or anything to remark on in its own turn.
fn read<S: State>(chunk: &Chunk) -> Option<S> {
    let (args, keywords) = arguments(chunk).ok()?;
    if args.named.iter().any(|(_, value)| slots::contains(value)) {
        return None;
    }
    let mut reader = Reader::for_state(chunk, args, keywords);
    S::read(&mut reader).ok().filter(|_| reader.untaken().is_empty())
}
