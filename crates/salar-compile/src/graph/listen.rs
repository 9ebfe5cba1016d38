//! `listen` and `listen_in`: reactions that wait for the end of the run, and order nothing.

use salar_data::{Error, Str};

use super::{Linker, Nodes, Reference, Selector};
use crate::Problems;

/// A listener is a `chunk` that reacts if any of its `sources` changed.
pub struct Listener {
    pub chunk: usize,
    pub sources: Nodes,
}

/// A `module: name` that matches nothing. As in Salt, the run goes ahead and reports it at the end.
pub struct Unheard {
    pub module: Str,
    pub name: Str,
    /// The chunk that says it.
    pub chunk: usize,
    /// The requisite is a `listen_in`, which matters only if that chunk changes.
    pub inward: bool,
    pub error: Error,
}

impl Linker<'_> {
    pub(super) fn listeners(
        &mut self,
        order: &[usize],
        problems: &mut Problems,
    ) -> (Vec<Listener>, Vec<Unheard>) {
        let (mut listeners, mut unheard) = (Vec::new(), Vec::new());
        let chunks = self.chunks;
        for (number, chunk) in order.iter().filter_map(|it| Some((*it, chunks.get(*it)?))) {
            for (key, inward) in [("listen", false), ("listen_in", true)] {
                let Some(value) = chunk.low.get(key).filter(|_| self.rules.allow(key)) else {
                    continue;
                };
                for reference in Reference::list(key, &value, || chunk.argument_site(key), problems)
                {
                    if self.is_full() {
                        break;
                    }
                    let found = self.find(&reference);
                    if found.is_none() && !self.is_excluded(&reference) {
                        let error = chunk
                            .argument_site(key)
                            .index(reference.index)
                            .blame(self.no_match(key, &reference));
                        match reference.selector {
                            Selector::Module(module) => {
                                unheard.push(Unheard {
                                    module,
                                    name: reference.pattern,
                                    chunk: number,
                                    inward,
                                    error,
                                });
                            }
                            _ => problems.warn(error),
                        }
                    } else if inward {
                        // A bare id may cover a package and its service; only one of them can
                        // answer.
                        let found = self.find_each(&reference);
                        self.count(found.len());
                        let able = |chunk: &usize| (self.rules.reacts)(&self.chunks[*chunk].state);
                        let choose = found.iter().any(able);
                        let chosen = found.into_iter().filter(|chunk| !choose || able(chunk));
                        listeners.extend(
                            chosen.map(|chunk| Listener { chunk, sources: Nodes::One(number) }),
                        );
                    } else {
                        listeners.extend(found.map(|sources| Listener { chunk: number, sources }));
                    }
                }
            }
        }
        (listeners, unheard)
    }
}
