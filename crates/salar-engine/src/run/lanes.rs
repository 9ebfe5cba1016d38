//! With `state_jobs` above 1, the states of each instance form a lane. A lane keeps its order,
//! and lanes run side by side.

use foldhash::HashMap;
use salar_data::Str;

use super::Execution;

#[derive(Default)]
pub(super) struct Lanes {
    jobs: usize,
    /// The nodes that are in a lane.
    places: HashMap<usize, Place>,
    /// How many of them have been reached and have not ended.
    pub busy: usize,
}

/// The place of a node in its lane.
struct Place {
    ahead: Option<usize>,
    busy: bool,
}

impl Lanes {
    pub(super) fn new(Execution { scope, graph, .. }: &Execution) -> Self {
        let jobs = scope.settings().run.state_jobs;
        if jobs < 2 {
            return Self::default();
        }
        let (mut places, mut last) = (HashMap::default(), HashMap::<Str, usize>::default());
        for (node, chunk) in
            graph.order.iter().filter_map(|node| Some((*node, graph.chunks.get(*node)?)))
        {
            let entry = scope.modules().built_in().find_state(&chunk.state, &chunk.function);
            if let Some(lane) = entry.and_then(|entry| (entry.lane)(chunk)) {
                places.insert(node, Place { ahead: last.insert(lane, node), busy: false });
            }
        }
        Self { jobs, places, busy: 0 }
    }

    /// Tells whether no node is in a lane.
    pub(super) fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// Tells whether a node is in a lane.
    pub(super) fn holds(&self, node: usize) -> bool {
        self.places.contains_key(&node)
    }

    /// Returns the state before this one in its lane.
    pub(super) fn ahead_of(&self, node: usize) -> Option<usize> {
        self.places.get(&node)?.ahead
    }

    /// Returns how many states may be running when this one starts, itself included.
    pub(super) fn width(&self, node: usize) -> usize {
        if self.holds(node) { self.jobs } else { usize::MAX }
    }

    pub(super) fn enter(&mut self, node: usize) {
        self.mark(node, true);
    }

    pub(super) fn leave(&mut self, node: usize) {
        self.mark(node, false);
    }

    fn mark(&mut self, node: usize, busy: bool) {
        if let Some(place) = self.places.get_mut(&node) {
            self.busy = self.busy + usize::from(busy)
                - usize::from(std::mem::replace(&mut place.busy, busy));
        }
    }
}
