use log::Level;
use salar_data::{Arguments, Result, Value};
use salar_engine::{Call, Function, Module, function};

pub const MODULE: Module = Module::new("log", "Messages to the log, for tracing a template.")
    .functions(&[
        function::<Log<{ Level::Error as usize }>>("critical").pure(),
        function::<Log<{ Level::Debug as usize }>>("debug").pure(),
        function::<Log<{ Level::Error as usize }>>("error").pure(),
        function::<Log<{ Level::Error as usize }>>("exception").pure(),
        function::<Log<{ Level::Info as usize }>>("info").pure(),
        function::<Log<{ Level::Warn as usize }>>("warning").pure(),
    ]);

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
