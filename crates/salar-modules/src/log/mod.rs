use log::Level;
use salar_data::{Result, Value};
use salar_engine::{Arguments, Call, Function, Module, function};

pub const MODULE: Module = Module {
    name: "log",
    summary: "Messages to the log, for tracing a template.",
    examples: "",
    functions: &[
        function::<Log<{ Level::Error as usize }>>("critical"),
        function::<Log<{ Level::Debug as usize }>>("debug"),
        function::<Log<{ Level::Error as usize }>>("error"),
        function::<Log<{ Level::Error as usize }>>("exception"),
        function::<Log<{ Level::Info as usize }>>("info"),
        function::<Log<{ Level::Warn as usize }>>("warning"),
    ],
    states: &[],
};

/// Write a message to the log, and return true.
#[derive(Arguments)]
struct Log<const LEVEL: usize> {
    /// Any value.
    message: Value,
}

impl<const LEVEL: usize> Function for Log<LEVEL> {
    fn call(self, _: &Call) -> Result<Value> {
        let level = Level::iter().find(|level| *level as usize == LEVEL).unwrap_or(Level::Error);
        log::log!(level, "{}", self.message);
        Ok(true.into())
    }
}
