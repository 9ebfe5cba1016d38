//! What a state says of its own work.

use salar_data::{Map, Value};

use crate::{Action, Synopsis};

/// A state's own judgement of its work, which Salt calls its `result`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The machine is as the state wants it. Salt writes `True`.
    Success,
    /// The state could not do its work. Salt writes `False`.
    Failure,
    /// A dry run found something to change. Salt writes `None`.
    Pending,
}

impl From<bool> for Verdict {
    fn from(succeeded: bool) -> Self {
        if succeeded { Self::Success } else { Self::Failure }
    }
}

impl From<Verdict> for Value {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Success => true.into(),
            Verdict::Failure => false.into(),
            Verdict::Pending => Self::None,
        }
    }
}

impl Verdict {
    /// Reads Salt's `result`, by Python's rules of truth.
    pub fn from_salt(result: &Value) -> Self {
        if result.is_none() { Self::Pending } else { result.is_truthy().into() }
    }
}

/// An outcome is what a state did, or in a dry run would do.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub result: Verdict,
    pub changes: Map,
    pub comment: String,
    /// A name that replaces the state's own in the report, as when `~` was expanded.
    pub name: Option<Value>,
    /// The comment is meant to be read, even by someone who hides what is already right.
    pub noticeable: bool,
    /// The results of the run that the state delegated to, for a report that shows them one by one.
    pub inner: Vec<crate::Record>,
    /// The changes set off no `watch`, `onchanges` or `prereq`. Salt calls this `skip_req`.
    pub inconsequential: bool,
    /// The state writes a file as Salt does through `file.managed`, whose result Salt gives as `sub_state_run`.
    pub has_file_part: bool,
    /// What the changes amount to, if the name of the state does not tell.
    pub synopsis: Option<Box<Synopsis>>,
}

impl Outcome {
    /// Makes an outcome with no changes. A boolean says whether the state succeeded.
    pub fn new(result: impl Into<Verdict>, comment: impl Into<String>) -> Self {
        Self {
            result: result.into(),
            changes: Map::new(),
            comment: comment.into(),
            name: None,
            noticeable: false,
            inner: Vec::new(),
            inconsequential: false,
            has_file_part: false,
            synopsis: None,
        }
    }

    /// Makes the outcome of a state that succeeded.
    pub fn success(comment: impl Into<String>) -> Self {
        Self::new(Verdict::Success, comment)
    }

    /// Makes the outcome of a failure that made changes too. For any other, return an error.
    pub fn failure(comment: impl Into<String>) -> Self {
        Self::new(Verdict::Failure, comment)
    }

    /// Makes the outcome of a dry run that found something to change.
    pub fn pending(comment: impl Into<String>) -> Self {
        Self::new(Verdict::Pending, comment)
    }

    /// Sets what changed, or would change.
    pub fn changes(self, changes: Map) -> Self {
        Self { changes, ..self }
    }

    /// Has the comment shown even if nothing changed.
    pub fn noticeable(self) -> Self {
        Self { noticeable: true, ..self }
    }

    /// Has the changes of the file's owner and mode given as a part of the result too.
    pub fn with_file_part(self) -> Self {
        Self { has_file_part: true, ..self }
    }

    /// Sets what the changes amount to.
    pub fn synopsis(self, synopsis: Synopsis) -> Self {
        Self { synopsis: Some(synopsis.into()), ..self }
    }

    /// Says whether the changes are the creation of the state's thing.
    pub fn creating(self, is_new: bool) -> Self {
        if is_new { self.synopsis(Synopsis::new(Action::Create, "")) } else { self }
    }

    /// Sets the name that the report shows.
    pub fn named(self, name: impl Into<Value>) -> Self {
        Self { name: Some(name.into()), ..self }
    }
}
