//! Terraform's values, which may be unknown until a plan is applied, and their MessagePack form.

use std::collections::BTreeMap;

use rmp::{Marker, decode, encode};
use salar_data::{Result, error, limits};

use crate::messages::DynamicValue;

/// A Terraform value, which may be unknown until a plan is applied.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    /// With the type and the data of its extension, which may tell something of the value to come.
    Unknown(i8, Vec<u8>),
    Bool(bool),
    Int(i64),
    Float(f64),
    /// Also a number that fits neither of the above exactly.
    Text(String),
    /// Also a set or a tuple.
    List(Vec<Value>),
    /// Also an object.
    Map(BTreeMap<String, Value>),
    /// The value of an attribute that takes any type, after that type in JSON.
    Typed(Vec<u8>, Box<Value>),
}

impl Value {
    pub const UNKNOWN: Self = Self::Unknown(0, Vec::new());

    pub fn is_null(&self) -> bool {
        *self == Self::Null
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown(..))
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn flag(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(*number as f64),
            Self::Float(number) => Some(*number),
            other => other.text()?.parse().ok(),
        }
    }

    /// Returns the items of a list, or none for any other value.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    /// Returns the items of a list that are text.
    pub fn texts(&self) -> Vec<String> {
        self.items().iter().filter_map(Self::text).map(String::from).collect()
    }

    /// Returns the entries of a map, or none for any other value.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Self)> {
        let map = if let Self::Map(map) = self { Some(map) } else { None };
        map.into_iter().flatten().map(|(key, value)| (key.as_str(), value))
    }

    /// Sets an entry of a map, and does nothing to any other value.
    pub fn set(&mut self, key: &str, value: impl Into<Self>) {
        if let Self::Map(map) = self {
            map.insert(key.into(), value.into());
        }
    }

    /// Replaces what is unknown with null, since a state may not hold anything unknown.
    pub fn settled(mut self) -> Self {
        if let Self::Map(map) = &mut self {
            map.values_mut().filter(|it| it.is_unknown()).for_each(|it| *it = Self::Null);
        }
        self
    }

    pub fn from_wire(message: &Option<DynamicValue>) -> Result<Self> {
        let Some(message) = message else { return Ok(Self::Null) };
        read(&mut &message.msgpack[..], 0).ok_or_else(|| error!("Terraform sent a malformed value"))
    }

    pub fn to_wire(&self) -> Option<DynamicValue> {
        let mut msgpack = Vec::new();
        self.write(&mut msgpack).ok()?;
        Some(DynamicValue { msgpack, json: Vec::new() })
    }

    fn write(&self, out: &mut Vec<u8>) -> Result<(), std::io::Error> {
        match self {
            Self::Null => encode::write_nil(out)?,
            Self::Unknown(kind, data) => {
                encode::write_ext_meta(out, data.len() as u32, *kind)?;
                out.extend(data);
            }
            Self::Bool(flag) => encode::write_bool(out, *flag)?,
            Self::Int(number) => drop(encode::write_sint(out, *number)?),
            Self::Float(number) => encode::write_f64(out, *number)?,
            Self::Text(text) => encode::write_str(out, text)?,
            Self::List(items) => {
                encode::write_array_len(out, items.len() as u32)?;
                items.iter().try_for_each(|item| item.write(out))?;
            }
            Self::Map(map) => {
                encode::write_map_len(out, map.len() as u32)?;
                for (key, value) in map {
                    encode::write_str(out, key)?;
                    value.write(out)?;
                }
            }
            Self::Typed(kind, value) => {
                encode::write_array_len(out, 2)?;
                encode::write_bin(out, kind)?;
                value.write(out)?;
            }
        }
        Ok(())
    }
}

fn read(input: &mut &[u8], depth: usize) -> Option<Value> {
    use Marker::*;
    let next = |input: &[u8]| input.first().copied().map(Marker::from_u8);
    let take = |input: &mut &[u8], length: u32| Some(input.split_off(..length as usize)?.to_vec());
    Some(match next(input).filter(|_| depth < limits::NESTING)? {
        Null => decode::read_nil(input).ok().map(|()| Value::Null)?,
        True | False => Value::Bool(decode::read_bool(input).ok()?),
        F32 => Value::Float(decode::read_f32(input).ok()?.into()),
        F64 => Value::Float(decode::read_f64(input).ok()?),
        FixStr(_) | Str8 | Str16 | Str32 => {
            let length = decode::read_str_len(input).ok()?;
            Value::Text(String::from_utf8(take(input, length)?).ok()?)
        }
        FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16 | Ext8 | Ext16 | Ext32 => {
            let extension = decode::read_ext_meta(input).ok()?;
            Value::Unknown(extension.typeid, take(input, extension.size)?)
        }
        FixArray(_) | Array16 | Array32 => match (decode::read_array_len(input).ok()?, next(input))
        {
            (2, Some(Bin8 | Bin16 | Bin32)) => {
                let length = decode::read_bin_len(input).ok()?;
                Value::Typed(take(input, length)?, read(input, depth + 1)?.into())
            }
            (count, _) => (0..count).map(|_| read(input, depth + 1)).collect::<Option<_>>()?,
        },
        FixMap(_) | Map16 | Map32 => {
            let count = decode::read_map_len(input).ok()?;
            let mut member = || read(input, depth + 1);
            let entries = (0..count).map(|_| Some((member()?.text()?.to_owned(), member()?)));
            Value::Map(entries.collect::<Option<_>>()?)
        }
        _ => Value::Int(decode::read_int(input).ok()?),
    })
}

/// What is absent is null.
impl std::ops::Index<&str> for Value {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        static NULL: Value = Value::Null;
        if let Self::Map(map) = self { map.get(key).unwrap_or(&NULL) } else { &NULL }
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&Value> for Value {
    fn from(value: &Self) -> Self {
        value.clone()
    }
}

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Self>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse(msgpack: &[u8]) -> Result<Value> {
        Value::from_wire(&Some(DynamicValue { msgpack: msgpack.into(), json: Vec::new() }))
    }

    #[test]
    fn unknown_and_typed_values_travel_unchanged() {
        let bytes = b"\x83\xa1a\xd4\x00\x00\xa1b\x92\xc4\x06\"bool\"\xc3\xa1c\x92\xff\xc0";
        let value = parse(bytes).unwrap();
        assert!(value["a"].is_unknown());
        assert_eq!(value["b"], Value::Typed(b"\"bool\"".into(), Value::Bool(true).into()));
        assert_eq!(value["c"].items(), [Value::Int(-1), Value::Null]);
        assert_eq!(value.to_wire().unwrap().msgpack, bytes);
        assert!(parse(&bytes[..bytes.len() - 1]).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn whatever_is_read_can_be_written_and_read_again(bytes: Vec<u8>) {
            if let Ok(value) = parse(&bytes) {
                let written = value.to_wire().unwrap().msgpack;
                prop_assert_eq!(parse(&written).unwrap().to_wire().unwrap().msgpack, written);
            }
        }
    }
}
