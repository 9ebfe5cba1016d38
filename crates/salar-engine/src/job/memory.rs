//! A store of values by their type.

use std::any::Any;
use std::sync::Arc;

use parking_lot::Mutex;

/// A memory holds at most one value of each type, made when first asked for.
#[derive(Default)]
pub(crate) struct Memory(Mutex<Vec<Arc<dyn Any + Send + Sync>>>);

impl Memory {
    pub(crate) fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut values = self.0.lock();
        let known = values.iter().find(|value| value.is::<T>()).cloned();
        known.and_then(|value| value.downcast().ok()).unwrap_or_else(|| {
            let value = Arc::new(T::default());
            values.push(value.clone());
            value
        })
    }
}
