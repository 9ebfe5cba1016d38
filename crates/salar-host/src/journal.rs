//! The record of the changes that a [`HostMut`] makes.

use std::fmt;
use std::path::Path;

use salar_data::{Result, ahead};

use crate::{Command, Host, HostMut};

/// A change that is about to be made. It names no content and no argument, which may be secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change<'a> {
    /// A file is created, replaced or added to.
    Write(&'a Path),
    /// A folder, a link or a special file is created.
    Create(&'a Path),
    /// A path is removed, with all that is below it.
    Remove(&'a Path),
    /// A path gets another name.
    Move { from: &'a Path, to: &'a Path },
    /// The owner, mode, flags or times of a path are set.
    Attributes(&'a Path),
    /// A program runs, which may change anything.
    Run(&'a Path),
}

impl fmt::Display for Change<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Write(path) => write!(f, "write {}", path.display()),
            Self::Create(path) => write!(f, "create {}", path.display()),
            Self::Remove(path) => write!(f, "remove {}", path.display()),
            Self::Move { from, to } => write!(f, "move {} to {}", from.display(), to.display()),
            Self::Attributes(path) => write!(f, "set the attributes of {}", path.display()),
            Self::Run(program) => write!(f, "run {}", program.display()),
        }
    }
}

/// A journal hears of each change before the host makes it.
pub trait Journal: Send + Sync {
    /// Records a change. If this fails, the change is not made.
    fn record(&self, change: Change) -> Result<()>;

    /// Hears how long work is getting on. See [`Host::report_progress`].
    fn progress(&self, _line: &str) {}

    /// Tells whether the journal sees to it that its changes reach the disk.
    fn syncs(&self) -> bool {
        false
    }

    /// Waits until the changes so far are on disk, if the journal sees to that.
    fn sync(&self) -> Result<()> {
        Ok(())
    }
}

impl Host {
    /// Tells whoever watches the job, in one line, what its work is waiting for.
    pub fn report_progress(&self, line: &str) {
        if let Some(journal) = self.journal() {
            journal.progress(line);
        }
    }

    /// Waits until the changes that were made through this host's journal are on disk.
    pub fn sync_changes(&self) -> Result<()> {
        self.journal().map_or(Ok(()), Journal::sync)
    }
}

impl HostMut {
    pub(crate) fn record(&self, change: Change) -> Result<()> {
        ahead::effect();
        self.journal().map_or(Ok(()), |journal| journal.record(change))
    }

    pub(crate) fn record_run(&self, command: &Command) -> Result<()> {
        self.record(Change::Run(command.argv.first().map_or(Path::new(""), Path::new)))
    }
}
