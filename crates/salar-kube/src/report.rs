//! What became of the objects of one state or function.

use std::fmt::Display;

use salar_data::{Error, Map, Result, map};
use salar_engine::{Action, Outcome, Synopsis, Verdict};

use crate::client::Fault;

/// More failures than this are only counted.
const MOST_LISTED: usize = 20;
/// The status of an object of which only the manager has changed.
pub const TAKEN_OVER: &str = "taken over from kubectl";

/// The changes and the failures of the objects that one state or function handled.
#[derive(Default)]
pub struct Report {
    pub changes: Map,
    failures: Vec<Error>,
    /// Each status, such as "created", whether it is a change, and how many objects have it.
    statuses: Vec<(&'static str, bool, usize)>,
    pub remarks: Vec<String>,
    parts: Vec<Synopsis>,
    /// Something has changed that a watching state must answer.
    is_consequential: bool,
}

impl Report {
    /// Counts an object that is as it should be, under a status such as "unchanged".
    pub fn count(&mut self, status: &'static str) {
        self.tally(status, false);
    }

    /// Counts an object under a status such as "created", and keeps its changes.
    pub fn record(
        &mut self,
        object: impl Display,
        status: &'static str,
        changes: Map,
        synopsis: Synopsis,
    ) {
        self.changes.insert(object.to_string(), changes);
        self.is_consequential |= status != TAKEN_OVER;
        self.parts.push(Synopsis { name: object.to_string(), ..synopsis });
        self.tally(status, true);
    }

    /// Records that an object was deleted.
    pub fn record_deletion(&mut self, object: impl Display) {
        self.record(
            object,
            "deleted",
            map! { "old" => "present", "new" => "absent" },
            Synopsis::new(Action::Delete, ""),
        );
    }

    fn tally(&mut self, status: &'static str, is_change: bool) {
        match self.statuses.iter_mut().find(|(known, ..)| *known == status) {
            Some((.., count)) => *count += 1,
            None => self.statuses.push((status, is_change, 1)),
        }
    }

    /// Records that an object failed.
    pub fn fail(&mut self, object: impl Display, error: impl Into<Fault>) {
        self.failures.push(error.into().error.context(object));
    }

    pub fn has_failed(&self) -> bool {
        !self.failures.is_empty()
    }

    fn comment(&self, dry: bool) -> String {
        let status = |(status, is_change, count): &(&str, bool, usize)| {
            let would = if dry && *is_change { "would be " } else { "" };
            format!("{count} {} {would}{status}", if *count == 1 { "object" } else { "objects" })
        };
        let mut lines: Vec<_> =
            self.failures.iter().take(MOST_LISTED).map(Error::to_string).collect();
        if self.failures.len() > MOST_LISTED {
            lines.push(format!("and {} more failures", self.failures.len() - MOST_LISTED));
        }
        lines.push(self.statuses.iter().map(status).collect::<Vec<_>>().join(", "));
        lines.extend_from_slice(&self.remarks);
        lines.join("\n").trim().into()
    }

    /// Turns failures into the error of a function, which has no `changes` to show what it did first.
    pub fn check(&self, dry: bool) -> Result<()> {
        if self.has_failed() { Err(Error::new(self.comment(dry))) } else { Ok(()) }
    }

    /// Turns the report into a state's outcome.
    pub fn outcome(self, dry: bool) -> Result<Outcome> {
        let comment = self.comment(dry);
        // As an error, the engine can forgive what an earlier command may provide.
        let lacking: Option<Vec<_>> = self.failures.iter().map(Error::prerequisite).collect();
        if let Some([first, ..]) = lacking.as_deref().filter(|_| dry) {
            return Err(Error::new(comment).missing((*first).clone()));
        }
        let is_pending = dry && !self.changes.is_empty();
        let result = match (self.has_failed(), is_pending) {
            (true, _) => Verdict::Failure,
            (false, true) => Verdict::Pending,
            (false, false) => Verdict::Success,
        };
        let outcome = Outcome {
            noticeable: !self.remarks.is_empty(),
            inconsequential: !self.changes.is_empty() && !self.is_consequential,
            ..Outcome::new(result, comment).changes(self.changes)
        };
        let Some(first) = self.parts.first().map(|part| part.action) else { return Ok(outcome) };
        // A state that keeps some of its objects changes its set.
        let is_alike =
            self.parts.iter().all(|part| part.action == first) && self.statuses.len() == 1;
        let action = if is_alike { first } else { Action::Change };
        Ok(outcome.synopsis(Synopsis { parts: self.parts, ..Synopsis::new(action, "") }))
    }
}
