use std::any::Any;

use crate::{Args, Result, Value, error};

/// A value that is not data: a macro, a loop, a function, an undefined name.
pub trait Object: Any + Send + Sync {
    /// Returns Python's name for the type.
    fn type_name(&self) -> &'static str;

    /// Implements Python's `repr`.
    fn repr(&self) -> String {
        format!("<{}>", self.type_name())
    }

    /// Implements Python's `str`.
    fn text(&self) -> Result<String> {
        Ok(self.repr())
    }

    /// Evaluates `object.name`.
    fn attribute(&self, _name: &str) -> Option<Value> {
        None
    }

    /// Evaluates `object[key]`.
    fn item(&self, _key: &Value) -> Option<Value> {
        None
    }

    fn length(&self) -> Option<usize> {
        None
    }

    fn is_iterable(&self) -> bool {
        self.length().is_some()
    }

    /// Returns the members that a loop over the object visits.
    fn members(&self) -> Result<Vec<Value>> {
        Err(error!("cannot loop over a value of type {}", self.type_name()))
    }

    /// Evaluates `value in object`.
    fn contains(&self, value: &Value) -> Result<bool> {
        Ok(self.members()?.contains(value))
    }

    fn is_callable(&self) -> bool {
        false
    }

    fn call(&self, _args: Args) -> Result<Value> {
        Err(error!("cannot call a value of type {}", self.type_name()))
    }

    fn is_truthy(&self) -> bool {
        self.length() != Some(0)
    }

    /// Returns what a serialiser writes in its place: a list for a range, say.
    fn to_data(&self) -> Result<Value> {
        Err(error!("a {} is not data", self.type_name()))
    }
}
