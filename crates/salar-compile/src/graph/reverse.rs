//! The `_in` requisites: each becomes the plain requisite of the states that it names.

use salar_data::{Str, Value, glob, map};

use super::expand::Expanded;
use super::{Linker, Reference, Selector};
use crate::high::Block;
use crate::site::Site;
use crate::{Chunk, Problems, Requisite};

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
    pub(super) fn turn_around(&self, declared: &Declared, problems: &mut Problems) {
        let Declared { key, targets, source: (source, word), site } = declared;
        let Some(requisite) = reversed(key).filter(|_| self.rules.allow(key)) else { return };
        let source = &self.chunks[*source];
        for reference in Reference::list(key, targets, || site.clone(), problems) {
            let found = self.targets(&reference, source);
            if found.is_empty() && !self.is_excluded(&reference) {
                let fault = site.index(reference.index).blame(self.no_match(key, &reference));
                // Salt passes over a bare name or an SLS that is not there, and trees rely on it.
                if matches!(reference.selector, Selector::Module(_)) {
                    problems.error(fault)
                } else {
                    problems.warn(fault)
                }
            }
            for target in found {
                append(
                    &self.chunks[target],
                    requisite,
                    vec![map! { &source.state => word }.into()],
                );
            }
        }
    }

    /// Returns the targets of an `_in` requisite. An id wins over a name here, and a bare id means
    /// its first module alone.
    fn targets(&self, reference: &Reference, source: &Chunk) -> Vec<usize> {
        let pattern = &reference.pattern;
        let mut found = self.find(reference);
        let first_by_id =
            found.iter().map(|number| &self.chunks[*number]).find(|chunk| chunk.id == *pattern);
        match (&reference.selector, first_by_id) {
            (Selector::Sls, _) => found.retain(|number| {
                self.chunks[*number].sls.as_ref().is_some_and(|sls| glob::matches(pattern, sls))
            }),
            (_, Some(first)) => found.retain(|number| same_block(&self.chunks[*number], first)),
            _ if glob::has_wildcard(pattern) => {
                found.retain(|number| !same_block(&self.chunks[*number], source))
            }
            (Selector::Module(module), None) if found.is_empty() => {
                if let [(declaration, _)] = self.high.mentioning(module, pattern)[..] {
                    let pattern = self.high.declarations[declaration].id.clone();
                    found = self.find(&Reference {
                        selector: Selector::Module(module.clone()),
                        pattern,
                        index: 0,
                    });
                }
            }
            _ => {}
        }
        found
    }

    pub(super) fn is_excluded(&self, reference: &Reference) -> bool {
        let pattern = &reference.pattern;
        let mut excluded =
            self.high.declarations.values().filter(|declaration| declaration.excluded);
        excluded.any(|declaration| match reference.selector {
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

/// Adds references to a chunk's requisite. The list may be shared with other chunks, so it is
/// replaced.
pub(super) fn append(chunk: &Chunk, requisite: Requisite, references: Vec<Value>) {
    let list = match chunk.low.get(requisite.name()) {
        None => salar_data::List::new(),
        Some(Value::List(list)) => list.shallow_copy(),
        // Linking reports it.
        Some(_) => return,
    };
    chunk.low.insert(requisite.name(), list.clone());
    list.edit(|items| items.extend(references));
}
