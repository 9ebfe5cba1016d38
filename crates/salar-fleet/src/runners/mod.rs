//! What runs on the master itself: runners, and the wheel that manages keys.

mod cache;
mod fileserver;
mod job;
mod jobs;
mod manage;
mod matching;
mod mine;
mod offline;
mod pillar;
mod resource;
mod state;
mod wheel;
mod wheel_reads;

pub use job::{RunnerCall, RunnerJob};
use salar_data::{Args, Arguments, Map, Result, Value};
use salar_engine::{Call, Caller, Registry, Scope};
use salar_host::HostMut;

use crate::MasterData;
use crate::client::{Order, Reveal, operator};
use crate::job::{Answer, Target, Work, with_named};

/// The two kinds of function that run on the master.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Runner,
    Wheel,
}

impl Family {
    /// Returns the word for the family in rights, in the API's clients and in a job's function.
    pub fn name(self) -> &'static str {
        match self {
            Self::Runner => "runner",
            Self::Wheel => "wheel",
        }
    }

    /// Returns the functions of the family.
    pub fn registry(self) -> Registry {
        let runners = [
            &cache::MODULE,
            &fileserver::MODULE,
            &fileserver::GIT_PILLAR,
            &jobs::MODULE,
            &manage::MODULE,
            &matching::MODULE,
            &mine::MODULE,
            &offline::MODULE,
            &pillar::MODULE,
            &resource::MODULE,
            &state::MODULE,
        ];
        match self {
            Self::Runner => Registry::new("`salar run`", &runners),
            Self::Wheel => Registry::new(
                "the wheel",
                &[&wheel::MODULE, &wheel_reads::CONFIG, &wheel_reads::MINIONS],
            ),
        }
    }
}

/// A call that is a part of other work, and leaves no record of its own.
#[derive(Arguments)]
pub(crate) struct NestedCall {
    /// Its name, such as `manage.up`.
    pub name: String,
    /// Its arguments.
    arg: Vec<Value>,
    /// Its named arguments.
    #[arg(default)]
    kwarg: Map,
    /// More named arguments.
    #[arg(extra)]
    extra: Map,
}

impl NestedCall {
    /// Calls the runner or the wheel function, which may change the master's records.
    pub(crate) fn run(&self, scope: &Scope, host: &HostMut, family: Family) -> Result<Answer> {
        MasterData::of(scope)?;
        let args = Args { positional: self.arg.clone(), ..Args::from_map(&self.extra) };
        let function = family.registry().function(&self.name)?;
        let cx = Call::changing(scope, host, Caller::Job);
        let output = cx.enter(&self.name, function, with_named(args, &self.kwarg))?;
        Ok(Answer { value: output.to_value(), retcode: cx.retcode() })
    }
}

/// Makes an order in the name of whoever started the job.
pub(crate) fn order(scope: &Scope, target: Target, work: Work) -> Order {
    let user = scope.user().map_or_else(operator, |user| user.to_string());
    let secrets = scope.secrets().within(&work.arguments);
    Order {
        target,
        work,
        user,
        metadata: None,
        secrets,
        reveal: Reveal::Nothing,
        handling: Default::default(),
    }
}
