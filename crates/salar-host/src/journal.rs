//! The record of the changes that a [`HostMut`] makes.

use std::fmt;
use std::io::Read;
use std::path::Path;

use salar_data::{Result, Str, Value, ahead};

use crate::{Command, Host, HostMut};

/// A change that is about to be made. It names no content and no argument, which may be secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change<'a> {
    /// A file is created, replaced or added to.
    Write(&'a Path),
    /// A folder, a link or a special file is created.
    Create(&'a Path),
    /// A file gets a further name.
    Link { from: &'a Path, to: &'a Path },
    /// A path is removed, with all that is below it.
    Remove(&'a Path),
    /// A path gets another name.
    Move { from: &'a Path, to: &'a Path },
    /// The owner, mode, flags or times of a path are set.
    Attributes(&'a Path),
    /// A program runs, which may change anything.
    Run(&'a Path),
    /// A program is about to change what is at or below a path, and nothing else.
    Tree(&'a Path),
}

/// A thing is something other than a path that an undo can bring back, such as a user.
#[derive(Clone, Debug, Default)]
pub struct Thing {
    /// The kind names the code that knows how to bring the thing back.
    pub kind: Str,
    pub name: Str,
    /// The server that has the thing. It is empty for this machine.
    pub place: Str,
    /// This holds whatever else is needed to find the thing again.
    pub key: Value,
}

impl Thing {
    /// Names a thing of this machine.
    pub fn new(kind: &str, name: &str) -> Self {
        Self { kind: kind.into(), name: name.into(), ..Self::default() }
    }

    /// Tells whether both stand for one thing.
    pub fn is(&self, other: &Self) -> bool {
        (&self.kind, &self.name, &self.place) == (&other.kind, &other.name, &other.place)
    }
}

/// A note tells a journal what it could not learn from the changes alone.
#[derive(Clone, Copy)]
pub enum Note<'a> {
    /// A thing is about to be changed. The journal looks at it now and afterwards.
    Changing(&'a Thing),
    /// A thing is about to be changed, and is now like this.
    Found(&'a Thing, &'a Value),
    /// A thing has been changed, and is now like this.
    Left(&'a Thing, &'a Value),
    /// A part of the work can never be taken back, for this reason.
    Irreversible(&'a str),
}

impl fmt::Display for Change<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Write(path) => write!(f, "write {}", path.display()),
            Self::Create(path) | Self::Link { to: path, .. } => {
                write!(f, "create {}", path.display())
            }
            Self::Remove(path) => write!(f, "remove {}", path.display()),
            Self::Move { from, to } => write!(f, "move {} to {}", from.display(), to.display()),
            Self::Attributes(path) => write!(f, "set the attributes of {}", path.display()),
            Self::Run(program) => write!(f, "run {}", program.display()),
            Self::Tree(path) => write!(f, "let a program change {}", path.display()),
        }
    }
}

/// A journal hears of each change before the host makes it.
pub trait Journal: Send + Sync {
    /// Records a change. If this fails, the change is not made.
    fn record(&self, change: Change) -> Result<()>;

    /// Records a write that leaves its path as it is until [`Journal::announce`] has been called.
    fn record_staged(&self, path: &Path) -> Result<()> {
        self.record(Change::Write(path))
    }

    /// Hears what a file is about to hold, once that is known and before it is in place.
    fn announce(&self, _path: &Path, _content: &mut dyn Read) {}

    /// Takes a note for a later undo.
    fn note(&self, _note: Note) {}

    /// Tells whether the journal keeps what a later undo needs.
    fn keeps_history(&self) -> bool {
        false
    }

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

    /// Tells whether notes for a later undo are of any use.
    pub fn keeps_history(&self) -> bool {
        self.journal().is_some_and(Journal::keeps_history)
    }

    /// Gives the journal a note for a later undo.
    pub fn note(&self, note: Note) {
        if let Some(journal) = self.journal() {
            journal.note(note);
        }
    }

    /// Says that the commands which follow change this thing of the machine, so that they can be undone.
    pub fn will_change(&self, kind: &str, name: &str) {
        self.note(Note::Changing(&Thing::new(kind, name)));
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

    pub(crate) fn record_staged(&self, path: &Path) -> Result<()> {
        ahead::effect();
        self.journal().map_or(Ok(()), |journal| journal.record_staged(path))
    }

    /// Says that the commands which follow change what is at or below a path, so that they can be undone.
    pub fn will_change_tree(&self, path: impl AsRef<Path>) -> Result<()> {
        self.record(Change::Tree(path.as_ref()))
    }

    pub(crate) fn announce(&self, path: &Path, mut content: impl Read) {
        if let Some(journal) = self.journal() {
            journal.announce(path, &mut content);
        }
    }

    pub(crate) fn record_run(&self, command: &Command) -> Result<()> {
        self.record(Change::Run(command.argv.first().map_or(Path::new(""), Path::new)))
    }
}
