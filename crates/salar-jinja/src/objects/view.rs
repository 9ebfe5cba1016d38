//! Objects that present other data: a map's keys, values or items, and a group from `groupby`.

use salar_data::{List, Map, Object, Result, Value};

use super::inner_repr;

/// The part of a map that a [`View`] shows.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Keys,
    Values,
    Items,
}

impl Part {
    pub fn of(self, key: &Value, value: &Value) -> Value {
        match self {
            Self::Keys => key.clone(),
            Self::Values => value.clone(),
            Self::Items => Value::tuple([key.clone(), value.clone()]),
        }
    }
}

/// The object that a map's `keys()`, `values()` or `items()` returns.
#[derive(Clone)]
pub struct View(pub Map, pub Part);

impl View {
    pub fn items(&self) -> Vec<Value> {
        self.0.entries().iter().map(|(key, value)| self.1.of(key, value)).collect()
    }
}

impl Object for View {
    fn type_name(&self) -> &'static str {
        let name = match self.1 {
            Part::Keys => "odict_keys",
            Part::Values => "odict_values",
            Part::Items => "odict_items",
        };
        if self.0.is_ordered() { name } else { &name[1..] }
    }

    fn repr(&self) -> String {
        format!("{}({})", self.type_name(), inner_repr(&self.items().into()))
    }

    fn length(&self) -> Option<usize> {
        Some(self.0.len())
    }

    fn members(&self) -> Result<Vec<Value>> {
        Ok(self.items())
    }

    fn contains(&self, value: &Value) -> Result<bool> {
        Ok(if self.1 == Part::Keys {
            self.0.lookup(value).is_some()
        } else {
            self.items().contains(value)
        })
    }

    fn to_data(&self) -> Result<Value> {
        Ok(self.items().into())
    }
}

/// A key and a list: a tuple whose members also have names.
pub struct Group(pub List);

impl Group {
    pub fn pair(&self) -> Value {
        Value::Tuple(self.0.clone())
    }
}

impl Object for Group {
    fn type_name(&self) -> &'static str {
        "tuple"
    }

    fn repr(&self) -> String {
        inner_repr(&self.pair())
    }

    fn attribute(&self, name: &str) -> Option<Value> {
        self.0.get(["grouper", "list"].iter().position(|field| *field == name)?)
    }

    fn item(&self, key: &Value) -> Option<Value> {
        crate::python::item(&self.pair(), key).ok().flatten()
    }

    fn length(&self) -> Option<usize> {
        Some(self.0.len())
    }

    fn members(&self) -> Result<Vec<Value>> {
        Ok(self.0.to_vec())
    }

    fn to_data(&self) -> Result<Value> {
        Ok(self.pair())
    }
}
