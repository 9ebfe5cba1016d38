//! Those that run the tool return what it printed.

use salar_data::{Arguments, Result, Str, Value};
use salar_engine::{Call, Function};

use super::group::{Absolute, Group, Install};

impl Function for Install {
    fn call(self, cx: &Call) -> Result<Value> {
        self.run(&cx.host_mut()?).map(Value::from)
    }
}

/// Choose one of the alternatives of a name, or with `alternatives.remove`, take it out of them.
#[derive(Arguments)]
pub struct Choose<const SET: bool> {
    /// The name of the group.
    name: Group,
    /// The program.
    path: Absolute,
}

impl<const SET: bool> Function for Choose<SET> {
    fn call(self, cx: &Call) -> Result<Value> {
        self.name
            .run(&cx.host_mut()?, if SET { "--set" } else { "--remove" }, &[&self.path.0])
            .map(Value::from)
    }
}

/// Let the highest priority choose among the alternatives of a name.
#[derive(Arguments)]
pub struct Auto {
    /// The name of the group.
    name: Group,
}

impl Function for Auto {
    fn call(self, cx: &Call) -> Result<Value> {
        self.name.run(&cx.host_mut()?, "--auto", &[]).map(Value::from)
    }
}

/// Return the tool's description of a name's alternatives, or its complaint.
#[derive(Arguments)]
pub struct Display {
    /// The name of the group.
    name: Group,
}

impl Function for Display {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(self.name.display(cx.host).unwrap_or_else(|error| error.to_string()).into())
    }
}

/// Return the chosen program, or with `alternatives.show_link`, the link that users run. False if
/// there is no such name.
#[derive(Arguments)]
pub struct Show<const LINK: bool> {
    /// The name of the group.
    name: Group,
}

impl<const LINK: bool> Function for Show<LINK> {
    fn call(self, cx: &Call) -> Result<Value> {
        let found = if LINK {
            self.name.record(cx.host)?.link().map(String::from)
        } else {
            self.name.current(cx.host)?
        };
        Ok(found.map_or(false.into(), Value::from))
    }
}

/// Tell whether a program is among the alternatives of a name, or with
/// `alternatives.check_installed`, whether it is the chosen one.
#[derive(Arguments)]
pub struct Check<const CHOSEN: bool> {
    /// The name of the group.
    name: Group,
    /// The program.
    path: Str,
}

impl<const CHOSEN: bool> Function for Check<CHOSEN> {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(Value::from(if CHOSEN {
            self.name.current(cx.host)?.as_deref() == Some(&self.path)
        } else {
            self.name.record(cx.host)?.priority(&self.path).is_some()
        }))
    }
}
