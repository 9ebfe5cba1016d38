//! The news of one state of a run on a minion.

use salar_data::{Value, map};

use crate::fields::Fields;

/// A state that has started or ended on a minion.
pub struct Step {
    /// The state's place in the run, from 1.
    pub number: usize,
    /// How many states the run has.
    pub total: usize,
    /// The state's id.
    pub state: String,
    /// The state's function, unless the minion does not say.
    pub function: Option<String>,
    /// How it has ended, in a word or two, or `None` while it runs.
    pub outcome: Option<String>,
}

impl Step {
    /// Returns the step as it travels in an event.
    pub(crate) fn into_value(self) -> Value {
        let Self { number, total, state, function, outcome } = self;
        map! { "number" => number, "total" => total, "state" => state, "function" => function, "outcome" => outcome }.into()
    }

    /// Reads what [`Step::into_value`] made.
    pub(super) fn read(step: &Value) -> Option<Self> {
        Some(Self {
            number: step.field("number").ok()?,
            total: step.field("total").ok()?,
            state: step.text("state")?,
            function: step.text("function"),
            outcome: step.text("outcome"),
        })
    }

    /// Reads the data of the event that `state_events` sends after each state.
    pub(super) fn from_salt(data: &Value) -> Option<Self> {
        let result = data.raw("ret");
        let outcome = match result.raw("result").as_bool() {
            Some(false) => "failed",
            None => "would change",
            Some(true) if result.flag("changes") => "changed",
            Some(true) => "unchanged",
        };
        Some(Self {
            number: result.field::<usize>("__run_num__").ok()?.saturating_add(1),
            total: data.field("len").ok()?,
            state: result.text("__id__").or_else(|| result.text("name"))?,
            function: None,
            outcome: Some(outcome.into()),
        })
    }
}
