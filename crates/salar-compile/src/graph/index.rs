//! Finds chunks by reference without going through all of them.

use std::cell::OnceCell;
use std::ops::Range;

use super::{Reference, Selector};
use crate::Chunk;
use crate::high::Table;
use crate::includers::Includer;

/// The chunks of a run, by what a reference may call them.
pub(super) struct Index<'a> {
    chunks: &'a [Chunk],
    by_word: Table<usize>,
    /// A state counts for its own file and for those that included it.
    by_sls: OnceCell<Table<Range<usize>>>,
}

impl<'a> Index<'a> {
    pub(super) fn new(chunks: &'a [Chunk]) -> Self {
        let mut by_word = Table::default();
        for (number, chunk) in chunks.iter().enumerate() {
            let name = Some(chunk.name.to_str()).filter(|name| *name != chunk.id);
            name.into_iter().chain([chunk.id.clone()]).for_each(|word| by_word.add(word, number));
        }
        Self { chunks, by_word, by_sls: OnceCell::new() }
    }

    fn by_sls(&self) -> &Table<Range<usize>> {
        self.by_sls.get_or_init(|| {
            let mut table = Table::default();
            // The chain of the chunk at hand, the outermost first, each with its first chunk.
            let mut open: Vec<(&Includer, usize)> = Vec::new();
            for (number, chunk) in self.chunks.iter().enumerate() {
                let is_open = |it: &&Includer| {
                    open.get(it.depth - 1).is_some_and(|(known, _)| std::ptr::eq(*known, *it))
                };
                let new: Vec<_> =
                    chunk.included_from.iter().take_while(|it| !is_open(it)).collect();
                for (ended, first) in open.drain(chunk.included_from.depth() - new.len()..) {
                    table.add(ended.sls.clone(), first..number);
                }
                open.extend(new.into_iter().rev().map(|includer| (includer, number)));
                if let Some(sls) = &chunk.sls {
                    table.add(sls.clone(), number..number + 1);
                }
            }
            for (ended, first) in open {
                table.add(ended.sls.clone(), first..self.chunks.len());
            }
            table
        })
    }

    /// Returns the numbers of the chunks that match, in any order. One may come twice.
    pub(super) fn find(&self, Reference { selector, pattern, .. }: &Reference) -> Vec<usize> {
        let named = || self.by_word.matching(pattern).copied();
        match selector {
            Selector::Sls => self.by_sls().matching(pattern).cloned().flatten().collect(),
            Selector::Any => named().collect(),
            Selector::Module(module) => {
                named().filter(|it| self.chunks[*it].state == *module).collect()
            }
        }
    }

    /// Returns what the user may have meant by a reference that matches nothing.
    pub(super) fn hint(&self, Reference { selector, pattern, .. }: &Reference) -> Option<String> {
        let near = match selector {
            Selector::Sls => salar_data::closest(pattern, self.by_sls().words())?,
            _ => salar_data::closest(pattern, self.by_word.words())?,
        };
        Some(match selector {
            Selector::Module(_) => {
                let module = &self.chunks[*self.by_word.get(near).first()?].state;
                format!("did you mean `{module}: {near}`?")
            }
            Selector::Sls if *pattern == near => {
                "that SLS only includes others: name the one that declares the states".into()
            }
            _ => format!("did you mean `{near}`?"),
        })
    }
}
