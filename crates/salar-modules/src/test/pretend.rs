use salar_data::{Arguments, Map, Result, Value, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

/// Report the outcome that the function's name says, and touch nothing.
#[derive(Arguments)]
pub struct Pretend<const SUCCEEDS: bool, const CHANGES: bool> {
    /// Any text.
    #[arg(name = "name")]
    _name: Value,
    /// The comment to report: text, or a list of lines.
    comment: Vec<String>,
}

impl<const SUCCEEDS: bool, const CHANGES: bool> State for Pretend<SUCCEEDS, CHANGES> {
    type Work = Outcome;
    const REACTS: bool = true;

    fn check(&self, _: &Step) -> Result<Plan<Outcome>> {
        let comment = match &self.comment[..] {
            [] if SUCCEEDS => "Success!".into(),
            [] => "Failure!".into(),
            lines => lines.join("\n"),
        };
        let outcome = Outcome::new(SUCCEEDS, comment);
        if !CHANGES {
            return Ok(Plan::settled(outcome));
        }
        let preview = Outcome::pending(if SUCCEEDS {
            "Would succeed with changes"
        } else {
            "Would fail with changes"
        });
        Ok(Plan::change(outcome.changes(pretended_changes()), preview.changes(pretended_changes())))
    }

    fn apply(&self, outcome: Outcome, _: &Step, _: &HostMut) -> Result<Outcome> {
        Ok(outcome)
    }

    fn react(&self, cx: &Step) -> Result<Plan<Outcome>> {
        Ok(watch_fired(cx))
    }
}

pub(super) fn pretended_changes() -> Map {
    map! { "testing" => map! { "old" => "Unchanged", "new" => "Something pretended to change" } }
}

/// Answers `watch` as every `test` state does, by naming the states that changed.
pub(super) fn watch_fired(cx: &Step) -> Plan<Outcome> {
    let declared = |key| cx.chunk.low.get(key);
    let changes = match declared("changes") {
        Some(Value::Map(changes)) => changes,
        Some(Value::Bool(false)) => Map::new(),
        _ => {
            let changed: Value =
                cx.triggers().map(|chunk| format!("{}: {}", chunk.state, chunk.id)).collect();
            map! { "Requisites with changes" => changed }
        }
    };
    let lines = declared("comment").unwrap_or("A watched state changed".into()).one_or_many();
    let comment = lines.iter().map(Value::to_string).collect::<Vec<_>>().join("\n");
    Plan::settled(
        Outcome::new(declared("result").is_none_or(|result| result.is_truthy()), comment)
            .changes(changes),
    )
}
