use salar_data::{Arguments, Map, Result, Value};
use salar_engine::{Call, Function, Module, function};

use crate::MasterData;

pub const MODULE: Module =
    Module::new("event", "Put events on the bus.").functions(&[function::<Send>("send")]);

/// Put an event on the master's bus.
#[derive(Arguments)]
struct Send {
    /// The tag.
    tag: String,
    /// What the event carries.
    data: Option<Map>,
}

impl Function for Send {
    fn call(self, cx: &Call) -> Result<Value> {
        MasterData::of(cx)?.connect()?;
        cx.events().fire(&self.tag, &self.data.unwrap_or_default().into()).map(Value::from)
    }
}
