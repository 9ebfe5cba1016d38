//! What the steps of linking share: the search for the chunks that a reference stands for.

use foldhash::HashMap;
use salar_data::{Error, Str, error, limits};

use super::index::Index;
use super::reverse::{Targets, Wide};
use super::{Groups, Nodes, Reference, Rules, Selector};
use crate::high::{Declaration, Mentions};
use crate::{Chunk, High};

/// Looking for a near name takes a pass over all names, so only the first faults get such a hint.
const HINTS: usize = 50;

/// The chunks of a run while they are being linked.
pub(super) struct Linker<'a> {
    pub high: &'a High,
    pub chunks: &'a [Chunk],
    pub rules: &'a Rules<'a>,
    pub excluded: Vec<&'a Declaration>,
    pub mentions: Mentions,
    pub groups: Groups,
    /// What each reference of an `_in` requisite was found to stand for.
    pub targets: HashMap<(Selector, Str), Targets>,
    pub wide: Wide,
    index: Index<'a>,
    found: HashMap<(Selector, Str), Option<Nodes>>,
    links: usize,
    hints: usize,
}

impl<'a> Linker<'a> {
    pub(super) fn new(high: &'a High, chunks: &'a [Chunk], rules: &'a Rules<'a>) -> Self {
        Self {
            high,
            chunks,
            rules,
            excluded: high.declarations.values().filter(|it| it.excluded).collect(),
            mentions: Mentions::default(),
            groups: Groups::default(),
            targets: HashMap::default(),
            wide: Wide::default(),
            index: Index::new(chunks),
            found: HashMap::default(),
            links: 0,
            hints: 0,
        }
    }

    /// Returns the chunks that a reference stands for, if there are any.
    pub(super) fn find(&mut self, reference: &Reference) -> Option<Nodes> {
        let key = (reference.selector.clone(), reference.pattern.clone());
        if let Some(known) = self.found.get(&key) {
            return *known;
        }
        let found = self.group(self.index.find(reference));
        self.found.insert(key, found);
        found
    }

    /// Returns the numbers of the chunks that a reference stands for, rising.
    pub(super) fn find_each(&mut self, reference: &Reference) -> Vec<usize> {
        self.find(reference).map(|it| self.groups.members(&it).to_vec()).unwrap_or_default()
    }

    /// Makes a set of chunks, unless there are none.
    pub(super) fn group(&mut self, members: Vec<usize>) -> Option<Nodes> {
        self.count(members.len());
        self.groups.add(members)
    }

    /// Counts links towards their limit.
    pub(super) fn count(&mut self, links: usize) {
        self.links += links;
    }

    /// Tells whether the links have passed their limit, so that linking must stop.
    pub(super) fn is_full(&self) -> bool {
        self.links > limits::LINKS
    }

    /// Returns the error for a reference that matches nothing.
    pub(super) fn no_match(&mut self, key: &str, reference: &Reference) -> Error {
        let error = error!("`{key}` names `{reference}`, and no state in this run matches");
        if self.high.declarations.get(&reference.pattern).is_some_and(|it| it.excluded) {
            return error.hint("that id is excluded");
        }
        self.hints += 1;
        match (self.hints <= HINTS).then(|| self.index.hint(reference)).flatten() {
            Some(hint) => error.hint(hint),
            None if self.high.incomplete => error.hint("it may be in a file that did not load"),
            None => error.hint("include the SLS that declares it"),
        }
    }
}
