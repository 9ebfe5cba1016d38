//! `salt`, through which a template calls functions: `salt['cmd.run']()` and `salt.cmd.run()`.

use std::sync::Arc;

use salar_data::{Args, Object, Result, Str, Value};
use salar_jinja::objects::{Function, Undefined, usable};
use salar_jinja::python;

use crate::Calls;

pub fn salt(calls: &Arc<dyn Calls>, lenient: bool) -> Value {
    Value::Object(Arc::new(Salt { calls: calls.clone(), lenient }))
}

/// The `salt` object of templates.
#[derive(Clone)]
struct Salt {
    calls: Arc<dyn Calls>,
    lenient: bool,
}

/// One module of the `salt` object, as in `salt.cmd`.
struct Module {
    salt: Salt,
    name: Str,
}

impl Salt {
    fn function(&self, name: Str) -> Option<Value> {
        let calls = self.calls.has(&name).then(|| self.calls.clone())?;
        Some(Function::value(name.clone(), move |args| calls.call(&name, as_data(&name, args)?)))
    }

    fn function_or_undefined(&self, name: Str) -> Value {
        let why = || {
            self.calls.why_not(&name).unwrap_or_else(|| format!("there is no function `{name}`"))
        };
        self.function(name.clone()).unwrap_or_else(|| Undefined::because(why(), self.lenient))
    }
}

/// Functions know only data. An undefined default is let through, as it may never be needed,
/// except to `pillar.get`, which in Salt always looks at it.
fn as_data(function: &str, mut args: Args) -> Result<Args> {
    let positional = args.positional.iter_mut().enumerate();
    let positional =
        positional.map(|(index, value)| (index == 1 && function.ends_with(".get"), value));
    let named = args.named.iter_mut().map(|(name, value)| (*name == "default", value));
    for (is_default, value) in positional.chain(named) {
        let Value::Object(object) = &*value else { continue };
        if value.as_object::<Undefined>().is_some() {
            if !is_default || function == "pillar.get" {
                *value = usable(value).map(|_| Value::None)?;
            }
        } else if object.is_iterable() {
            *value = object.members()?.into();
        }
    }
    Ok(args)
}

impl Object for Salt {
    fn type_name(&self) -> &'static str {
        "LazyLoader"
    }

    fn attribute(&self, name: &str) -> Option<Value> {
        let salt = self.clone();
        Some(match name {
            "get" => Function::value(name, move |args| {
                let ([name], [default]) = python::bind(args, ["key"], ["default"])?;
                Ok(salt.function(name.to_str()).or(default).into())
            }),
            _ => Value::Object(Arc::new(Module { salt, name: name.into() })),
        })
    }

    fn item(&self, key: &Value) -> Option<Value> {
        key.as_str()?.contains('.').then(|| self.function_or_undefined(key.to_str()))
    }

    fn contains(&self, name: &Value) -> Result<bool> {
        Ok(name.as_str().is_some_and(|name| self.calls.has(name)))
    }
}

impl Object for Module {
    fn type_name(&self) -> &'static str {
        "module"
    }

    fn attribute(&self, name: &str) -> Option<Value> {
        Some(self.salt.function_or_undefined([&self.name, ".", name].concat().into()))
    }
}
