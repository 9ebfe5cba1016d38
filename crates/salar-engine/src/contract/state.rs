//! States, and what one works with.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use parking_lot::Mutex;
use salar_compile::{Chunk, Graph};
use salar_data::{Arguments, Error, Result, Str};
use salar_host::{Host, HostMut};

use crate::history::{Recorder, Watcher};
use crate::job::Memory;
use crate::run::{Aggregation, FileLocks, Ledger, Pass};
use crate::{Made, Outcome, Plan, Scope};

/// A state, such as `file.managed`. The implementing struct holds its arguments.
///
/// No state asks whether the run is dry: a dry run is `check` without `apply`. When `check` fails
/// for want of something that an earlier state could create, it marks the error with
/// [`Error::missing`], and a dry run forgives it if an earlier plan would.
pub trait State: Arguments {
    /// The work that `check` hands to `apply`.
    type Work;

    /// Whether [`State::react`] is implemented. Otherwise `watch` acts as `require`.
    const REACTS: bool = false;

    /// The arguments that the engine leaves to the state although it has a meaning for them, as
    /// `file.managed` has its own `check_cmd`.
    const KEEPS: &'static [&'static str] = &[];

    /// Whether the state reads a file, changes a part and writes it back. Such states take turns
    /// when they run in parallel, so that no edit is lost.
    const EDITS: bool = false;

    /// Whether every value in the state's changes is a piece of its file. They are hidden if only the
    /// file's owner may read it, as a `diff` always is.
    const QUOTES_FILE: bool = false;

    /// Returns the path that the state changes, if its arguments name one.
    fn target(&self) -> Target<'_> {
        Target::None
    }

    /// Returns the paths that the state makes, which a `clean` of `folder` keeps with all that they
    /// hold. A state that fills `folder` itself, or one above it, names what it puts there.
    fn makes(&self, _cx: &Step, _folder: &Path) -> Result<Vec<PathBuf>> {
        Ok(self.target().path().map(PathBuf::from).into_iter().collect())
    }

    /// Compares the system with the arguments, and changes nothing.
    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>>;

    /// Does the work that `check` planned.
    fn apply(&self, work: Self::Work, cx: &Step, host: &HostMut) -> Result<Outcome>;

    /// Asks the other engine what the work of a [`Plan::delegated`] would do.
    fn rehearse(&self, _work: Self::Work, _cx: &Step) -> Result<Outcome> {
        Ok(Outcome::pending("The work would be done"))
    }

    /// Plans the answer to a change in a watched state: Salt's `mod_watch`.
    fn react(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        self.check(cx)
    }

    /// Finds what is wrong with the arguments without looking at the machine, for `salar check`.
    fn lint(&self, _cx: &Step) -> Result<()> {
        Ok(())
    }

    /// Tells whether an entry of the `#[arg(extra)]` field has an effect. If not, the user is
    /// warned.
    fn uses(&self, _extra: &str) -> bool {
        true
    }

    /// Tells whether an entry that the state uses is meant as it is, although it looks like a
    /// misspelt argument. A template's variable `users` is such an entry.
    fn expects(&self, _extra: &str, _cx: &Step) -> bool {
        false
    }
}

/// The path that a state changes. The engine refuses work that a user's link would lead astray,
/// and keeps parallel states on one path apart.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    None,
    /// If the path is a link, the state changes what it leads to.
    Followed(&'a Path),
    /// If the path is a link, the state changes the link, or looks at it before it follows it.
    Itself(&'a Path),
}

impl<'a> Target<'a> {
    /// Returns the path, if there is one.
    pub fn path(self) -> Option<&'a Path> {
        match self {
            Self::None => None,
            Self::Followed(path) | Self::Itself(path) => Some(path),
        }
    }
}

/// A step is what a state works with. It offers all that its [`Scope`] does.
pub struct Step<'a> {
    pub(crate) scope: &'a Scope,
    /// The host carries the state's `runas` and `umask`.
    pub host: &'a Host,
    /// The declaration that is being run.
    pub chunk: &'a Chunk,
    pub(crate) saltenv: Str,
    pub(crate) graph: &'a Graph,
    pub(crate) index: usize,
    pub(crate) triggers: Option<&'a [usize]>,
    pub(crate) memory: &'a Memory,
    pub(crate) ledger: &'a Ledger<'a>,
    pub(crate) aggregation: &'a Aggregation,
    /// Only a run that has parallel states has them.
    pub(crate) file_locks: Option<&'a FileLocks>,
    pub(crate) warnings: Mutex<Vec<Error>>,
    pub(crate) pass: &'a Pass,
    /// Only a state whose work is recorded in the history has one.
    pub(crate) recorder: Option<&'a Recorder>,
}

/// The numbers of a run's chunks by their names, once a state has asked for them.
#[derive(Default)]
struct Namesakes(OnceLock<foldhash::HashMap<Str, Vec<usize>>>);

impl Deref for Step<'_> {
    type Target = Scope;

    fn deref(&self) -> &Scope {
        self.scope
    }
}

impl Step<'_> {
    /// Returns the environment that `salt://` paths belong to.
    pub fn saltenv(&self) -> &str {
        &self.saltenv
    }

    /// Returns the states that this one requires or watches, however the requisite was written.
    pub fn required(&self) -> impl Iterator<Item = &Chunk> {
        self.graph.required_by(self.index)
    }

    /// Tells whether the state runs only if another has changed or failed.
    pub fn is_conditional(&self) -> bool {
        self.graph.is_conditional(self.index)
    }

    /// Returns all the states of the run, whether or not their turn has come.
    pub fn states(&self) -> impl Iterator<Item = &Chunk> {
        self.graph.chunks.iter()
    }

    /// Returns what the states that this one requires, directly or through others, make in
    /// `folder`.
    pub fn made_by_required(&self, folder: &Path) -> Result<Vec<Made<'_>>> {
        crate::run::made_by_required(self, folder)
    }

    /// Keeps the states that edit files waiting, for one that edits through a function.
    pub fn hold_edits(&self) -> impl Sized {
        self.file_locks.map(|locks| locks.hold(self.host, None, true))
    }

    /// Returns the states that require or watch this one.
    pub fn dependents(&self) -> impl Iterator<Item = &Chunk> {
        self.graph.requiring(self.index)
    }

    /// Returns the other states of the run that have this one's `name`.
    pub fn namesakes(&self) -> impl Iterator<Item = &Chunk> {
        let (chunks, all) = (&self.graph.chunks, self.shared::<Namesakes>());
        let by_name = all.0.get_or_init(|| {
            let mut by_name = foldhash::HashMap::<_, Vec<_>>::default();
            for (index, chunk) in chunks.iter().enumerate() {
                by_name.entry(chunk.name.to_str()).or_default().push(index);
            }
            by_name
        });
        let found = by_name.get(&self.chunk.name.to_str()).cloned().unwrap_or_default();
        found.into_iter().filter(|index| *index != self.index).map(|index| &chunks[index])
    }

    /// Returns the watched states that changed, during [`State::react`].
    pub fn triggers(&self) -> impl Iterator<Item = &Chunk> {
        self.triggers.into_iter().flatten().map(|index| &self.graph.chunks[*index])
    }

    /// Tells whether the state has a watched change to answer. A state whose own changes are no answer
    /// asks this, because [`State::react`] is called only if it has none.
    pub fn is_triggered(&self) -> bool {
        self.triggers.is_some()
    }

    /// Returns the time of the change that the state is to answer, if there is one. It stays the same while a failed
    /// reaction is tried again, so a state can tell which parts of the reaction are done.
    pub fn triggered_at(&self) -> Option<std::time::SystemTime> {
        Some(
            self.ledger
                .time_of(self.index, self.triggers?)
                .unwrap_or_else(std::time::SystemTime::now),
        )
    }

    /// Returns the one `T` of this run, where states leave things for each other.
    pub fn shared<T: Default + Send + Sync + 'static>(&self) -> std::sync::Arc<T> {
        self.memory.get()
    }

    /// Notes that the state is about to change something, so that the reactions to that are not lost.
    /// The engine does so for a built-in state.
    pub fn before_change(&self) {
        self.begin_work(None, true);
    }

    /// Notes that the state starts to change its target, or whatever it may if it `is_custom`.
    pub(crate) fn begin_work(&self, target: Option<&Path>, is_custom: bool) {
        self.ledger.before_change(self.index, target);
        let Some(recorder) = self.recorder else { return };
        let reactors = self.ledger.reactors_of(self.index).map(|index| &self.graph.chunks[index]);
        let services =
            reactors.filter(|chunk| chunk.state == "service" && chunk.function == "running");
        let watcher =
            |chunk: &Chunk| Watcher { service: chunk.name.to_str(), reloads: chunk.flag("reload") };
        recorder.arm(services.map(watcher).collect(), target.is_some(), is_custom);
    }

    /// Adds a warning to the state's report.
    pub fn warn(&self, warning: Error) {
        self.warnings.lock().push(warning.at(self.chunk.location()));
    }

    /// Points an error at the line of one argument, rather than at the state.
    pub fn blame(&self, argument: &str, error: Error) -> Error {
        error.at(self.chunk.argument_location(argument))
    }
}
