//! The entries of a map. Most maps have one entry or a few, so only a large one has a hash table.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use ecow::EcoVec;
use foldhash::fast::RandomState;
use hashbrown::{Equivalent, HashTable};

use crate::Value;

/// Up to this many entries are searched one by one.
const SMALL: usize = 16;

/// The entries of a [`Map`](crate::Map), in the order of insertion. A `&str` can be looked up
/// directly. A clone is cheap, and is copied only when one of the two changes.
#[derive(Clone, Default)]
pub struct Entries {
    pairs: EcoVec<(Value, Value)>,
    index: Option<Arc<Index>>,
}

/// The position of each entry, by the hash of its key.
#[derive(Clone, Default)]
struct Index {
    positions: HashTable<usize>,
    hasher: RandomState,
}

impl Index {
    fn add(&mut self, pairs: &[(Value, Value)], position: usize) {
        let hash = |position: &usize| self.hasher.hash_one(&pairs[*position].0);
        self.positions.insert_unique(hash(&position), position, hash);
    }
}

fn borrowed((key, value): &(Value, Value)) -> (&Value, &Value) {
    (key, value)
}

impl Entries {
    /// Makes entries with room for this many.
    pub fn with_capacity(capacity: usize) -> Self {
        Self { pairs: EcoVec::with_capacity(capacity), index: None }
    }

    pub fn len(&self) -> usize {
        self.pairs.len()
    }

    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    pub fn iter(
        &self,
    ) -> impl DoubleEndedIterator<Item = (&Value, &Value)> + ExactSizeIterator + Clone {
        self.pairs.iter().map(borrowed)
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &Value> + ExactSizeIterator + Clone {
        self.pairs.iter().map(|(key, _)| key)
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = &Value> + ExactSizeIterator + Clone {
        self.pairs.iter().map(|(_, value)| value)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.pairs.make_mut().iter_mut().map(|(_, value)| value)
    }

    pub fn first(&self) -> Option<(&Value, &Value)> {
        self.get_index(0)
    }

    /// Returns the entry at a position.
    pub fn get_index(&self, position: usize) -> Option<(&Value, &Value)> {
        self.pairs.get(position).map(borrowed)
    }

    /// Returns the position of a key.
    pub fn position<K: Hash + Equivalent<Value> + ?Sized>(&self, key: &K) -> Option<usize> {
        let Some(index) = &self.index else {
            return self.pairs.iter().position(|(other, _)| key.equivalent(other));
        };
        let is_it = |position: &usize| key.equivalent(&self.pairs[*position].0);
        index.positions.find(index.hasher.hash_one(key), is_it).copied()
    }

    pub fn get<K: Hash + Equivalent<Value> + ?Sized>(&self, key: &K) -> Option<&Value> {
        self.position(key).map(|position| &self.pairs[position].1)
    }

    pub fn get_mut(&mut self, key: &Value) -> Option<&mut Value> {
        self.position(key).map(|position| &mut self.pairs.make_mut()[position].1)
    }

    pub fn contains_key<K: Hash + Equivalent<Value> + ?Sized>(&self, key: &K) -> bool {
        self.position(key).is_some()
    }

    /// Sets an entry, and returns its old value. An entry that exists keeps its place and its key.
    pub fn insert(&mut self, key: Value, value: Value) -> Option<Value> {
        if let Some(position) = self.position(&key) {
            return Some(std::mem::replace(&mut self.pairs.make_mut()[position].1, value));
        }
        self.pairs.push((key, value));
        match &mut self.index {
            Some(index) => Arc::make_mut(index).add(&self.pairs, self.pairs.len() - 1),
            None if self.pairs.len() > SMALL => self.reindex(),
            None => {}
        }
        None
    }

    /// Returns the value of a key, which is first set to `default` if it has none.
    pub fn get_or_insert(&mut self, key: Value, default: Value) -> Value {
        self.get(&key).cloned().unwrap_or_else(|| {
            self.insert(key, default.clone());
            default
        })
    }

    fn reindex(&mut self) {
        self.index = (self.len() > SMALL).then(|| {
            let positions = HashTable::with_capacity(self.pairs.capacity());
            let mut index = Index { positions, ..Index::default() };
            (0..self.len()).for_each(|position| index.add(&self.pairs, position));
            Arc::new(index)
        });
    }

    /// Removes the entry at a position, and keeps the order of the others.
    pub fn remove_at(&mut self, position: usize) -> Option<(Value, Value)> {
        let (key, _) = self.pairs.get(position)?;
        if let Some(index) = &mut self.index {
            let Index { positions, hasher } = Arc::make_mut(index);
            if let Ok(found) = positions.find_entry(hasher.hash_one(key), |it| *it == position) {
                found.remove();
            }
            if position + 1 < self.pairs.len() {
                positions.iter_mut().filter(|it| **it > position).for_each(|it| *it -= 1);
            }
        }
        Some(self.pairs.remove(position))
    }

    /// Removes the last entry.
    pub fn pop(&mut self) -> Option<(Value, Value)> {
        self.remove_at(self.len().checked_sub(1)?)
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// Removes the entries that `keep` does not pick.
    pub fn retain(&mut self, mut keep: impl FnMut(&Value, &Value) -> bool) {
        self.pairs.retain(|(key, value)| keep(key, value));
        self.reindex();
    }
}

impl Extend<(Value, Value)> for Entries {
    fn extend<I: IntoIterator<Item = (Value, Value)>>(&mut self, pairs: I) {
        let pairs = pairs.into_iter();
        if self.is_empty() {
            self.pairs.reserve(pairs.size_hint().0);
        }
        for (key, value) in pairs {
            self.insert(key, value);
        }
    }
}

impl FromIterator<(Value, Value)> for Entries {
    fn from_iter<I: IntoIterator<Item = (Value, Value)>>(pairs: I) -> Self {
        let mut entries = Self::default();
        entries.extend(pairs);
        entries
    }
}

impl IntoIterator for Entries {
    type Item = (Value, Value);
    type IntoIter = ecow::vec::IntoIter<(Value, Value)>;

    fn into_iter(self) -> Self::IntoIter {
        self.pairs.into_iter()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn entries_agree_with_a_list_of_pairs(steps in prop::collection::vec((0..10_u8, 0..60_i32), 0..300)) {
            let (mut entries, mut model) = (Entries::default(), Vec::<(Value, Value)>::new());
            for (turn, (step, number)) in steps.into_iter().enumerate() {
                let key = if number % 2 == 0 { Value::from(number) } else { number.to_string().into() };
                let (before, was) = (entries.clone(), model.clone());
                match (step, model.iter().position(|(other, _)| *other == key)) {
                    (0, Some(position)) => prop_assert_eq!(entries.remove_at(position), Some(model.remove(position))),
                    (1, _) => prop_assert_eq!(entries.pop(), model.pop()),
                    (2, _) => {
                        entries.retain(|other, _| *other != key);
                        model.retain(|(other, _)| *other != key);
                    }
                    (_, Some(position)) => {
                        let old = std::mem::replace(&mut model[position].1, turn.into());
                        prop_assert_eq!(entries.insert(key, turn.into()), Some(old));
                    }
                    (_, None) => {
                        prop_assert_eq!(entries.insert(key.clone(), turn.into()), None);
                        model.push((key, turn.into()));
                    }
                }
                for (entries, model) in [(&entries, &model), (&before, &was)] {
                    prop_assert_eq!(entries.len(), model.len());
                    for (position, (key, value)) in model.iter().enumerate() {
                        prop_assert_eq!((entries.position(key), entries.get(key)), (Some(position), Some(value)));
                    }
                }
            }
        }
    }
}
