//! What runs on the master itself: runners, and the wheel that manages keys.

mod banks;
mod cache;
mod event;
mod fileserver;
mod job;
mod jobs;
mod key_regen;
mod manage;
mod matching;
mod migrate;
mod mine;
mod offline;
mod over_ssh;
mod pillar;
mod reactor;
mod resource;
mod rollout;
mod salt;
mod saltutil;
mod settings;
mod state;
mod survey;
mod under_way;
mod wheel;
mod wheel_reads;

use std::sync::Arc;

pub use job::{RunnerCall, RunnerJob};
use salar_data::{Args, Arguments, Map, Result, Value};
use salar_engine::source::FunctionRef;
use salar_engine::{Call, Caller, JobOptions, Registry, Scope};
use salar_host::HostMut;
use salar_python::{Custom, Offering};
pub(crate) use salt::publish;

use crate::client::{Order, operator};
use crate::hosting::host_briefly;
use crate::job::{Answer, Target, Work, with_named};
use crate::{MasterData, Platform};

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

    /// Returns the module and the name of a function that only Python can have.
    fn in_python(self, name: &str) -> Option<(&str, &str)> {
        name.split_once('.')
            .filter(|_| self == Self::Runner && self.registry().find_function(name).is_none())
    }

    /// Fails unless a function is built in or may be in Python. It loads no module.
    pub(crate) fn check(self, scope: &Scope, name: &str) -> Result<()> {
        match self.in_python(name) {
            Some((module, function))
                if Custom::of(scope).may_host(Offering::Runner, module, function)? =>
            {
                Ok(())
            }
            _ => self.registry().function(name).map(drop),
        }
    }

    /// Checks a function as [`Family::check`] does, and starts a job for that only if it must.
    pub(crate) fn check_on(
        self,
        data: &Arc<MasterData>,
        platform: &Platform,
        name: &str,
    ) -> Result<()> {
        match self.in_python(name) {
            Some(_) => self.check(&*data.job(platform, JobOptions::default())?, name),
            None => self.registry().function(name).map(drop),
        }
    }

    /// Finds a built-in function, or else a runner of the tree's or of an installed Salt. The built-in ones
    /// come first, so that they work while the file roots cannot be read.
    pub(crate) fn find(self, scope: &Scope, name: &str) -> Result<FunctionRef> {
        if let Some((module, function)) = self.in_python(name) {
            host_briefly(scope);
            if let Some(found) = Custom::of(scope).hosted(Offering::Runner, module, function)? {
                return Ok(found.into_function());
            }
        }
        self.registry().function(name).map(|entry| FunctionRef::Static(entry))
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
            &rollout::MODULE,
            &state::MODULE,
            &event::MODULE,
            &reactor::MODULE,
            &salt::MODULE,
            &saltutil::MODULE,
            &settings::CONFIG,
            &settings::SDB,
            &survey::MODULE,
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
        let function = family.find(scope, &self.name)?;
        let cx = Call::changing(scope, host, Caller::Job);
        let output = cx.enter(&self.name, &*function, with_named(args, &self.kwarg))?;
        Ok(Answer { value: output.to_value(), retcode: cx.retcode() })
    }
}

/// Makes an order in the name of whoever started the job.
pub(crate) fn order(scope: &Scope, target: Target, work: Work) -> Order {
    let user = scope.user().map_or_else(operator, |user| user.to_string());
    let secrets = scope.secrets().within(&work.arguments);
    Order { user, secrets, ..Order::new(target, work) }
}
