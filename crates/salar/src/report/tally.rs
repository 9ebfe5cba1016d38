//! The counts of a run, and the line that sums it up.

use std::time::Duration;

use salar_engine::{Action, LEFT, Record, Status};

use super::counted;
use crate::console::{CYAN, DIM, GREEN, Paint, RED, YELLOW};

/// The counts of a run. What is created, changed or deleted is counted thing by thing, and the rest
/// state by state.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Tally {
    pub(super) planned: usize,
    finished: usize,
    created: usize,
    changed: usize,
    deleted: usize,
    failed: usize,
    right: usize,
    /// An undo leaves this many states as they are, or a part of them.
    left: usize,
    pub(super) warnings: usize,
    /// Reasons why nothing ran, or why the run broke off.
    pub(super) errors: usize,
    /// The run was dry, whether or not the command asked for that.
    pub(super) is_dry: bool,
    /// The target gave no result, so it may have done anything.
    pub(super) is_unknown: bool,
}

/// Tells whether a state changed something, or would. One that failed may have, too.
pub fn differs(record: &Record) -> bool {
    record.status() == Status::WouldChange || (record.ran() && !record.changes.is_empty())
}

impl Tally {
    pub fn is_failure(&self) -> bool {
        self.failed > 0 || self.errors > 0
    }

    /// Tells whether an undo has left something.
    pub fn is_partial(&self) -> bool {
        self.left > 0
    }

    /// Tells whether anything changed, or would.
    pub fn has_changes(&self) -> bool {
        self.created + self.changed + self.deleted > 0
    }

    pub(super) fn add(&mut self, record: &Record) {
        if record.function == LEFT {
            self.left += 1;
            return;
        }
        self.finished += 1;
        self.is_dry |= record.status() == Status::WouldChange;
        self.failed += usize::from(record.failed());
        self.right += usize::from(!record.failed() && !differs(record));
        self.add_changes(record);
    }

    fn add_changes(&mut self, record: &Record) {
        let parts = record.synopsis.as_ref().map_or(&[][..], |it| &it.parts);
        if record.inner.iter().any(differs) {
            record.inner.iter().for_each(|inner| self.add_changes(inner));
        } else if !parts.is_empty() {
            parts.iter().for_each(|part| self.add_action(part.action));
        } else if differs(record) {
            self.add_action(record.action());
        }
    }

    fn add_action(&mut self, action: Action) {
        self.created += usize::from(matches!(action, Action::Create | Action::Replace));
        self.changed += usize::from(action == Action::Change);
        self.deleted += usize::from(matches!(action, Action::Delete | Action::Replace));
    }

    /// Returns the line that sums the run up.
    pub(super) fn line(&self, paint: Paint, elapsed: Duration) -> String {
        let Self {
            planned,
            finished,
            created,
            changed,
            deleted,
            failed,
            right,
            left,
            warnings,
            errors,
            is_dry,
            is_unknown,
        } = *self;
        if errors > 0 && planned == 0 {
            let verdict = match (is_dry, is_unknown) {
                (true, _) => "Nothing was planned",
                (_, true) => "It is not known what was applied",
                _ => "Nothing was applied",
            };
            return paint.on(RED, format!("{verdict}: {}", counted(errors, "error"))).to_string();
        }
        let done = |count, verb| {
            if is_dry { format!("{count} to {verb}") } else { format!("{count} {verb}d") }
        };
        let unreached = planned.saturating_sub(finished);
        let parts = [
            (created > 0, GREEN, done(created, "create")),
            (true, if changed > 0 { CYAN } else { DIM }, done(changed, "change")),
            (deleted > 0, RED, done(deleted, "delete")),
            (true, if failed > 0 { RED } else { DIM }, format!("{failed} failed")),
            (true, GREEN, format!("{right} already right")),
            (left > 0, YELLOW, format!("{left} not taken back")),
            (unreached > 0, YELLOW, format!("{unreached} not reached")),
            (warnings > 0, YELLOW, counted(warnings, "warning")),
            (errors > 0, RED, counted(errors, "error")),
        ];
        let shown = parts.into_iter().filter(|(is_shown, ..)| *is_shown);
        let parts: Vec<_> =
            shown.map(|(_, style, text)| paint.on(style, text).to_string()).collect();
        let time = if elapsed.as_secs() == 0 {
            format!("{} ms", elapsed.as_millis())
        } else {
            format!("{:.1} s", elapsed.as_secs_f64())
        };
        format!("{} in {time}", parts.join(", "))
    }
}
