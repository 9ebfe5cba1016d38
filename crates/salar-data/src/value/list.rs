use std::fmt;
use std::sync::Arc;

use ecow::EcoVec;
use parking_lot::Mutex;

use super::teardown;
use crate::ahead::Maker;
use crate::limits::Budget;
use crate::{Result, Value};

/// A list shared by reference.
///
/// Readers take a snapshot, which costs a reference count, so no lock is held while other code
/// runs and `xs.extend(xs)` cannot deadlock. A write copies only while a snapshot is alive.
#[derive(Clone, Default)]
pub struct List(Arc<Cell>);

#[derive(Default)]
struct Cell {
    items: Mutex<EcoVec<Value>>,
    maker: Maker,
}

impl Drop for Cell {
    fn drop(&mut self) {
        teardown::release(std::mem::take(self.items.get_mut()));
    }
}

impl List {
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns the members as they are now. The result dereferences to a slice.
    pub fn items(&self) -> EcoVec<Value> {
        self.0.items.lock().clone()
    }

    pub fn to_vec(&self) -> Vec<Value> {
        self.items().to_vec()
    }

    pub fn len(&self) -> usize {
        self.0.items.lock().len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, index: usize) -> Option<Value> {
        self.0.items.lock().get(index).cloned()
    }

    pub fn contains(&self, value: &Value) -> bool {
        self.items().contains(value)
    }

    pub fn push(&self, value: impl Into<Value>) {
        let value = value.into();
        self.0.maker.before_change();
        self.0.items.lock().push(value);
    }

    /// Changes the list in place. The list looks empty meanwhile, as Python's does during a sort.
    pub fn edit<T>(&self, edit: impl FnOnce(&mut EcoVec<Value>) -> T) -> T {
        self.0.maker.before_change();
        let mut items = std::mem::take(&mut *self.0.items.lock());
        let result = edit(&mut items);
        std::mem::swap(&mut *self.0.items.lock(), &mut items);
        result
    }

    /// Returns a new list with the same members.
    pub fn shallow_copy(&self) -> Self {
        self.items().into()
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
        let items = self.items();
        budget.within(items.len(), |budget| {
            items.iter().map(|item| item.copy_within(budget)).collect()
        })
    }
}

impl From<EcoVec<Value>> for List {
    fn from(items: EcoVec<Value>) -> Self {
        Self(Arc::new(Cell { items: Mutex::new(items), maker: Maker::default() }))
    }
}

impl<T: Into<Value>> FromIterator<T> for List {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        items.into_iter().map(Into::into).collect::<EcoVec<Value>>().into()
    }
}

impl fmt::Debug for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Value::List(self.clone()).fmt(f)
    }
}

/// Builds a [`List`] from anything that converts to a [`Value`].
#[macro_export]
macro_rules! list {
    () => { $crate::List::new() };
    ($($item:expr),+ $(,)?) => { $crate::List::from_iter([$($crate::Value::from($item)),+]) };
}
