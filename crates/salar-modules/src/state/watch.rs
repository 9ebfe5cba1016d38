use std::time::Duration;

use salar_config::Overrides;
use salar_data::{Arguments, Result, Str, Value, bail};
use salar_engine::{Call, Function, Scope, drift};

use super::options::{COMPILE_FAILED, Options, Refusal, one_environment};
use super::switches::ensure_enabled;
use crate::support::arguments::Several;

/// Apply states, and then [repair their drift](../drift.md) until the job is stopped. With `test`, only report it.
#[derive(Arguments)]
pub struct Watch {
    /// SLS names or globs. By default, those that the top file gives this machine.
    #[arg(default)]
    mods: Several<Str>,
    /// The time between two checks of all the states.
    #[arg(default = 60)]
    interval: Duration,
    #[arg(flatten)]
    options: Options,
}

impl Function for Watch {
    fn call(self, cx: &Call) -> Result<Value> {
        if self.interval < Duration::from_millis(100) {
            bail!("`interval` must be at least a tenth of a second");
        }
        let names = &self.mods.0;
        let start = |scope: &Scope| {
            ensure_enabled(
                scope,
                &if names.is_empty() { vec!["highstate".into()] } else { names.clone() },
            )?;
            self.options
                .start(scope, if names.is_empty() { Overrides::new() } else { one_environment(cx) })
        };
        Ok(
            match drift::watch(
                cx,
                &drift::Options { names, interval: self.interval, start: &start },
            ) {
                Ok(()) => true.into(),
                Err(errors) => Refusal(errors, COMPILE_FAILED).report(cx, cx),
            },
        )
    }
}
