use std::time::Duration;

use salar_data::{Arguments, Result, Value};
use salar_engine::history::History;
use salar_engine::{Call, Function, Module, function};

pub const MODULE: Module = Module::new("drift", "Pauses of [drift repair](../drift.md).")
    .functions(&[
        function::<Pause>("pause"),
        function::<Paused>("paused").reads(),
        function::<Resume>("resume"),
    ]);

/// Stop the repair of drift for a time. What has drifted by its end is repaired then.
#[derive(Arguments)]
struct Pause {
    /// For how long.
    seconds: Duration,
}

impl Function for Pause {
    fn call(self, cx: &Call) -> Result<Value> {
        History::of(cx)?.pause(self.seconds).map(|()| true.into())
    }
}

/// Return the seconds that are left of a pause, or zero.
#[derive(Arguments)]
struct Paused {}

impl Function for Paused {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok((History::of(cx)?.paused_for().unwrap_or_default().as_secs_f64().ceil() as u64).into())
    }
}

/// End a pause. Returns whether there was one.
#[derive(Arguments)]
struct Resume {}

impl Function for Resume {
    fn call(self, cx: &Call) -> Result<Value> {
        History::of(cx)?.resume().map(Value::from)
    }
}
