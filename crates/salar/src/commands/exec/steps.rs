//! Shows which state each minion is at.

use std::collections::BTreeMap;

use salar_fleet::client::Step;

/// The most minions that have a line on a terminal, and the most characters of such a line.
const LINES: usize = 10;
const WIDTH: usize = 78;

/// The latest line of each minion that is still at work.
#[derive(Default)]
pub(super) struct Steps(BTreeMap<String, String>);

/// Returns one line for a step. A minion chooses its text, which must not drive the terminal.
pub(super) fn line(id: &str, Step { number, total, state, function, outcome }: &Step) -> String {
    let function = function.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    let outcome = outcome.as_deref().unwrap_or("running");
    format!("{id}: {number}/{total} {state}{function} {outcome}").replace(char::is_control, " ")
}

impl Steps {
    /// Notes a minion's latest step.
    pub(super) fn take(&mut self, id: &str, step: &Step) {
        self.0.insert(id.into(), line(id, step).chars().take(WIDTH).collect());
    }

    /// Drops the line of a minion that has returned.
    pub(super) fn end(&mut self, id: &str) {
        self.0.remove(id);
    }

    /// Returns the lines that stand above the count of returns.
    pub(super) fn text(&self) -> String {
        let more = self.0.len().checked_sub(LINES).filter(|more| *more > 0);
        let lines = self.0.values().take(LINES).cloned();
        lines.chain(more.map(|more| format!("and {more} more"))).map(|line| line + "\n").collect()
    }
}
