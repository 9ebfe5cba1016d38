use std::sync::Arc;

use salar_data::{Args, Object, Result, Str, Value};

use crate::Global;

/// A function or bound method as a value.
pub struct Function {
    name: Str,
    body: Box<dyn Fn(Args) -> Result<Value> + Send + Sync>,
}

impl Function {
    pub fn value(
        name: impl Into<Str>,
        body: impl Fn(Args) -> Result<Value> + Send + Sync + 'static,
    ) -> Value {
        Value::Object(Arc::new(Self { name: name.into(), body: Box::new(body) }))
    }
}

impl Object for Function {
    fn type_name(&self) -> &'static str {
        "function"
    }

    fn repr(&self) -> String {
        format!("<function {}>", self.name)
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, args: Args) -> Result<Value> {
        (self.body)(args)
    }
}

/// A global function, which the render calls with its state.
pub struct Builtin {
    pub name: Str,
    pub function: Global,
}

impl Builtin {
    pub fn value(name: &Str, function: Global) -> Value {
        Value::Object(Arc::new(Self { name: name.clone(), function }))
    }
}

impl Object for Builtin {
    fn type_name(&self) -> &'static str {
        "function"
    }

    fn repr(&self) -> String {
        format!("<function {}>", self.name)
    }

    fn is_callable(&self) -> bool {
        true
    }
}
