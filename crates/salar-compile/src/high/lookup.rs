//! Finds declared blocks by what they say, without going through all of them.

use std::cell::OnceCell;

use foldhash::HashMap;
use salar_data::Str;
use salar_data::glob::{self, GlobIndex};

use super::{Block, High, Item};

/// A declaration and one of its blocks, by number.
pub(crate) type Place = (usize, usize);

/// Some things by the words that they go by.
pub(crate) struct Table<T> {
    by_word: HashMap<Str, Vec<T>>,
    globs: OnceCell<GlobIndex>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { by_word: HashMap::default(), globs: OnceCell::new() }
    }
}

impl<T> Table<T> {
    /// Adds a thing. All are added before the first is looked for.
    pub(crate) fn add(&mut self, word: Str, thing: T) {
        self.by_word.entry(word).or_insert_with(|| Vec::with_capacity(1)).push(thing);
    }

    pub(crate) fn words(&self) -> impl Iterator<Item = &str> {
        self.by_word.keys().map(Str::as_str)
    }

    /// Returns the things that go by this very word.
    pub(crate) fn get(&self, word: &str) -> &[T] {
        self.by_word.get(word).map_or(&[], Vec::as_slice)
    }

    /// Returns the things that go by a word which is the pattern, or matches it. One may come twice.
    pub(crate) fn matching(&self, pattern: &str) -> impl Iterator<Item = &T> {
        let all = || self.globs.get_or_init(|| self.by_word.keys().cloned().collect());
        let words = if glob::has_wildcard(pattern) { all().matching(pattern) } else { Vec::new() };
        self.get(pattern).iter().chain(words.into_iter().flat_map(|word| self.get(word)))
    }
}

/// The blocks in which each text is, or once was, the value of an argument.
#[derive(Default)]
pub(crate) struct Mentions(OnceCell<Table<Place>>);

fn add(table: &mut Table<Place>, place: Place, block: &Block) {
    for (_, value) in block.items.iter().filter_map(Item::argument) {
        if let salar_data::Value::Str(text) = value {
            table.add(text, place);
        }
    }
}

impl Mentions {
    /// Returns the blocks of `module` with an argument whose value is `name`.
    pub(crate) fn find(&self, high: &High, module: &str, name: &str) -> Vec<Place> {
        let table = self.0.get_or_init(|| {
            let mut table = Table::default();
            high.blocks().for_each(|(place, _, block)| add(&mut table, place, block));
            table
        });
        let mut places = table.get(name).to_vec();
        places.retain(|place| high.at(*place).module == module && high.at(*place).mentions(name));
        places.sort_unstable();
        places.dedup();
        places
    }

    /// Takes in what an extension is about to add to the block at `place`.
    pub(super) fn extend(&mut self, place: Place, extension: &Block) {
        if let Some(table) = self.0.get_mut() {
            add(table, place, extension);
        }
    }
}
