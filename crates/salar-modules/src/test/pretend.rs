use salar_data::{Map, Result, Value, map};
use salar_engine::{Arguments, Outcome, Plan, State, Step};
use salar_host::HostMut;

/// Report the outcome that the function's name says, and touch nothing.
#[derive(Arguments)]
pub struct Pretend<const SUCCEEDS: bool, const CHANGES: bool> {
    /// Any text.
    #[arg(name = "name")]
    _name: Value,
    /// The comment to report.
    comment: Option<String>,
}

impl<const SUCCEEDS: bool, const CHANGES: bool> State for Pretend<SUCCEEDS, CHANGES> {
    type Work = Outcome;
    const REACTS: bool = true;

    fn check(&self, _: &Step) -> Result<Plan<Outcome>> {
        let comment =
            self.comment.as_deref().unwrap_or(if SUCCEEDS { "Success!" } else { "Failure!" });
        let outcome = Outcome::new(Some(SUCCEEDS), comment);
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

/// How every `test` state answers `watch`: it names the states that changed.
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
    let comment =
        declared("comment").map_or("A watched state changed".into(), |comment| comment.to_string());
    Plan::settled(
        Outcome::new(Some(declared("result").is_none_or(|result| result.is_truthy())), comment)
            .changes(changes),
    )
}
