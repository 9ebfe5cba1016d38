//! Chooses the part of a graph that one repair runs.

use std::collections::BTreeSet;

use salar_compile::Graph;

/// Returns the nodes, in the `whole` order, of the chunks that have `drifted` and of all that answer them.
/// What they require comes with them if it was `wrong` when it last ran. Those that are `held` stay out.
pub(super) fn order(
    graph: &Graph,
    whole: &[usize],
    drifted: &BTreeSet<usize>,
    wrong: &BTreeSet<usize>,
    held: &BTreeSet<usize>,
) -> Vec<usize> {
    let chunk = |node: usize| graph.nodes[node].chunk;
    let mut chosen = vec![false; graph.chunks.len()];
    drifted.iter().for_each(|it| chosen[*it] = true);
    for &node in whole.iter().filter(|it| !held.contains(&chunk(**it))) {
        let mut answered = graph
            .needs_of(node)
            .filter(|(requisite, _)| requisite.answers_changes() || !requisite.requires());
        chosen[chunk(node)] |= answered.any(|(_, other)| chosen[chunk(other)]);
    }
    for listener in &graph.listeners {
        chosen[listener.chunk] |=
            graph.groups.members(&listener.sources).iter().any(|it| chosen[chunk(*it)]);
    }
    for &node in whole.iter().rev().filter(|_| !wrong.is_empty()) {
        if chosen[chunk(node)] {
            graph.required(node).filter(|it| wrong.contains(it)).for_each(|it| chosen[it] = true);
        }
    }
    whole
        .iter()
        .copied()
        .filter(|node| chosen[chunk(*node)] && !held.contains(&chunk(*node)))
        .collect()
}
