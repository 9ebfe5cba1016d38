//! The `retry` keyword of a state.

use std::time::Duration;

use salar_data::{Args, Arguments, Map, Reader, Result, Value, bail};

/// The `retry` argument.
#[derive(Arguments)]
pub(super) struct Retry {
    /// The result to wait for.
    #[arg(default = true)]
    pub until: bool,
    /// How many times the state runs at most.
    #[arg(default = 2)]
    pub attempts: u64,
    /// The pause between attempts.
    #[arg(default = 30)]
    interval: Duration,
    /// The most that chance adds to a pause.
    #[arg(default = 0)]
    splay: Duration,
    /// Anything else.
    #[arg(extra)]
    pub unknown: Map,
}

impl Retry {
    pub(super) fn parse(value: Option<Value>) -> Result<Option<Self>> {
        let options = match value {
            None | Some(Value::Bool(false)) => return Ok(None),
            Some(Value::Map(options)) => options,
            Some(Value::Bool(true) | Value::None) => Map::new(),
            // Salt takes anything else for `True`, and people write the options as a list.
            Some(Value::List(list)) if list.items().iter().all(|item| item.as_map().is_some()) => {
                let merged = Map::new();
                list.items().iter().filter_map(Value::as_map).for_each(|item| merged.update(item));
                merged
            }
            Some(other) => bail!("expected true, false or a map, found {}", other.kind()),
        };
        Reader::parse(Args::from_map(&options)).map(Some)
    }

    /// Returns the time to wait before the next attempt: the interval and a random part of the
    /// splay.
    pub(super) fn pause(&self) -> Duration {
        self.interval + self.splay.mul_f64(fastrand::f64())
    }
}
