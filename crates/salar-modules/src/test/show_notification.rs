use salar_data::{Arguments, Result, Value, bail};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::pretend::watch_fired;

/// Show a message in the report.
#[derive(Arguments)]
pub struct ShowNotification {
    /// Any text.
    #[arg(name = "name")]
    _name: Value,
    /// The message.
    #[arg(needed)]
    text: Value,
}

impl State for ShowNotification {
    type Work = Outcome;
    const REACTS: bool = true;

    fn check(&self, _: &Step) -> Result<Plan<Outcome>> {
        if !self.text.is_truthy() {
            bail!("argument `text` is empty");
        }
        let lines: Vec<_> = self.text.one_or_many().iter().map(Value::to_string).collect();
        Ok(Plan::settled(Outcome::success(lines.join("\n")).noticeable()))
    }

    fn apply(&self, outcome: Outcome, _: &Step, _: &HostMut) -> Result<Outcome> {
        Ok(outcome)
    }

    fn react(&self, cx: &Step) -> Result<Plan<Outcome>> {
        Ok(watch_fired(cx))
    }
}
