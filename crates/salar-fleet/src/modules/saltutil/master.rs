use salar_data::{Args, Map, Result, Value};
use salar_engine::{Arguments, Call, Function};

use crate::runners::{self, Family};

/// Call a runner, or a wheel function. It works on the master: in pillar, an orchestration or a reaction.
#[derive(Arguments)]
pub struct OnMaster<const WHEEL: bool> {
    /// Its name, such as `mine.get`.
    name: String,
    /// Its arguments.
    arg: Vec<Value>,
    /// Its named arguments.
    #[arg(default)]
    kwarg: Map,
    /// More named arguments.
    #[arg(extra)]
    extra: Map,
}

impl<const WHEEL: bool> Function for OnMaster<WHEEL> {
    fn call(self, cx: &Call) -> Result<Value> {
        self.extra.update(&self.kwarg);
        let family = if WHEEL { Family::Wheel } else { Family::Runner };
        let answer = runners::call(
            cx.session,
            family,
            &self.name,
            Args { positional: self.arg, ..Args::from_map(&self.extra) },
        )?;
        cx.set_retcode(answer.retcode);
        Ok(answer.value)
    }
}
