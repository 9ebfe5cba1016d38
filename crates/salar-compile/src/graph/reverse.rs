//! The `_in` requisites: each becomes the plain requisite of the states that it names.

use indexmap::IndexMap;
use salar_data::{List, Map, Str, Value, glob, map};

use super::expand::Expanded;
use super::{Linker, Nodes, Reference, Selector};
use crate::high::Block;
use crate::site::Site;
use crate::{Chunk, Problems, Requisite};

/// An `_in` requisite with this many targets is wide: it is not written into the low data of each.
const WIDE: usize = 64;

/// The references that wide `_in` requisites give to each set of targets.
pub(super) type Wide = IndexMap<(Requisite, Nodes), List, foldhash::fast::RandomState>;

/// The references that wide `_in` requisites have given to one chunk.
pub(super) struct Given {
    pub chunk: usize,
    pub requisite: Requisite,
    pub references: List,
}

/// The chunks that a reference of an `_in` requisite stands for.
#[derive(Clone, Copy)]
pub(super) struct Targets {
    nodes: Option<Nodes>,
    /// The reference is a glob, which does not stand for the state that it is written in.
    is_glob: bool,
}

/// An `_in` requisite, as it was declared.
pub(super) struct Declared {
    key: Str,
    targets: Value,
    /// The chunk that it was written in, and the id or name that the targets will call it by.
    source: (usize, Value),
    site: Site,
}

/// Returns the requisite that an `_in` key reverses. `listen_in` orders nothing, so it is read with
/// `listen`.
fn reversed(key: &str) -> Option<Requisite> {
    Requisite::parse(key.strip_suffix("_in")?)
        .filter(|requisite| *requisite != Requisite::Listen && crate::is_keyword(key))
}

/// Notes the `_in` requisites of a block whose chunks are numbered from `first`.
pub(super) fn collect(block: &Block, expanded: &[Expanded], first: usize, out: &mut Vec<Declared>) {
    let Some(id) = expanded.first().map(|one| &one.chunk.id) else { return };
    for item in &block.items {
        for (key, targets) in
            item.value.as_map().map(|map| map.entries()).iter().flat_map(|entries| entries.iter())
        {
            if key.as_str().and_then(reversed).is_some() {
                let (key, targets) = (key.to_str(), targets.clone());
                out.push(Declared {
                    site: item.site.key(key.clone()),
                    key,
                    targets,
                    source: (first, id.into()),
                });
            }
        }
    }
    for (offset, Expanded { chunk, own, .. }) in expanded.iter().enumerate() {
        for (key, targets) in
            own.iter().filter(|(key, _)| key.as_str().and_then(reversed).is_some())
        {
            let source = (first + offset, chunk.name.clone());
            out.push(Declared {
                key: key.to_str(),
                targets: targets.clone(),
                source,
                site: chunk.argument_site("names"),
            });
        }
    }
}

impl Linker<'_> {
    /// Turns an `_in` requisite into the plain requisite on each of its targets.
    pub(super) fn turn_around(&mut self, declared: &Declared, problems: &mut Problems) {
        let Declared { key, targets, source: (source, word), site } = declared;
        let Some(requisite) = reversed(key).filter(|_| self.rules.allow(key)) else { return };
        let mention = Value::from(map! { &self.chunks[*source].state => word });
        for reference in Reference::list(key, targets, || site.clone(), problems) {
            if self.is_full() {
                return;
            }
            let found = self.targets(&reference, *source);
            if found.is_none() && !self.is_excluded(&reference) {
                let fault = site.index(reference.index).blame(self.no_match(key, &reference));
                // Salt passes over a bare name or an SLS that is not there, and trees rely on it.
                if matches!(reference.selector, Selector::Module(_)) {
                    problems.error(fault)
                } else {
                    problems.warn(fault)
                }
            }
            let Some(found) = found else { continue };
            let targets = self.groups.members(&found);
            if targets.len() >= WIDE && requisite != Requisite::Prereq {
                self.wide.entry((requisite, found)).or_default().push(&mention);
                continue;
            }
            for target in targets {
                append(&self.chunks[*target].low, requisite, vec![mention.clone()]);
            }
            self.count(targets.len());
        }
    }

    /// Returns the targets of an `_in` requisite that is written in the chunk `source`.
    fn targets(&mut self, reference: &Reference, source: usize) -> Option<Nodes> {
        let key = (reference.selector.clone(), reference.pattern.clone());
        let Targets { nodes, is_glob } = self.targets.get(&key).copied().unwrap_or_else(|| {
            let found = self.find_targets(reference);
            self.targets.insert(key, found);
            found
        });
        let all = self.groups.members(nodes.as_ref()?);
        let is_source = |it: &usize| same_block(&self.chunks[*it], &self.chunks[source]);
        // The chunks of one block are neighbours.
        let place = all.partition_point(|it| *it < source);
        if !is_glob || !all[place.saturating_sub(1)..all.len().min(place + 1)].iter().any(is_source)
        {
            return nodes;
        }
        self.group(all.iter().copied().filter(|it| !is_source(it)).collect())
    }

    /// Finds what a reference of an `_in` requisite stands for. An id wins over a name here, and a
    /// bare id means its first module alone.
    fn find_targets(&mut self, reference: &Reference) -> Targets {
        let pattern = &reference.pattern;
        let (mut found, mut is_glob) = (self.find_each(reference), false);
        let first_by_id =
            found.iter().map(|number| &self.chunks[*number]).find(|chunk| chunk.id == *pattern);
        match (&reference.selector, first_by_id) {
            (Selector::Sls, _) => found.retain(|number| {
                self.chunks[*number].sls.as_ref().is_some_and(|sls| glob::matches(pattern, sls))
            }),
            (_, Some(first)) => found.retain(|number| same_block(&self.chunks[*number], first)),
            _ if glob::has_wildcard(pattern) => is_glob = true,
            (Selector::Module(module), None) if found.is_empty() => {
                if let [(declaration, _)] = self.mentions.find(self.high, module, pattern)[..] {
                    let pattern = self.high.declarations[declaration].id.clone();
                    found = self.find_each(&Reference {
                        selector: Selector::Module(module.clone()),
                        pattern,
                        index: 0,
                    });
                }
            }
            _ => {}
        }
        Targets { nodes: self.group(found), is_glob }
    }

    pub(super) fn is_excluded(&self, reference: &Reference) -> bool {
        let pattern = &reference.pattern;
        self.excluded.iter().any(|declaration| match reference.selector {
            Selector::Sls => {
                declaration.sls.as_ref().is_some_and(|sls| glob::matches(pattern, sls))
            }
            _ => {
                glob::matches(pattern, &declaration.id)
                    || declaration.blocks.iter().any(|block| block.mentions(pattern))
            }
        })
    }
}

fn same_block(one: &Chunk, other: &Chunk) -> bool {
    one.id == other.id && one.state == other.state
}

/// Adds references to a requisite in low data. The list may be shared with other chunks, so it is
/// replaced.
pub(super) fn append(low: &Map, requisite: Requisite, references: Vec<Value>) {
    let list = match low.get(requisite.name()) {
        None => List::new(),
        Some(Value::List(list)) => list.shallow_copy(),
        // Linking reports it.
        Some(_) => return,
    };
    low.insert(requisite.name(), list.clone());
    list.edit(|items| items.extend(references));
}
