//! Links chunks by their requisites, and puts them in order.

mod expand;
mod link;
mod listen;
mod order;
mod reference;
mod reverse;

use std::sync::OnceLock;

pub use listen::{Listener, Unheard};
use reference::Index;
pub(crate) use reference::{Reference, Selector};
use salar_data::{Error, Str, Value, error};

use crate::{Chunk, High, Problems, Requisite};

/// The chunks of a run, with their requisites and the order in which they run.
pub struct Graph {
    /// In the order of declaration.
    pub chunks: Vec<Chunk>,
    /// Each chunk has a node under its own number. The trial runs for `prereq` come after those.
    pub nodes: Vec<Node>,
    /// The nodes in the order that they run.
    pub order: Vec<usize>,
    pub listeners: Vec<Listener>,
    pub unheard: Vec<Unheard>,
    dependents: OnceLock<Vec<Vec<usize>>>,
}

/// A node is one run of a chunk, real or trial.
pub struct Node {
    pub chunk: usize,
    /// A dry run of the chunk, which tells a `prereq` whether to run.
    pub trial: bool,
    pub needs: Vec<Need>,
}

/// A node's dependency on another node, with the requisite that causes it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Need {
    pub requisite: Requisite,
    pub node: usize,
}

/// The settings that decide how a graph is built.
pub struct Rules<'a> {
    /// Whether a module answers `watch`. For the others it means `require`.
    pub reacts: &'a dyn Fn(&str) -> bool,
    /// The `disabled_requisites` setting.
    pub disabled: &'a [Str],
    /// Leave `extend`, `exclude`, `use` and the `_in` requisites unapplied, as `state.show_low_sls`
    /// does.
    pub as_declared: bool,
}

impl Rules<'_> {
    fn allow(&self, requisite: &str) -> bool {
        !self.disabled.iter().any(|disabled| disabled == requisite)
    }
}

/// The chunks of a run while they are being linked.
struct Linker<'a> {
    high: &'a High,
    chunks: &'a [Chunk],
    index: Index,
    rules: &'a Rules<'a>,
}

impl Linker<'_> {
    fn find(&self, reference: &Reference) -> Vec<usize> {
        self.index.find(self.chunks, reference)
    }

    fn no_match(&self, key: &str, reference: &Reference) -> Error {
        let error = error!("`{key}` names `{reference}`, and no state in this run matches");
        let excluded = self
            .high
            .declarations
            .get(&reference.pattern)
            .is_some_and(|declaration| declaration.excluded);
        match self.index.hint(self.chunks, reference) {
            _ if excluded => error.hint("that id is excluded"),
            Some(hint) => error.hint(hint),
            None if self.high.incomplete => error.hint("it may be in a file that did not load"),
            None => error.hint("include the SLS that declares it"),
        }
    }
}

impl High {
    /// Finds what is wrong with each declaration by itself.
    pub fn verify(&self, problems: &mut Problems) {
        for declaration in self.declarations.values() {
            for block in &declaration.blocks {
                let expanded = expand::expand(declaration, block, problems);
                for one in problems.take(expanded).iter().flatten().take(1) {
                    link::references(&one.chunk, |_| true, problems);
                }
            }
        }
    }
}

impl Graph {
    /// Builds the graph from high data. The graph may be run only if no error was added to
    /// `problems`.
    pub fn build(mut high: High, rules: &Rules, problems: &mut Problems) -> Self {
        if !rules.as_declared {
            high.apply_extensions(problems);
            high.apply_use(|key| rules.allow(key), problems);
            high.mark_excluded();
        }
        let (mut chunks, mut ranks, mut reversed) = (Vec::new(), Vec::new(), Vec::new());
        for declaration in high.declarations.values().filter(|declaration| !declaration.excluded) {
            for block in &declaration.blocks {
                let expanded = expand::expand(declaration, block, problems);
                let expanded = problems.take(expanded).unwrap_or_default();
                reverse::collect(block, &expanded, chunks.len(), &mut reversed);
                for one in expanded {
                    chunks.push(one.chunk);
                    ranks.push(one.rank);
                }
            }
        }
        let linker = Linker { high: &high, chunks: &chunks, index: Index::new(&chunks), rules };
        if !rules.as_declared {
            reversed.iter().for_each(|declared| linker.turn_around(declared, problems));
        }
        let nodes = linker.link(problems);
        let order = problems.take(order::sort(&chunks, &ranks, &nodes)).unwrap_or_default();
        let (listeners, unheard) = linker.listeners(&order, problems);
        Self { chunks, nodes, order, listeners, unheard, dependents: OnceLock::new() }
    }

    /// Returns the low data as `state.show_lowstate` prints it. The target of a `prereq` stands
    /// there twice.
    pub fn to_value(&self) -> Value {
        self.order.iter().map(|node| self.chunks[self.nodes[*node].chunk].low.clone()).collect()
    }

    /// Leaves only these chunks, and what they need, to be run.
    pub fn keep(&mut self, wanted: impl Fn(&Chunk) -> bool) {
        let mut kept = vec![false; self.nodes.len()];
        let mut sequence = Vec::new();
        // What a state needs runs in the order of its requisites, each with its own needs first.
        for start in self.order.iter().filter(|node| self.chunks.get(**node).is_some_and(&wanted)) {
            let mut path = vec![(*start, 0)];
            while let Some((node, next)) = path.pop() {
                match self.nodes[node].needs.get(next) {
                    _ if kept[node] => {}
                    Some(need) => path.extend([(node, next + 1), (need.node, 0)]),
                    None => {
                        kept[node] = true;
                        sequence.push(node);
                    }
                }
            }
        }
        self.order = sequence;
        self.listeners.clear();
        self.unheard.clear();
    }

    /// Returns the numbers of the chunks that the one at `index` requires or watches.
    pub fn required(&self, index: usize) -> impl Iterator<Item = usize> {
        use Requisite::{Require, RequireAny, Watch, WatchAny};
        let needs = self.nodes[index].needs.iter();
        needs
            .filter(|need| matches!(need.requisite, Require | RequireAny | Watch | WatchAny))
            .map(|need| need.node)
    }

    /// Returns the states that the one at `index` requires or watches.
    pub fn required_by(&self, index: usize) -> impl Iterator<Item = &Chunk> {
        self.required(index).map(|node| &self.chunks[node])
    }

    /// Returns the states that require or watch the one at `index`.
    pub fn requiring(&self, index: usize) -> impl Iterator<Item = &Chunk> {
        let dependents = self.dependents.get_or_init(|| {
            let mut dependents = vec![Vec::new(); self.chunks.len()];
            for chunk in 0..self.chunks.len() {
                self.required(chunk).for_each(|needed| dependents[needed].push(chunk));
            }
            dependents
        });
        dependents[index].iter().map(|chunk| &self.chunks[*chunk])
    }
}
