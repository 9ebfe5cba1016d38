//! What became of the objects of one state or function.

use std::fmt::Display;

use salar_data::{Error, Map, Result};
use salar_engine::{Outcome, Verdict};

use crate::client::Fault;

/// More failures than this are only counted.
const MOST_LISTED: usize = 20;

/// The changes and the failures of the objects that one state or function handled.
#[derive(Default)]
pub struct Report {
    pub changes: Map,
    failures: Vec<Error>,
    /// Each status, such as "created", whether it is a change, and how many objects have it.
    statuses: Vec<(&'static str, bool, usize)>,
    pub remarks: Vec<String>,
}

impl Report {
    /// Counts an object under a status such as "created", and keeps its changes.
    pub fn record(&mut self, object: impl Display, status: &'static str, changes: Map) {
        let is_change = !changes.is_empty();
        if is_change {
            self.changes.insert(object.to_string(), changes);
        }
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
        Ok(Outcome {
            noticeable: !self.remarks.is_empty(),
            ..Outcome::new(result, comment).changes(self.changes)
        })
    }
}
