//! The macro that declares a message once, for both its sender and its reader.

use std::time::Duration;

use salar_data::{Map, Result, Str, Value};

use crate::fields::Fields;

/// A map of fixed fields that travels between a master and a minion.
pub(crate) trait Message: Sized {
    /// Reads the message's fields. Others are ignored, since Salt sends more than salar needs.
    fn read(source: &impl Fields) -> Result<Self>;

    /// Returns the fields in the order of their declaration, without those that are `None`.
    fn into_map(self) -> Map;

    /// Returns the fields as a value.
    fn into_value(self) -> Value {
        self.into_map().into()
    }
}

/// Declares a struct that is a [`Message`].
///
/// A field is written `"key" => name: Type = reader`, where the reader is a function of [`read`].
/// After `struct Name = "word"`, the message is sent with `cmd: word` as its first field.
macro_rules! message {
    (
        $(#[$doc:meta])*
        struct $name:ident $(= $command:literal)? {
            $($(#[$field_doc:meta])* $key:literal => $field:ident: $type:ty = $reader:ident,)*
        }
    ) => {
        $(#[$doc])*
        pub(crate) struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl $crate::wire::message::Message for $name {
            fn read(_source: &impl $crate::fields::Fields) -> salar_data::Result<Self> {
                Ok(Self { $($field: $crate::wire::message::read::$reader(_source, $key)?,)* })
            }

            fn into_map(self) -> salar_data::Map {
                let map = salar_data::Map::new();
                $(map.insert("cmd", $command);)?
                $(if let Some(value) = $crate::wire::message::Field::into_wire(self.$field) {
                    map.insert($key, value);
                })*
                map
            }
        }
    };
}

pub(crate) use message;

/// The mark by which salar tells its peer that it is not Salt. It travels as `1`, or not at all.
pub(crate) struct Native(pub bool);

/// A type that a field of a message may have.
pub(crate) trait Field {
    /// Returns the field as it travels, or `None` if it is left out.
    fn into_wire(self) -> Option<Value>;
}

macro_rules! plain_fields {
    ($($type:ty),*) => {$(
        impl Field for $type {
            fn into_wire(self) -> Option<Value> {
                Some(self.into())
            }
        }
    )*};
}

plain_fields!(Value, Map, String, Vec<Str>, bool, i32, u32, u64);

impl Field for u16 {
    fn into_wire(self) -> Option<Value> {
        u32::from(self).into_wire()
    }
}

impl Field for Vec<u8> {
    fn into_wire(self) -> Option<Value> {
        Some(Value::bytes(self))
    }
}

impl Field for Duration {
    fn into_wire(self) -> Option<Value> {
        Some(self.as_secs_f64().into())
    }
}

impl Field for Native {
    fn into_wire(self) -> Option<Value> {
        self.0.then(|| 1.into())
    }
}

impl<T: Field> Field for Option<T> {
    fn into_wire(self) -> Option<Value> {
        self?.into_wire()
    }
}

/// The ways to read a field. Only `strict` and `bytes` can fail.
pub(crate) mod read {
    use salar_data::FromValue;
    use salar_data::{Map, Result, Value};

    use super::Native;
    use crate::fields::Fields;

    /// Reads a field that must have its type.
    pub(crate) fn strict<T: FromValue>(source: &impl Fields, key: &str) -> Result<T> {
        source.field(key)
    }

    /// Reads a field that must be bytes or text.
    pub(crate) fn bytes(source: &impl Fields, key: &str) -> Result<Vec<u8>> {
        source.bytes(key)
    }

    /// Reads bytes or text, and takes anything else as absent.
    pub(crate) fn any_bytes(source: &impl Fields, key: &str) -> Result<Option<Vec<u8>>> {
        Ok(source.bytes(key).ok())
    }

    /// Reads text, and takes empty text and anything else as absent.
    pub(crate) fn text(source: &impl Fields, key: &str) -> Result<Option<String>> {
        Ok(source.text(key))
    }

    /// Reads a map, and takes anything else as empty.
    pub(crate) fn map(source: &impl Fields, key: &str) -> Result<Map> {
        Ok(source.map(key))
    }

    /// Reads a map, and takes anything else as absent.
    pub(crate) fn any_map(source: &impl Fields, key: &str) -> Result<Option<Map>> {
        Ok(source.raw(key).as_map().cloned())
    }

    /// Reads any value as true or false, as Python does.
    pub(crate) fn flag(source: &impl Fields, key: &str) -> Result<bool> {
        Ok(source.flag(key))
    }

    /// Reads salar's mark.
    pub(crate) fn native(source: &impl Fields, key: &str) -> Result<Native> {
        Ok(Native(source.flag(key)))
    }

    /// Reads a field as it is. An absent one is null, and null is sent as null.
    pub(crate) fn raw(source: &impl Fields, key: &str) -> Result<Value> {
        Ok(source.raw(key))
    }
}
