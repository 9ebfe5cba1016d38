//! The history of a machine: each run that changed something, with what an undo needs.
//!
//! A [`Recording`] writes one run's log, and a [`Recorder`] is the journal of one state in it. A
//! [`PastRun`] is such a log, read again. `docs/undo.md` is the manual.

mod endings;
mod entry;
mod folder;
mod keeper;
mod large_files;
pub(crate) mod links;
mod log;
mod orphans;
mod past;
mod paths;
mod recorder;
mod recording;
mod summary;
mod traces;

use std::sync::{Arc, OnceLock};

pub(crate) use entry::StepInfo;
pub use entry::{Purpose, Watcher};
pub use folder::History;
pub(crate) use folder::now;
pub use keeper::{Aftermath, Case, FollowUp, Keeper, Reversal, Undoing};
pub(crate) use keeper::{differences, revert};
pub(crate) use large_files::warn_of_large_files;
pub(crate) use past::{PastPath, PastRun, PastThing};
pub(crate) use recorder::Recorder;
pub(crate) use recording::Recording;
use salar_data::Str;
pub(crate) use traces::{UsedTop, declaration, key};

use crate::Scope;

/// A file is known by its digest up to this size, and beyond it by its size and time.
pub(crate) const LARGEST_HASHED: u64 = 64 << 20;

/// The place where the changes of a scope's runs are recorded.
#[derive(Clone, Default)]
pub(crate) enum Destination {
    /// No run is being recorded yet.
    #[default]
    Undecided,
    Run(Arc<Recording>),
    /// The runs are reverse states, and all that they do belongs to one step of an undo.
    Step(Arc<Recorder>),
}

#[derive(Default)]
struct Requester(OnceLock<Str>);

#[derive(Default)]
struct Rollout(OnceLock<Str>);

#[derive(Default)]
struct Revision(OnceLock<Option<String>>);

impl Scope {
    /// Names whoever asked for the job, if that is not the user who runs this process.
    pub fn set_requester(&self, name: &str) {
        self.cache::<Requester>().0.get_or_init(|| name.into());
    }

    /// Marks the job's runs as a part of a rollout, by which they can be undone together.
    pub fn set_rollout(&self, id: &Str) {
        self.cache::<Rollout>().0.get_or_init(|| id.clone());
    }

    /// Returns who asked for the job.
    pub fn requester(&self) -> Str {
        let host = self.host();
        let known = self.cache::<Requester>().0.get().cloned();
        known
            .unwrap_or_else(|| host.env("SUDO_USER").unwrap_or_else(|| host.own_user_name()).into())
    }

    /// Returns the git revision of the tree, if it has one.
    pub(crate) fn revision(&self) -> Option<String> {
        let find = || self.files().revision(&self.settings().saltenv());
        self.cache::<Revision>().0.get_or_init(find).clone()
    }
}
