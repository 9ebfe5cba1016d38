//! Resolves requisites into edges.

use foldhash::{HashMap, HashSet};
use salar_data::{Value, glob};

use super::reverse::{self, Given};
use super::{Linker, Need, Node, Nodes, Reference, Selector};
use crate::{Chunk, Problems, Requisite};

/// The nodes of a graph, while their requisites are being linked.
struct Edges<'a> {
    chunks: &'a [Chunk],
    nodes: Vec<Node>,
    /// The trial node of each chunk that a `prereq` names.
    trials: HashMap<usize, usize>,
}

impl Linker<'_> {
    /// Returns the nodes, and the references that wide `_in` requisites have given their chunks.
    pub(super) fn link(&mut self, problems: &mut Problems) -> (Vec<Node>, Vec<Given>) {
        let nodes = (0..self.chunks.len())
            .map(|chunk| Node { chunk, trial: false, needs: Vec::new() })
            .collect();
        let mut edges = Edges { chunks: self.chunks, nodes, trials: HashMap::default() };
        for (number, chunk) in self.chunks.iter().enumerate() {
            let declared = references(chunk, |key| self.rules.allow(key), problems);
            let may_watch = chunk.low.contains("watch") || chunk.low.contains("watch_any");
            let reacts = may_watch && (self.rules.reacts)(&chunk.state);
            if may_watch && !reacts {
                demote_watches(chunk);
            }
            for (requisite, reference) in declared {
                if self.is_full() {
                    break;
                }
                let found = self.find(&reference);
                let may_be_empty =
                    reference.selector == Selector::Sls && glob::has_wildcard(&reference.pattern);
                if found.is_none() && !may_be_empty {
                    let site = chunk.argument_site(requisite.name()).index(reference.index);
                    problems.error(site.blame(self.no_match(requisite.name(), &reference)));
                }
                match found {
                    Some(found) if requisite == Requisite::Prereq => {
                        let others = self.groups.members(&found);
                        others.iter().for_each(|other| edges.add_prereq(number, *other));
                        self.count(others.len());
                    }
                    Some(nodes) => {
                        edges.add(number, Need { requisite: demoted(requisite, reacts), nodes })
                    }
                    None => {}
                }
            }
        }
        let mut given = Vec::new();
        for ((requisite, targets), references) in std::mem::take(&mut self.wide) {
            let list = Reference::list(
                requisite.name(),
                &references.clone().into(),
                Default::default,
                problems,
            );
            let sources = list.iter().flat_map(|reference| self.find_each(reference)).collect();
            let sources = self.group(sources).filter(|_| self.rules.allow(requisite.name()));
            if self.is_full() {
                break;
            }
            let targets = self.groups.members(&targets);
            for &chunk in targets {
                let requisite = demoted(requisite, (self.rules.reacts)(&self.chunks[chunk].state));
                sources.into_iter().for_each(|nodes| edges.add(chunk, Need { requisite, nodes }));
                given.push(Given { chunk, requisite, references: references.clone() });
            }
            self.count(targets.len());
        }
        for node in edges.nodes.iter_mut().filter(|node| node.needs.len() > 1) {
            let mut seen = HashSet::default();
            node.needs.retain(|need| seen.insert(*need));
        }
        (edges.nodes, given)
    }
}

/// Returns what a requisite means for a module that does or does not answer `watch`.
fn demoted(requisite: Requisite, reacts: bool) -> Requisite {
    match requisite {
        Requisite::Watch if !reacts => Requisite::Require,
        Requisite::WatchAny if !reacts => Requisite::RequireAny,
        other => other,
    }
}

pub(super) fn references(
    chunk: &Chunk,
    allow: impl Fn(&str) -> bool,
    problems: &mut Problems,
) -> Vec<(Requisite, Reference)> {
    let low = chunk.low.entries();
    let mut all = Vec::new();
    for requisite in Requisite::ORDERING {
        let key = requisite.name();
        if let Some(value) = low.get(key).filter(|_| allow(key)) {
            let references = Reference::list(key, value, || chunk.argument_site(key), problems);
            all.extend(references.into_iter().map(|reference| (requisite, reference)));
        }
    }
    all
}

/// Makes the low data say `require` where the module cannot answer a `watch`.
fn demote_watches(chunk: &Chunk) {
    for (from, to) in
        [(Requisite::Watch, Requisite::Require), (Requisite::WatchAny, Requisite::RequireAny)]
    {
        if let Some(Value::List(watched)) = chunk.low.get(from.name()) {
            chunk.low.remove(from.name());
            reverse::append(&chunk.low, to, watched.to_vec());
        }
    }
}

impl Edges<'_> {
    fn add_prereq(&mut self, chunk: usize, other: usize) {
        let trial = self.trial(other);
        self.chunks[chunk].low.insert("__prerequiring__", true);
        self.nodes[other]
            .needs
            .push(Need { requisite: Requisite::Require, nodes: Nodes::One(chunk) });
        self.add(chunk, Need { requisite: Requisite::Prereq, nodes: Nodes::One(trial) });
    }

    fn add(&mut self, chunk: usize, need: Need) {
        self.nodes[chunk].needs.push(need);
        if let Some(trial) = self.trials.get(&chunk) {
            self.nodes[*trial].needs.push(need);
        }
    }

    /// Returns the trial node of a chunk. A trial waits for what its chunk waits for, except the
    /// states that are asking about it.
    fn trial(&mut self, chunk: usize) -> usize {
        *self.trials.entry(chunk).or_insert_with(|| {
            self.chunks[chunk].low.insert("__prereq__", true);
            let needs =
                self.nodes[chunk].needs.iter().filter(|need| need.requisite != Requisite::Prereq);
            self.nodes.push(Node { chunk, trial: true, needs: needs.copied().collect() });
            self.nodes.len() - 1
        })
    }
}
