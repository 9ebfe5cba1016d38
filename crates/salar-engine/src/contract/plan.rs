//! What a state's `check` returns.

use salar_data::{Error, Prerequisite};

use crate::Outcome;

/// A plan is what [`crate::State::check`] found: nothing to do, or work and a preview of it.
#[derive(Debug)]
pub struct Plan<Work> {
    pub(crate) preview: Outcome,
    pub(crate) work: Option<Work>,
    pub(crate) effects: Vec<Effect>,
    pub(crate) delegated: bool,
}

/// An effect is what a dry run must remember of a plan, so that a later state is not failed for its
/// absence.
#[derive(Clone, Debug)]
pub enum Effect {
    /// The work creates this.
    Creates(Prerequisite),
    /// The work may create anything below this path.
    Fills(std::path::PathBuf),
    /// The work may create anything at all.
    Unpredictable,
    /// The work would fail with this error.
    Needs(Error),
}

impl Effect {
    pub(crate) fn need(&self) -> Option<&Error> {
        if let Self::Needs(error) = self { Some(error) } else { None }
    }
}

impl<Work> Plan<Work> {
    /// Makes the plan of a state that finds everything already right.
    pub fn unchanged(comment: impl Into<String>) -> Self {
        Self::settled(Outcome::success(comment))
    }

    /// Returns a plan with nothing to apply: a dry run and a real run both report `outcome`.
    pub fn settled(outcome: Outcome) -> Self {
        Self { preview: outcome, work: None, effects: Vec::new(), delegated: false }
    }

    /// Returns a plan with work to do. A real run applies `work`. A dry run reports `preview`, most
    /// often an [`Outcome::pending`].
    pub fn change(work: Work, preview: Outcome) -> Self {
        Self { preview, work: Some(work), effects: Vec::new(), delegated: false }
    }

    /// Returns a plan whose work is another engine's, which has a dry run of its own: see
    /// [`crate::State::rehearse`].
    pub fn delegated(work: Work) -> Self {
        Self { delegated: true, ..Self::change(work, Outcome::pending("")) }
    }

    /// Notes that the work creates or rewrites `thing`. For a path, that covers the folders above
    /// it.
    pub fn creates(self, thing: Prerequisite) -> Self {
        self.with(Effect::Creates(thing))
    }

    /// Notes that the work may create anything below `folder`, as an archive or a link to a folder
    /// does.
    pub fn fills(self, folder: impl Into<std::path::PathBuf>) -> Self {
        self.with(Effect::Fills(folder.into()))
    }

    /// Notes that the work may create anything at all, as a command or a package does.
    pub fn unpredictable(self) -> Self {
        self.with(Effect::Unpredictable)
    }

    /// Notes that the work would fail for want of what [`Error::missing`] names. Unlike an error
    /// from `check`, this leaves the plan standing in a dry run that foresees the thing.
    pub fn needs(self, error: Error) -> Self {
        self.with(Effect::Needs(error))
    }

    fn with(mut self, effect: Effect) -> Self {
        self.effects.push(effect);
        self
    }

    /// Takes the plan apart, for a state that is built from other states.
    pub fn into_parts(self) -> (Outcome, Option<Work>) {
        (self.preview, self.work)
    }

    /// Converts the work, and keeps the rest of the plan.
    pub fn map<Other>(self, convert: impl FnOnce(Work) -> Other) -> Plan<Other> {
        Plan {
            preview: self.preview,
            work: self.work.map(convert),
            effects: self.effects,
            delegated: self.delegated,
        }
    }
}
