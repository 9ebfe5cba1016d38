//! What runs on the master itself: runners, and the wheel that manages keys.

mod cache;
mod fileserver;
mod jobs;
mod manage;
mod mine;
mod pillar;
mod resource;
mod state;
mod wheel;

use salar_data::secrets::KNOWN;
use salar_data::{Args, Map, Result, Value, map};
use salar_engine::{Arguments, Call, Caller, Registry, Session};
use salar_host::HostMut;
pub use state::print_events_with;

use crate::MasterData;
use crate::client::{Order, operator};
use crate::daemon::catch_panic;
use crate::fields::Fields;
use crate::job::{Answer, Target, Work, new_jid, pack_arguments, with_named};
use crate::note::note;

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
            &mine::MODULE,
            &pillar::MODULE,
            &resource::MODULE,
            &state::MODULE,
        ];
        match self {
            Self::Runner => Registry::new([]).narrowed("`salar run`", &runners, |_, _| true),
            Self::Wheel => Registry::new([]).narrowed("the wheel", &[&wheel::MODULE], |_, _| true),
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
    pub(crate) fn run(&self, session: &Session, family: Family) -> Result<Answer> {
        let args = Args { positional: self.arg.clone(), ..Args::from_map(&self.extra) };
        call(session, family, &self.name, with_named(args, &self.kwarg))
    }
}

fn call(session: &Session, family: Family, name: &str, args: Args) -> Result<Answer> {
    MasterData::of(session)?;
    let host = HostMut::new(session.host().clone());
    let cx = Call::new(session, &host, Caller::Job);
    let value = family.registry().function(name)?.call(&cx, args);
    Ok(Answer {
        value: value.map_err(|error| error.context(format_args!("`{name}`")))?,
        retcode: cx.retcode(),
    })
}

/// Makes an order in the name of whoever started the session's work.
pub(crate) fn order(session: &Session, target: Target, work: Work) -> Order {
    Order {
        target,
        work,
        user: session.setting("__user").map_or_else(operator, |user| user.to_string()),
        metadata: None,
    }
}

/// One call of a runner as a job of its own, with events and a place in the job store.
pub struct Run {
    session: Session,
    family: Family,
    name: String,
    args: Args,
    pub jid: String,
    pub tag: String,
    /// The fields that both of the run's events have.
    event: Map,
    stored: bool,
}

impl Run {
    /// Stores and announces a run. The session must be one that nothing else uses.
    pub fn begin(
        session: Session,
        family: Family,
        name: &str,
        args: Args,
        user: &str,
    ) -> Result<Self> {
        family.registry().function(name)?;
        let master_data = MasterData::of(&session)?;
        let kind = family.name();
        let prefix = if family == Family::Runner { "run" } else { "wheel" };
        let (function, arguments) =
            (format!("{kind}.{name}"), KNOWN.redact_value(&pack_arguments(args.clone())));
        // Looking at the store must not fill it, and keys and pillar stay out of it.
        let mut stored = family == Family::Runner
            && !["jobs.", "cache.", "pillar."].iter().any(|module| name.starts_with(module));
        stored &= master_data.opts.allows("job_cache") && master_data.opts.allows("runner_returns");
        let load = map! { "fun" => &function, "arg" => &arguments, "tgt" => session.id(), "tgt_type" => "list", "user" => user };
        let jid = if stored { master_data.store()?.add_job(&load, &[])? } else { new_jid()? };
        session.opts().update(&map! { "jid" => &jid, "__user" => user });
        let event =
            map! { "fun" => function, "jid" => &jid, "user" => user, "fun_args" => arguments };
        let run = Self {
            tag: format!("salt/{prefix}/{jid}"),
            session,
            family,
            name: name.into(),
            args,
            jid,
            event,
            stored,
        };
        run.announce("new", run.event.shallow_copy());
        Ok(run)
    }

    fn announce(&self, stage: &str, data: Map) {
        let sent =
            MasterData::of(&self.session).and_then(|data| data.try_connect()).and_then(|master| {
                master.map_or(Ok(()), |mut master| {
                    master.fire(&format!("{}/{stage}", self.tag), data)
                })
            });
        sent.unwrap_or_else(|error| note!(Warn, "a runner's event was not sent", cause = error));
    }

    /// Calls the function, and returns its answer and the data of the run's last event.
    pub fn finish(self) -> (Result<Answer>, Map) {
        let outcome =
            catch_panic(|| call(&self.session, self.family, &self.name, self.args.clone()));
        let unmasks = self.name.starts_with("pillar.")
            && self.args.get("unmask").is_some_and(Value::is_truthy);
        let outcome = outcome.map_err(|error| error.redacted()).map(|answer| {
            if unmasks {
                answer
            } else {
                Answer { value: KNOWN.redact_value(&answer.value), ..answer }
            }
        });
        let Answer { value, retcode } = outcome.clone().unwrap_or_else(Answer::failure);
        let returned = map! { "return" => value, "retcode" => retcode, "success" => retcode == 0 };
        let keep = || {
            MasterData::of(&self.session)?.store()?.add_return(
                &self.jid,
                &self.session.id(),
                &returned,
            )
        };
        if let Some(Err(error)) = self.stored.then(keep) {
            note!(Error, "a runner's result was not stored", jid = self.jid, cause = error);
        }
        let event = self.event.shallow_copy();
        event.update(&returned);
        let announced = event.shallow_copy();
        if !self.stored {
            announced.remove("return");
        }
        self.announce("ret", announced);
        (outcome, event)
    }
}
