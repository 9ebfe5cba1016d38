use std::any::Any;

use crate::{Result, Value, error};

/// A value that is not data: a macro, a loop, a function, an undefined name.
pub trait Object: Any + Send + Sync {
    /// Python's name for the type.
    fn type_name(&self) -> &'static str;

    /// Python's `repr`.
    fn repr(&self) -> String {
        format!("<{}>", self.type_name())
    }

    fn is_truthy(&self) -> bool {
        true
    }

    /// What a serialiser writes in its place: a list for a range, say.
    fn to_data(&self) -> Result<Value> {
        Err(error!("a {} is not data", self.type_name()))
    }
}
