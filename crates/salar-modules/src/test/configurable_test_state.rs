use salar_data::{Arguments, Error, FromValue, Map, Result, Value, bail};
use salar_engine::{Outcome, Plan, State, Step, Verdict};
use salar_host::HostMut;

use super::pretend::{pretended_changes, watch_fired};

/// Report the outcome that the arguments say, and touch nothing.
#[derive(Arguments)]
pub struct Configurable {
    /// Any text.
    #[arg(name = "name")]
    _name: Value,
    /// Whether to report changes.
    #[arg(default = true)]
    changes: Choice,
    /// Whether to succeed.
    #[arg(default = true)]
    result: Choice,
    /// The comment to report: text, or a list of lines.
    comment: Vec<String>,
    /// Warnings to report.
    warnings: Vec<String>,
    /// With `result: False`, fail in a dry run too.
    #[arg(default)]
    allow_test_mode_failure: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Choice {
    Fixed(bool),
    Random,
}

impl FromValue for Choice {
    const KIND: &'static str = "boolean or `Random`";

    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Bool(flag) => Ok(Self::Fixed(flag)),
            Value::Str(text) if text.eq_ignore_ascii_case("random") => Ok(Self::Random),
            _ => bail!("expected True, False or Random"),
        }
    }
}

impl Choice {
    fn draw(self) -> bool {
        if let Self::Fixed(flag) = self { flag } else { fastrand::bool() }
    }
}

impl State for Configurable {
    type Work = Outcome;
    const REACTS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Outcome>> {
        self.warnings.iter().for_each(|warning| cx.warn(Error::new(warning)));
        let changes = if self.changes.draw() { pretended_changes() } else { Map::new() };
        let predicted = match (self.result, self.changes) {
            (Choice::Fixed(false), _) if self.allow_test_mode_failure => Verdict::Failure,
            (_, Choice::Fixed(false)) => Verdict::Success,
            _ => Verdict::Pending,
        };
        let report = |result: Verdict| {
            Outcome::new(result, self.comment.join("\n")).changes(changes.clone())
        };
        Ok(Plan::change(report(self.result.draw().into()), report(predicted)))
    }

    fn apply(&self, outcome: Outcome, _: &Step, _: &HostMut) -> Result<Outcome> {
        Ok(outcome)
    }

    fn react(&self, cx: &Step) -> Result<Plan<Outcome>> {
        Ok(watch_fired(cx))
    }
}
