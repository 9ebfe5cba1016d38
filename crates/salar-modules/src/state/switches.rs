//! The `state_runs_disabled` grain, with which an operator stops states from running.

use salar_data::{Args, Arguments, Result, Str, Value, error, glob, map};
use salar_engine::{Call, Function, Scope};

use crate::support::arguments::Several;

const GRAIN: &str = "state_runs_disabled";

fn disabled(scope: &Scope) -> Result<Vec<Value>> {
    Ok(scope.grains()?.get(GRAIN).unwrap_or_default().one_or_many())
}

/// Fails if one of these SLS files has been disabled.
pub(super) fn ensure_enabled(scope: &Scope, names: &[Str]) -> Result<()> {
    for pattern in disabled(scope)? {
        if let Some(name) = names.iter().find(|name| glob::matches(&pattern.to_str(), name)) {
            return Err(error!("`{name}` is disabled")
                .hint(format!("`state.enable {pattern}` allows it again")));
        }
    }
    Ok(())
}

/// Stop states from running (`state.disable`), or allow them again (`state.enable`).
#[derive(Arguments)]
pub struct Switch<const OFF: bool> {
    /// `highstate`, SLS names, or state functions. Globs work.
    states: Several<Value>,
}

impl<const OFF: bool> Function for Switch<OFF> {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut list = disabled(cx)?;
        list.retain(|name| !self.states.0.contains(name));
        list.extend(self.states.0.iter().filter(|_| OFF).cloned());
        cx.call("grains.setval", Args::new().arg(GRAIN).arg(list))?;
        let lines: Vec<_> = self
            .states
            .0
            .iter()
            .map(|name| format!("`{name}` is {}", if OFF { "disabled" } else { "enabled" }))
            .collect();
        Ok(map! { "res" => true, "msg" => lines.join("\n") }.into())
    }
}

/// Return what `state.disable` has stopped.
#[derive(Arguments)]
pub struct ListDisabled;

impl Function for ListDisabled {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(disabled(cx)?.into())
    }
}
