//! The methods of Python's built-in types.

mod bytes;
mod list;
mod map;
mod number;
mod search;
pub(crate) mod text;

use salar_data::{Args, List, Map, Result, Str, Value, bail};

use crate::objects::Function;

type Method<T> = fn(&T, Args) -> Result<Value>;

/// The methods that one name stands for, by type. They are looked up once, when a template is
/// parsed.
#[derive(Clone, Copy)]
pub struct Methods {
    text: Option<Method<Str>>,
    list: Option<Method<List>>,
    tuple: Option<Method<List>>,
    map: Option<Method<Map>>,
}

impl Methods {
    pub fn named(name: &str) -> Self {
        let tuple = list::reading(name);
        let list = tuple.or_else(|| list::changing(name));
        Self { text: text::named(name), list, tuple, map: map::named(name) }
    }

    pub fn applies_to(&self, subject: &Value) -> bool {
        match subject {
            Value::Str(_) => self.text.is_some(),
            Value::List(_) => self.list.is_some(),
            Value::Tuple(_) => self.tuple.is_some(),
            Value::Map(_) => self.map.is_some(),
            _ => false,
        }
    }

    pub fn call(&self, subject: &Value, args: Args) -> Result<Value> {
        match (subject, *self) {
            (Value::Str(text), Self { text: Some(method), .. }) => method(text, args),
            (Value::List(list), Self { list: Some(method), .. })
            | (Value::Tuple(list), Self { tuple: Some(method), .. }) => method(list, args),
            (Value::Map(map), Self { map: Some(method), .. }) => method(map, args),
            _ => bail!("a value of type {} has no such method", subject.type_name()),
        }
    }

    /// Returns the attribute `name` of a value that is not an object.
    pub fn bind(&self, subject: &Value, name: &Str) -> Option<Value> {
        match subject {
            Value::Bytes(bytes) => bytes::attribute(bytes, name, self.text),
            Value::Bool(_) | Value::Int(_) | Value::Float(_) => number::attribute(subject, name),
            _ if self.applies_to(subject) => {
                let (methods, subject) = (*self, subject.clone());
                Some(Function::value(name.clone(), move |args| methods.call(&subject, args)))
            }
            _ => None,
        }
    }
}
