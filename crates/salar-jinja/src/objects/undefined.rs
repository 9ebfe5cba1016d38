use std::fmt;
use std::sync::Arc;

use salar_data::{Args, Error, Object, Result, Str, Value, error};

/// The value that a missing variable, attribute or item evaluates to.
#[derive(Clone)]
pub struct Undefined {
    cause: Cause,
    /// A lenient value prints as nothing, is false and is empty. A strict one fails in those uses
    /// too.
    is_lenient: bool,
}

/// Most undefined values are only tested or given a default, so the message is made on demand.
#[derive(Clone)]
enum Cause {
    Variable(Str),
    Member { owner: &'static str, key: Str },
    Other(Str),
}

/// The cause of the error for a variable that a template uses and was not given.
#[derive(Debug)]
pub struct UndefinedVariable(pub Str);

impl fmt::Display for UndefinedVariable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` is undefined", self.0)
    }
}

impl std::error::Error for UndefinedVariable {}

impl Undefined {
    fn value(cause: Cause, is_lenient: bool) -> Value {
        Value::Object(Arc::new(Self { cause, is_lenient }))
    }

    pub(crate) fn variable(name: &Str, is_lenient: bool) -> Value {
        Self::value(Cause::Variable(name.clone()), is_lenient)
    }

    pub(crate) fn member(owner: &Value, key: &Value, is_lenient: bool) -> Value {
        Self::value(Cause::Member { owner: owner.type_name(), key: key.to_str() }, is_lenient)
    }

    pub fn because(message: impl Into<Str>, is_lenient: bool) -> Value {
        Self::value(Cause::Other(message.into()), is_lenient)
    }

    pub fn is_strict(&self) -> bool {
        !self.is_lenient
    }

    fn error(&self) -> Error {
        match &self.cause {
            Cause::Variable(name) => {
                let cause = UndefinedVariable(name.clone());
                error!("{cause}").caused_by(cause)
            }
            Cause::Member { owner: "dict", key } => error!("the dict has no key `{key}`"),
            Cause::Member { owner, key } => {
                error!("a value of type {owner} has no attribute or item `{key}`")
            }
            Cause::Other(message) => Error::new(message.as_str()),
        }
    }

    fn if_lenient<T>(&self, value: T) -> Result<T> {
        if self.is_lenient { Ok(value) } else { Err(self.error()) }
    }
}

/// Refuses any undefined value.
pub fn defined(value: &Value) -> Result<&Value> {
    value.as_object::<Undefined>().map_or(Ok(value), |undefined| Err(undefined.error()))
}

/// Refuses a strictly undefined value.
pub fn usable(value: &Value) -> Result<&Value> {
    value.as_object::<Undefined>().map_or(Ok(value), |undefined| undefined.if_lenient(value))
}

impl Object for Undefined {
    fn type_name(&self) -> &'static str {
        "Undefined"
    }

    fn repr(&self) -> String {
        "Undefined".into()
    }

    fn text(&self) -> Result<String> {
        self.if_lenient(String::new())
    }

    fn length(&self) -> Option<usize> {
        Some(0)
    }

    fn members(&self) -> Result<Vec<Value>> {
        self.if_lenient(Vec::new())
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, _args: Args) -> Result<Value> {
        Err(self.error())
    }

    fn to_data(&self) -> Result<Value> {
        Err(self.error())
    }
}
