//! One value type with Python's semantics: lists and maps are shared by reference.

mod convert;
mod entries;
mod equality;
mod list;
mod map;
mod object;
mod print;
mod replica;
mod string;
mod teardown;

use std::sync::Arc;

pub use entries::Entries;
pub use list::List;
pub use map::{LazyEntries, Map};
pub use object::Object;
pub use print::{float_repr, str_repr};
pub use string::Str;

use crate::Result;
use crate::limits::Budget;

/// Cloning is cheap, and a cloned list or map is the same list or map: see [`Value::deep_copy`].
///
/// `{}` prints as Python's `str`, `{:?}` as its `repr`. `==` and hashing are Python's too, so
/// `1`, `1.0` and `True` are one key.
#[derive(Clone, Default)]
pub enum Value {
    #[default]
    None,
    Bool(bool),
    Int(i128),
    Float(f64),
    Str(Str),
    Bytes(Arc<[u8]>),
    List(List),
    /// A list that nothing changes after it is made.
    Tuple(List),
    Map(Map),
    Object(Arc<dyn Object>),
}

impl Value {
    pub fn tuple(items: impl IntoIterator<Item = Value>) -> Self {
        Self::Tuple(items.into_iter().collect())
    }

    pub fn bytes(bytes: impl Into<Arc<[u8]>>) -> Self {
        Self::Bytes(bytes.into())
    }

    /// Returns text if the bytes are UTF-8, and otherwise the bytes.
    pub fn text_or_bytes(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes).map_or_else(|binary| Self::bytes(binary.into_bytes()), Self::from)
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    pub fn is_truthy(&self) -> bool {
        match self {
            Self::None => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Str(text) => !text.is_empty(),
            Self::Bytes(bytes) => !bytes.is_empty(),
            Self::List(list) | Self::Tuple(list) => !list.is_empty(),
            Self::Map(map) => !map.is_empty(),
            Self::Object(object) => object.is_truthy(),
        }
    }

    /// Returns Python's name for the type, for messages about templates.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::None => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) => "str",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "list",
            Self::Tuple(_) => "tuple",
            Self::Map(_) => "dict",
            Self::Object(object) => object.type_name(),
        }
    }

    /// Returns the type in plain words, for messages about data: "expected a map, found {kind}".
    pub fn kind(&self) -> &'static str {
        match self {
            Self::None => "nothing",
            Self::Bool(_) => "a boolean",
            Self::Int(_) | Self::Float(_) => "a number",
            Self::Str(_) => "text",
            Self::Bytes(_) => "binary data",
            Self::List(_) | Self::Tuple(_) => "a list",
            Self::Map(_) => "a map",
            Self::Object(_) => "a template object",
        }
    }

    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    /// Returns the value as an integer, if it is one. As in Python, a boolean is one.
    pub fn as_int(&self) -> Option<i128> {
        match self {
            Self::Int(number) => Some(*number),
            Self::Bool(flag) => Some(i128::from(*flag)),
            _ => None,
        }
    }

    /// Returns the value as a float, if it is any kind of number.
    pub fn as_float(&self) -> Option<f64> {
        if let Self::Float(number) = self { Some(*number) } else { self.as_int().map(|n| n as f64) }
    }

    /// Returns the members, if the value is a list or a tuple.
    pub fn as_list(&self) -> Option<&List> {
        if let Self::List(list) | Self::Tuple(list) = self { Some(list) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    pub fn as_object<T: Object>(&self) -> Option<&T> {
        let Self::Object(object) = self else { return None };
        (object.as_ref() as &dyn std::any::Any).downcast_ref()
    }

    /// Returns the entry `key`, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<Value> {
        self.as_map()?.get(key)
    }

    /// Implements Python's `str`, without a copy when this is already text.
    pub fn to_str(&self) -> Str {
        if let Self::Str(text) = self { text.clone() } else { self.to_string().into() }
    }

    /// Returns the members of a list, nothing for `None`, and any other value as a list of one.
    pub fn one_or_many(&self) -> Vec<Value> {
        match self {
            Self::None => Vec::new(),
            Self::List(list) | Self::Tuple(list) => list.to_vec(),
            other => vec![other.clone()],
        }
    }

    /// Returns each text in the value, at any depth, with the keys among them.
    pub fn texts(&self) -> Vec<Str> {
        match self {
            Self::Str(text) => vec![text.clone()],
            Self::List(list) => list.items().iter().flat_map(Self::texts).collect(),
            Self::Map(map) => {
                map.entries().iter().flat_map(|(key, it)| [key, it]).flat_map(Self::texts).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Refuses a value that is cyclic or too large, so that it can then be walked with no guard.
    pub fn check_size(&self) -> Result<()> {
        fn walk(value: &Value, budget: &mut Budget) -> Result<()> {
            match value {
                Value::List(list) | Value::Tuple(list) => budget.within(list.len(), |budget| {
                    list.items().iter().try_for_each(|item| walk(item, budget))
                }),
                Value::Map(map) => budget.within(map.len(), |budget| {
                    map.entries().values().try_for_each(|item| walk(item, budget))
                }),
                _ => Ok(()),
            }
        }
        walk(self, &mut Budget::default())
    }

    /// Returns a copy that shares no list or map with this value.
    pub fn deep_copy(&self) -> Result<Value> {
        self.copy_within(&mut Budget::default())
    }

    fn copy_within(&self, budget: &mut Budget) -> Result<Value> {
        Ok(match self {
            Self::List(list) => Self::List(list.copy_within(budget)?),
            Self::Tuple(list) => Self::Tuple(list.copy_within(budget)?),
            Self::Map(map) => Self::Map(map.copy_within(budget)?),
            other => other.clone(),
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::{List, Map, Value, list, map};

    #[test]
    fn clones_share_and_copies_do_not() {
        let original = Value::from(map! { "a" => list![1] });
        let (alias, copy) = (original.clone(), original.deep_copy().unwrap());
        original.get("a").unwrap().as_list().unwrap().push(2);
        assert_eq!(alias.to_string(), "{'a': [1, 2]}");
        assert_eq!(copy.to_string(), "{'a': [1]}");
    }

    #[test]
    fn numbers_are_one_key() {
        let map = Map::new();
        map.insert(1, "int");
        map.insert(true, "bool");
        map.insert(1.0, "float");
        assert_eq!(Value::from(map).to_string(), "{1: 'float'}");
    }

    #[test]
    fn a_cycle_is_refused() {
        let list = List::new();
        list.push(list.clone());
        let error = Value::from(list).deep_copy().unwrap_err();
        assert!(error.message().to_string().contains("contains itself"));
    }

    #[test]
    fn deep_nesting_is_freed_without_recursion() {
        let leaf: std::sync::Arc<[u8]> = [1].into();
        let mut value = Value::Bytes(leaf.clone());
        for _ in 0..200_000 {
            value = map! { "next" => list![value] }.into();
        }
        drop(value);
        assert_eq!(std::sync::Arc::strong_count(&leaf), 1);
    }
}
