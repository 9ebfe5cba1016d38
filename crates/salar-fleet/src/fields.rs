//! Typed reading of messages and settings.

use salar_data::{Context, Map, Result, Value, error};
use salar_engine::FromValue;

pub trait Fields {
    /// An absent field is null.
    fn raw(&self, name: &str) -> Value;

    fn field<T: FromValue>(&self, name: &str) -> Result<T> {
        T::from_value(self.raw(name)).context(|| format!("`{name}`"))
    }

    fn field_or<T: FromValue>(&self, name: &str, default: T) -> Result<T> {
        Ok(self.field::<Option<T>>(name)?.unwrap_or(default))
    }

    fn text_or(&self, name: &str, default: &str) -> Result<String> {
        self.field_or(name, default.into())
    }

    fn flag(&self, name: &str) -> bool {
        self.raw(name).is_truthy()
    }

    /// A flag that is on unless it is turned off.
    fn allows(&self, name: &str) -> bool {
        let value = self.raw(name);
        value.is_none() || value.is_truthy()
    }

    /// Text, or nothing for any other value and for an empty one.
    fn text(&self, name: &str) -> Option<String> {
        self.raw(name).as_str().filter(|text| !text.is_empty()).map(String::from)
    }

    /// A map, or an empty one for any other value.
    fn map(&self, name: &str) -> Map {
        self.raw(name).as_map().cloned().unwrap_or_default()
    }

    /// Salt sends bytes as text, which they sometimes are by chance.
    fn bytes(&self, name: &str) -> Result<Vec<u8>> {
        bytes_of(&self.raw(name)).map(Vec::from).ok_or_else(|| error!("`{name}` is missing"))
    }
}

pub(crate) fn bytes_of(value: &Value) -> Option<&[u8]> {
    match value {
        Value::Str(text) => Some(text.as_bytes()),
        Value::Bytes(bytes) => Some(bytes),
        _ => None,
    }
}

/// The entries that `names` lists.
pub(crate) fn some_of(all: &Map, names: &Value) -> Map {
    names.one_or_many().iter().filter_map(|name| Some((name, all.lookup(name)?))).collect()
}

impl Fields for Map {
    fn raw(&self, name: &str) -> Value {
        self.get(name).unwrap_or_default()
    }
}

impl Fields for Value {
    fn raw(&self, name: &str) -> Value {
        self.get(name).unwrap_or_default()
    }
}
