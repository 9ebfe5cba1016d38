//! Typed reading of messages.

use salar_data::{Context, FromValue, Map, Result, Value, error};

/// A map or a value whose fields can be read by name and type.
pub trait Fields {
    /// Returns a field as it is. An absent field is null.
    fn raw(&self, name: &str) -> Value;

    /// Reads a field of this type. An error names the field.
    fn field<T: FromValue>(&self, name: &str) -> Result<T> {
        T::from_value(self.raw(name)).context(|| format!("`{name}`"))
    }

    /// Reads a field of this type, or returns `default` if it is null.
    fn field_or<T: FromValue>(&self, name: &str, default: T) -> Result<T> {
        Ok(self.field::<Option<T>>(name)?.unwrap_or(default))
    }

    /// Reads a field as text, or returns `default` if it is null.
    fn text_or(&self, name: &str, default: &str) -> Result<String> {
        self.field_or(name, default.into())
    }

    /// Reads a flag that is off unless it is turned on.
    fn flag(&self, name: &str) -> bool {
        self.raw(name).is_truthy()
    }

    /// Reads a flag that is on unless it is turned off.
    fn allows(&self, name: &str) -> bool {
        let value = self.raw(name);
        value.is_none() || value.is_truthy()
    }

    /// Returns a field's text, or `None` for empty text and any other value.
    fn text(&self, name: &str) -> Option<String> {
        self.raw(name).as_str().filter(|text| !text.is_empty()).map(String::from)
    }

    /// Returns a field's map, or an empty map for any other value.
    fn map(&self, name: &str) -> Map {
        self.raw(name).as_map().cloned().unwrap_or_default()
    }

    /// Reads a field of bytes. Salt sends bytes as text, which they sometimes are by chance.
    fn bytes(&self, name: &str) -> Result<Vec<u8>> {
        bytes_of(&self.raw(name)).map(Vec::from).ok_or_else(|| error!("`{name}` is missing"))
    }
}

/// Returns the bytes of a value that is bytes or text.
pub(crate) fn bytes_of(value: &Value) -> Option<&[u8]> {
    match value {
        Value::Str(text) => Some(text.as_bytes()),
        Value::Bytes(bytes) => Some(bytes),
        _ => None,
    }
}

/// Returns the entries of `all` that `names` lists.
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
