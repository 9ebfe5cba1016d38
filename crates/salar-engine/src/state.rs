use parking_lot::Mutex;
use salar_compile::{Chunk, Graph};
use salar_data::{Error, Result, Str};
use salar_host::{Host, HostMut};

use crate::memory::Memory;
use crate::{Arguments, Outcome, Plan, Session};

/// A state, such as `file.managed`. The implementing struct holds its arguments.
///
/// No state asks whether the run is dry: a dry run is `check` without `apply`. When `check` fails
/// for want of something that an earlier state could create, it marks the error with
/// [`Error::missing`], and a dry run forgives it if an earlier plan would.
pub trait State: Arguments {
    /// What `check` hands to `apply`.
    type Work;

    /// Whether [`State::react`] is implemented. Otherwise `watch` acts as `require`.
    const REACTS: bool = false;

    /// The arguments that the engine leaves to the state although it has a meaning for them, as
    /// `file.managed` has its own `check_cmd`.
    const KEEPS: &'static [&'static str] = &[];

    /// Compares the system with the arguments, and changes nothing.
    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>>;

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

    /// Whether an entry of the `#[arg(extra)]` field has an effect. If not, the user is warned.
    fn uses(&self, _extra: &str) -> bool {
        true
    }
}

/// What a state works with.
pub struct Step<'a> {
    pub session: &'a Session,
    /// Carries the state's `runas` and `umask`.
    pub host: &'a Host,
    /// The declaration that is being run.
    pub chunk: &'a Chunk,
    pub(crate) saltenv: Str,
    pub(crate) graph: &'a Graph,
    pub(crate) index: usize,
    pub(crate) triggers: &'a [usize],
    pub(crate) memory: &'a Memory,
    pub(crate) warnings: Mutex<Vec<Error>>,
}

impl Step<'_> {
    /// The environment that `salt://` paths belong to.
    pub fn saltenv(&self) -> &str {
        &self.saltenv
    }

    /// The states that this one requires or watches, however the requisite was written.
    pub fn required(&self) -> impl Iterator<Item = &Chunk> {
        self.graph.required_by(self.index)
    }

    /// All the states of the run, whether or not their turn has come.
    pub fn states(&self) -> impl Iterator<Item = &Chunk> {
        self.graph.chunks.iter()
    }

    /// The states that require or watch this one.
    pub fn dependents(&self) -> impl Iterator<Item = &Chunk> {
        self.graph.requiring(self.index)
    }

    /// The other states of the run that have this one's `name`.
    pub fn namesakes(&self) -> impl Iterator<Item = &Chunk> {
        let others = self.graph.chunks.iter().enumerate().filter(|(index, _)| *index != self.index);
        others.map(|(_, chunk)| chunk).filter(|chunk| chunk.name == self.chunk.name)
    }

    /// In [`State::react`], the watched states that changed.
    pub fn triggers(&self) -> impl Iterator<Item = &Chunk> {
        self.triggers.iter().map(|index| &self.graph.chunks[*index])
    }

    /// The one `T` of this run, where states leave things for each other.
    pub fn shared<T: Default + Send + Sync + 'static>(&self) -> std::sync::Arc<T> {
        self.memory.get()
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
