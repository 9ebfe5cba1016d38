//! Keeps a dry run's templates, slots, guards and custom states from changing anything.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use salar_data::{Error, Result, error};
use salar_host::{Change, Journal};

use crate::Scope;

/// The part that a function which is marked as changing plays in a dry run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InDryRun {
    /// The function is not called.
    Skipped,
    /// The function changes things only through its host, so it runs up to its first change.
    Stopped,
    /// The function runs, because it is how a tree asks a question.
    Runs,
}

/// A journal that refuses every change, and remembers that it was asked.
#[derive(Default)]
pub(super) struct Refusing(AtomicBool);

impl Refusing {
    /// Returns the error that stops a function.
    pub(super) fn refuse(&self) -> Error {
        self.0.store(true, Ordering::Relaxed);
        error!("a dry run changes nothing")
    }

    pub(super) fn has_refused(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl Journal for Refusing {
    fn record(&self, _: Change) -> Result<()> {
        Err(self.refuse())
    }
}

/// The functions that had no effect and that a report has yet to name, each with the depth of its run.
#[derive(Default)]
struct Withheld(Mutex<Vec<(usize, String)>>);

impl Scope {
    /// Tells whether the scope is inside a dry run.
    pub(crate) fn is_dry_run(&self) -> bool {
        self.depth() > 0 && self.settings().run.test
    }

    /// Notes that a call of this function had no effect.
    pub(super) fn withhold(&self, function: &str) {
        let withheld = self.cache::<Withheld>();
        let mut names = withheld.0.lock();
        let entry = (self.depth(), function.into());
        if !names.contains(&entry) {
            names.push(entry);
        }
    }

    /// Returns a warning for each function that had no effect since this was last asked.
    pub fn take_withheld(&self) -> Vec<Error> {
        if !self.is_dry_run() {
            return Vec::new();
        }
        let withheld = self.cache::<Withheld>();
        let mut all = withheld.0.lock();
        let names = all.extract_if(.., |(depth, _)| *depth >= self.depth()).map(|(_, name)| name);
        let warning = |name| {
            error!("`{name}` had no effect, because this is a dry run")
                .hint("a real run calls it, and may then differ from this one")
        };
        names.map(warning).collect()
    }
}
