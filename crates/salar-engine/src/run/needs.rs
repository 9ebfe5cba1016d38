//! The results that decide whether a state runs. A large group of states is looked through once,
//! however many states need it.

use std::cell::OnceCell;

use salar_compile::{Graph, Need, Nodes, Requisite};

use super::Record;

/// One node that another needs, with the requisite.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Needed {
    pub requisite: Requisite,
    pub node: usize,
}

/// The members that stand for a group whose members have all ended.
struct Sample {
    /// These are all that failed, and one for each other way of ending.
    plain: Vec<usize>,
    /// These are those, and all that changed.
    with_changed: Vec<usize>,
}

/// The samples of a graph's groups.
pub(super) struct Needs<'a> {
    graph: &'a Graph,
    samples: Vec<OnceCell<Sample>>,
}

fn sample(members: &[usize], records: &[Option<Record>]) -> Option<Sample> {
    let (mut ways, mut plain, mut with_changed) = (Vec::new(), Vec::new(), Vec::new());
    for &member in members {
        let record = records[member].as_ref()?;
        let way = (record.result, record.ran(), record.changed(), record.inconsequential);
        let is_new = !record.failed() && !ways.contains(&way);
        ways.extend(is_new.then_some(way));
        plain.extend((is_new || record.failed()).then_some(member));
        with_changed.extend((is_new || record.failed() || record.changed()).then_some(member));
    }
    Some(Sample { plain, with_changed })
}

impl<'a> Needs<'a> {
    pub(super) fn new(graph: &'a Graph) -> Self {
        let samples = (0..graph.groups.count()).map(|_| OnceCell::new()).collect();
        Self { graph, samples }
    }

    fn sample_of(&self, nodes: &Nodes, records: &[Option<Record>]) -> Option<&Sample> {
        let Nodes::Group(group) = nodes else { return None };
        let known = &self.samples[*group];
        known.get().or_else(|| {
            let sample = sample(self.graph.groups.members(nodes), records)?;
            Some(known.get_or_init(|| sample))
        })
    }

    /// Tells whether a node needs one that has not ended and that `picks` picks.
    pub(super) fn waits_for(
        &self,
        node: usize,
        records: &[Option<Record>],
        picks: impl Fn(usize) -> bool,
    ) -> bool {
        let is_open = |need: &&Need| self.sample_of(&need.nodes, records).is_none();
        let open = self.graph.nodes[node].needs.iter().filter(is_open);
        open.flat_map(|need| self.graph.groups.members(&need.nodes)).any(|other| picks(*other))
    }

    /// Returns the members of a set among which are all the ways in which they ended, all that failed,
    /// and with `changed` all that changed.
    pub(super) fn telling<'n>(
        &'n self,
        nodes: &'n Nodes,
        records: &[Option<Record>],
        changed: bool,
    ) -> &'n [usize] {
        match self.sample_of(nodes, records) {
            Some(sample) if changed => &sample.with_changed,
            Some(sample) => &sample.plain,
            None => self.graph.groups.members(nodes),
        }
    }

    /// Returns enough of what a node needs to decide its fate. Those in `owed` are among them.
    pub(super) fn of(
        &self,
        node: usize,
        records: &[Option<Record>],
        owed: &[usize],
    ) -> Vec<Needed> {
        let (needs, mut all) = (&self.graph.nodes[node].needs, Vec::new());
        for &Need { requisite, ref nodes } in needs {
            let members = self.graph.groups.members(nodes);
            let owed = owed.iter().filter(|source| members.binary_search(source).is_ok());
            // A `watch` is told of every state that has changed.
            let telling = self.telling(nodes, records, requisite == Requisite::Watch);
            all.extend(telling.iter().chain(owed).map(|&node| Needed { requisite, node }));
        }
        if all.len() > 1 {
            let mut seen = foldhash::HashSet::default();
            all.retain(|needed| seen.insert(*needed));
        }
        all
    }
}
