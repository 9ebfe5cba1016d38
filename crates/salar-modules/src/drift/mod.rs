use salar_data::{Arguments, FromValue, Result, Severity, Value, error, time};
use salar_engine::history::History;
use salar_engine::{Call, Event, Function, Module, function};

pub const MODULE: Module = Module::new("drift", "Pauses of [drift repair](../drift.md).")
    .functions(&[
        function::<Pause>("pause"),
        function::<Paused>("paused").reads(),
        function::<Resume>("resume"),
    ]);

/// Stop the repair of drift for a time. What has drifted by its end is repaired then.
#[derive(Arguments)]
struct Pause {
    /// For how long: seconds, or a time such as `30m`.
    seconds: Value,
}

impl Function for Pause {
    fn call(self, cx: &Call) -> Result<Value> {
        let history = History::of(cx)?;
        // As any argument of seconds, it is cut to what can be added to the clock.
        let seconds = time::span(&self.seconds.to_str())?.as_secs_f64();
        history.pause(FromValue::from_value(seconds.into())?)?;
        if !history.is_watched() {
            let warning =
                error!("no watch runs here, so the pause holds only for one that starts later");
            cx.events().notify(Event::Problem(Severity::Warning, &warning));
        }
        Ok(true.into())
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
