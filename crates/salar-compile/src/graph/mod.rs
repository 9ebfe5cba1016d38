//! Links chunks by their requisites, and puts them in order.

mod circles;
mod expand;
mod groups;
mod index;
mod link;
mod linker;
mod listen;
mod order;
mod reference;
mod reverse;

use std::sync::OnceLock;

pub use groups::{Followers, Groups, Nodes};
use linker::Linker;
pub use listen::{Listener, Unheard};

pub(crate) use reference::{Reference, Selector};
use salar_data::{Str, Value, error, limits};

use crate::{Chunk, High, Problems, Requisite};

/// The chunks of a run, with their requisites and the order in which they run.
pub struct Graph {
    /// In the order of declaration.
    pub chunks: Vec<Chunk>,
    /// Each chunk has a node under its own number. The trial runs for `prereq` come after those.
    pub nodes: Vec<Node>,
    /// The sets of nodes that needs and listeners name.
    pub groups: Groups,
    /// The nodes in the order that they run.
    pub order: Vec<usize>,
    pub listeners: Vec<Listener>,
    /// The listeners that [`Graph::keep`] has taken out of the run.
    pub left_out: Vec<Listener>,
    pub unheard: Vec<Unheard>,
    /// The references that wide `_in` requisites give each chunk, which its low data lacks.
    reversed: Vec<reverse::Given>,
    dependents: OnceLock<Followers<usize>>,
}

/// A node is one run of a chunk, real or trial.
pub struct Node {
    pub chunk: usize,
    /// A dry run of the chunk, which tells a `prereq` whether to run.
    pub trial: bool,
    pub needs: Vec<Need>,
}

/// A node's dependency on other nodes, with the requisite that causes it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Need {
    pub requisite: Requisite,
    pub nodes: Nodes,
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
        let mut chunks = Vec::with_capacity(high.declarations.len());
        let (mut ranks, mut reversed) = (Vec::new(), Vec::new());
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
        let mut linker = Linker::new(&high, &chunks, rules);
        if !rules.as_declared {
            reversed.iter().for_each(|declared| linker.turn_around(declared, problems));
        }
        let (mut nodes, reversed) = linker.link(problems);
        let order = order::sort(&chunks, &ranks, &nodes, &linker.groups).or_else(|circle| {
            linker.open_circles(&mut nodes);
            order::sort(&chunks, &ranks, &nodes, &linker.groups).map_err(|_| circle)
        });
        let order = problems.take(order).unwrap_or_default();
        let (listeners, unheard) = linker.listeners(&order, problems);
        if linker.is_full() {
            let error =
                error!("the requisites make more than {} links between states", limits::LINKS);
            problems.error(
                error.hint("let the many states require one state, which requires the others"),
            );
        }
        let groups = linker.groups;
        Self {
            chunks,
            nodes,
            groups,
            order,
            listeners,
            left_out: Vec::new(),
            unheard,
            reversed,
            dependents: OnceLock::new(),
        }
    }

    /// Returns the low data as `state.show_lowstate` prints it. The target of a `prereq` stands
    /// there twice.
    pub fn to_value(&self) -> Value {
        let lows: Vec<_> = self.chunks.iter().map(Chunk::whole_low).collect();
        for given in &self.reversed {
            reverse::append(&lows[given.chunk], given.requisite, given.references.to_vec());
        }
        self.order.iter().map(|node| lows[self.nodes[*node].chunk].clone()).collect()
    }

    /// Tells whether a node runs only if another changes or fails.
    pub fn is_conditional(&self, node: usize) -> bool {
        self.nodes[node].needs.iter().any(|need| !need.requisite.requires())
    }

    /// Returns each node that a node needs, with the requisite. One may come twice.
    pub fn needs_of(&self, node: usize) -> impl Iterator<Item = (Requisite, usize)> {
        self.nodes[node].needs.iter().flat_map(|Need { requisite, nodes }| {
            self.groups.members(nodes).iter().map(|other| (*requisite, *other))
        })
    }

    /// Leaves only these chunks, and what they need, to be run.
    pub fn keep(&mut self, wanted: impl Fn(&Chunk) -> bool) {
        let mut kept = vec![false; self.nodes.len()];
        let mut sequence = Vec::new();
        // What a state needs runs in the order of its requisites, each with its own needs first.
        for start in self.order.iter().filter(|node| self.chunks.get(**node).is_some_and(&wanted)) {
            let mut path = vec![(*start, self.needs_of(*start))];
            while let Some((node, needs)) = path.last_mut().filter(|_| !kept[*start]) {
                if let Some((_, next)) = needs.find(|(_, other)| !kept[*other]) {
                    path.push((next, self.needs_of(next)));
                } else {
                    kept[*node] = true;
                    sequence.push(*node);
                    path.pop();
                }
            }
        }
        self.order = sequence;
        self.left_out.append(&mut self.listeners);
        self.unheard.clear();
    }

    /// Returns the numbers of the chunks that the one at `index` requires or watches.
    pub fn required(&self, index: usize) -> impl Iterator<Item = usize> {
        self.needs_of(index).filter(|(requisite, _)| requisite.requires()).map(|(_, node)| node)
    }

    /// Returns the states that the one at `index` requires or watches.
    pub fn required_by(&self, index: usize) -> impl Iterator<Item = &Chunk> {
        self.required(index).map(|node| &self.chunks[node])
    }

    /// Returns the states that require or watch the one at `index`.
    pub fn requiring(&self, index: usize) -> impl Iterator<Item = &Chunk> {
        let dependents = self.dependents.get_or_init(|| {
            let of = |chunk: usize| {
                let needs = self.nodes[chunk].needs.iter().filter(|it| it.requisite.requires());
                needs.map(move |need| (need.nodes, chunk))
            };
            Followers::new(self.nodes.len(), &self.groups, (0..self.chunks.len()).flat_map(of))
        });
        let mut numbers: Vec<_> = dependents.of(index).copied().collect();
        numbers.sort_unstable();
        numbers.into_iter().map(|chunk| &self.chunks[chunk])
    }
}
