use std::fmt;
use std::hash::Hash;
use std::sync::Arc;

use hashbrown::Equivalent;
use parking_lot::Mutex;

use super::teardown;
use crate::ahead::Maker;
use crate::limits::Budget;
use crate::{Entries, Result, Value};

/// Supplies the entries of a map on demand, as grains do.
pub trait LazyEntries: Send + Sync {
    /// Returns one entry. A list or map must be the same one, by reference, each time and in `all`.
    fn get(&self, key: &str) -> Option<Value>;
    fn all(&self) -> Entries;
}

/// An ordered map shared by reference. Readers take snapshots, as with [`crate::List`].
#[derive(Clone, Default)]
pub struct Map(Arc<Cell>);

#[derive(Default)]
struct Cell {
    content: Mutex<Content>,
    ordered: bool,
    maker: Maker,
}

#[derive(Clone)]
enum Content {
    Ready(Entries),
    Lazy(Arc<dyn LazyEntries>),
}

impl Default for Content {
    fn default() -> Self {
        Self::Ready(Entries::default())
    }
}

impl Drop for Cell {
    fn drop(&mut self) {
        teardown::release(std::mem::take(self.content.get_mut()));
    }
}

impl Map {
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns a map that asks `source` for single keys, and for everything once it is listed or
    /// changed.
    pub fn lazy(source: Arc<dyn LazyEntries>) -> Self {
        Self::holding(Content::Lazy(source), false)
    }

    /// Makes Python's `OrderedDict`, as Salt's `yaml` renderer does: see [`Map::is_ordered`].
    pub fn ordered(entries: Entries) -> Self {
        Self::holding(Content::Ready(entries), true)
    }

    /// Tells whether the map is marked as an `OrderedDict`. Every map keeps its order, but the
    /// `yaml` filter sorts the keys of those without this mark. Copies inherit it.
    pub fn is_ordered(&self) -> bool {
        self.0.ordered
    }

    fn holding(content: Content, ordered: bool) -> Self {
        Self(Arc::new(Cell { content: Mutex::new(content), ordered, maker: Maker::default() }))
    }

    fn content(&self) -> Content {
        self.0.content.lock().clone()
    }

    /// Returns the entries as they are now.
    pub fn entries(&self) -> Entries {
        match self.content() {
            Content::Ready(entries) => entries,
            Content::Lazy(source) => {
                let entries = source.all();
                let mut content = self.0.content.lock();
                // Another thread may have listed and changed the map meanwhile.
                if let Content::Ready(newer) = &*content {
                    return newer.clone();
                }
                *content = Content::Ready(entries.clone());
                entries
            }
        }
    }

    pub fn len(&self) -> usize {
        if let Content::Ready(entries) = &*self.0.content.lock() {
            return entries.len();
        }
        self.entries().len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, key: &str) -> Option<Value> {
        let source = match &*self.0.content.lock() {
            Content::Ready(entries) => return entries.get(key).cloned(),
            Content::Lazy(source) => source.clone(),
        };
        source.get(key)
    }

    /// Works like [`Map::get`], for a key of any type.
    pub fn lookup(&self, key: &Value) -> Option<Value> {
        match key {
            Value::Str(text) => self.get(text),
            other => self.entries().get(other).cloned(),
        }
    }

    pub fn contains(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// Tells whether an entry is there and true.
    pub fn is_on(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value.is_truthy())
    }

    /// Returns the key and the value, if there is exactly one entry.
    pub fn only_entry(&self) -> Option<(Value, Value)> {
        let entries = self.entries();
        let (key, value) = entries.first().filter(|_| entries.len() == 1)?;
        Some((key.clone(), value.clone()))
    }

    pub fn keys(&self) -> Vec<Value> {
        self.entries().keys().cloned().collect()
    }

    /// Sets an entry; one that exists keeps its place.
    pub fn insert(&self, key: impl Into<Value>, value: impl Into<Value>) -> Option<Value> {
        self.insert_values(key.into(), value.into())
    }

    fn insert_values(&self, key: Value, value: Value) -> Option<Value> {
        self.locked(|entries| entries.insert(key, value))
    }

    /// Removes an entry, by `&str` or by `&Value`, and keeps the order of the others.
    pub fn remove<K: Hash + Equivalent<Value> + ?Sized>(&self, key: &K) -> Option<Value> {
        self.locked(|entries| Some(entries.remove_at(entries.position(key)?)?.1))
    }

    /// Implements Python's `dict.update`.
    pub fn update(&self, other: &Map) {
        let other = other.entries();
        self.locked(|entries| entries.extend(other.iter().map(|(k, v)| (k.clone(), v.clone()))));
    }

    /// Makes a change that other threads see whole or not at all. `change` must not use this map.
    fn locked<T>(&self, change: impl FnOnce(&mut Entries) -> T) -> T {
        self.0.maker.before_change();
        loop {
            if let Content::Ready(entries) = &mut *self.0.content.lock() {
                return change(entries);
            }
            self.entries();
        }
    }

    /// Changes the map in place. The map looks empty meanwhile, so no other thread may hold it.
    pub fn edit<T>(&self, edit: impl FnOnce(&mut Entries) -> T) -> T {
        let mut entries = self.locked(std::mem::take);
        let result = edit(&mut entries);
        *self.0.content.lock() = Content::Ready(entries);
        result
    }

    /// Returns a new map with the same keys and values. It costs nothing until one of the two
    /// changes.
    pub fn shallow_copy(&self) -> Self {
        Self::holding(self.content(), self.is_ordered())
    }

    /// Returns a copy that shares no list or map with this one.
    pub fn deep_copy(&self) -> Result<Self> {
        self.copy_within(&mut Budget::default())
    }

    /// Implements Python's `is`.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Implements Python's `id`.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(super) fn copy_within(&self, budget: &mut Budget) -> Result<Self> {
        let mut entries = self.entries();
        let is_shared =
            |value: &Value| matches!(value, Value::List(_) | Value::Tuple(_) | Value::Map(_));
        budget.within(entries.len(), |budget| {
            // Entries that hold only scalars are not copied until one of the two maps changes.
            if entries.values().any(is_shared) {
                for value in entries.values_mut().filter(|value| is_shared(value)) {
                    *value = value.copy_within(budget)?;
                }
            }
            Ok(())
        })?;
        Ok(Self::holding(Content::Ready(entries), self.is_ordered()))
    }
}

impl From<Entries> for Map {
    fn from(entries: Entries) -> Self {
        Self::holding(Content::Ready(entries), false)
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect::<Entries>().into()
    }
}

impl fmt::Debug for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Value::Map(self.clone()).fmt(f)
    }
}

/// Builds a [`Map`]: `map! { "old" => 1, "new" => "two" }`.
#[macro_export]
macro_rules! map {
    () => { $crate::Map::new() };
    ($($key:expr => $value:expr),+ $(,)?) => {
        $crate::Map::from_iter([$(($crate::Value::from($key), $crate::Value::from($value))),+])
    };
}

#[cfg(test)]
mod tests {
    #[test]
    fn threads_that_insert_and_remove_lose_no_entry() {
        let map = map! { "kept" => 1 };
        std::thread::scope(|scope| {
            for thread in 0..4 {
                let map = &map;
                scope.spawn(move || {
                    for number in 0..5000 {
                        map.insert(format!("{thread} {number}"), true);
                        map.remove("absent");
                        assert!(map.contains("kept"));
                    }
                });
            }
        });
        assert_eq!(map.len(), 4 * 5000 + 1);
    }
}
