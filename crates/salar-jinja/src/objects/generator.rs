use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use salar_data::ahead::Maker;
use salar_data::{Error, List, Object, Result, Value, error};

/// A generator is what `map`, `select` and their like return. As in Python, it is always true, has
/// no length and can be read once. Its items are computed at once, but a failure waits until it is
/// reached.
#[derive(Clone)]
pub struct Generator(Arc<Shared>);

struct Shared {
    items: List,
    failure: Option<Error>,
    next: AtomicUsize,
    maker: Maker,
}

impl Generator {
    /// Returns a generator of the items that `produce` pushes.
    pub fn value(produce: impl FnOnce(&mut Vec<Value>) -> Result<()>) -> Value {
        let mut items = Vec::new();
        let failure = produce(&mut items).err();
        let items = items.into_iter().collect();
        let shared = Shared { items, failure, next: 0.into(), maker: Maker::default() };
        Value::Object(Arc::new(Self(Arc::new(shared))))
    }

    pub fn of(items: impl IntoIterator<Item = Value>) -> Value {
        Self::value(|out| {
            out.extend(items);
            Ok(())
        })
    }

    pub(crate) fn pull(&self) -> Option<Result<Value>> {
        self.0.maker.before_change();
        let item = self.0.items.get(self.0.next.fetch_add(1, Ordering::Relaxed));
        item.map(Ok).or_else(|| self.0.failure.clone().map(Err))
    }

    pub(crate) fn remaining(&self) -> usize {
        self.0.items.len().saturating_sub(self.0.next.load(Ordering::Relaxed))
    }
}

impl Object for Generator {
    fn type_name(&self) -> &'static str {
        "generator"
    }

    fn repr(&self) -> String {
        "<generator object>".into()
    }

    fn is_iterable(&self) -> bool {
        true
    }

    fn members(&self) -> Result<Vec<Value>> {
        std::iter::from_fn(|| self.pull()).collect()
    }

    fn to_data(&self) -> Result<Value> {
        Err(error!("a generator is not data").hint("add `| list`"))
    }
}
