//! Opens the circles that come only from `sls:` requisites covering included files. Salt 3006 does
//! not count those files, so trees of its time have such circles.

use salar_data::glob;

use super::link::references;
use super::{Followers, Linker, Node, Selector};
use crate::Problems;

impl Linker<'_> {
    /// Takes from each `sls:` requisite the states of included files that wait for its own state.
    pub(super) fn open_circles(&mut self, nodes: &mut [Node]) {
        let edges = nodes.iter().enumerate();
        let edges =
            edges.flat_map(|(node, it)| it.needs.iter().map(move |need| (need.nodes, node)));
        let followers = Followers::new(nodes.len(), &self.groups, edges);
        let (chunks, count) = (self.chunks, nodes.len());
        for (number, node) in nodes.iter_mut().enumerate() {
            let declared = references(&chunks[node.chunk], |_| true, &mut Problems::default());
            let (of_files, others): (Vec<_>, Vec<_>) =
                declared.into_iter().map(|(_, it)| it).partition(|it| it.selector == Selector::Sls);
            if of_files.is_empty() {
                continue;
            }
            let (mut waits, mut pending) = (vec![false; count], vec![number]);
            while let Some(next) = pending.pop() {
                if !std::mem::replace(&mut waits[next], true) {
                    pending.extend(followers.of(next));
                }
            }
            for reference in of_files {
                let Some(wide) = self.find(&reference) else { continue };
                if others.iter().any(|other| self.find(other) == Some(wide)) {
                    continue;
                }
                let is_own = |member: usize| {
                    chunks[member]
                        .sls
                        .as_ref()
                        .is_some_and(|it| glob::matches(&reference.pattern, it))
                };
                let mut members = self.groups.members(&wide).to_vec();
                members.retain(|member| !waits[*member] || is_own(*member));
                let narrow = self.groups.add(members);
                node.needs.retain(|need| need.nodes != wide || narrow.is_some());
                for need in node.needs.iter_mut().filter(|need| need.nodes == wide) {
                    need.nodes = narrow.unwrap_or(wide);
                }
            }
        }
    }
}
