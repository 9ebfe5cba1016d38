//! Returners copy returns and events to another place. A return is safe with the master or in the outbox
//! before they get it, and they get it with its secrets masked.

mod options;
mod pgjsonb;
mod rawfile_json;
mod syslog;

use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use salar_config::Config;
use salar_data::{Args, Arguments, Context, Map, Result, Value, json, map};
use salar_engine::{Job, Module, Scope, Signature};
use salar_python::{Custom, Hosted, Offering};

use crate::daemon::{catch_panic, spawn};
use crate::fields::Fields;
use crate::hosting::host_briefly;
use crate::job::{Answer, Work, new_jid};
use crate::note::note;

pub(crate) const MODULE: Module =
    Module::new("returners", "Where returns and events are copied to.").plugins(&[
        ("returner", Signature::of::<pgjsonb::Options>("pgjsonb")),
        ("returner", Signature::of::<rawfile_json::RawFile>("rawfile_json")),
        ("returner", Signature::of::<syslog::Syslog>("syslog")),
    ]);

/// The fields of a return that are only for the master.
const INTERNAL: [&str; 5] = ["cmd", "masked", "redacted", "ticket", "unmasked"];

/// The returners that a job asks for.
#[derive(Arguments, Clone, Default)]
pub struct Route {
    /// The [returners](../beacons.md#returners) that each minion gives its return to.
    pub ret: Vec<String>,
    /// The prefix of other settings for them.
    pub ret_config: Option<String>,
    /// Options for them, which win over the settings.
    pub ret_kwargs: Option<Map>,
}

impl Route {
    /// Reads the fields of a job. Salt sends empty text for what is not set.
    pub(crate) fn read(job: &impl Fields) -> Result<Self> {
        let ret_kwargs = if job.flag("ret_kwargs") { job.field("ret_kwargs")? } else { None };
        Ok(Self { ret: job.field("ret")?, ret_config: job.text("ret_config"), ret_kwargs })
    }

    /// Sets the fields of a job.
    pub(crate) fn write(&self, job: &Map) {
        job.insert("ret", names_in(&self.ret).join(","));
        job.update(&self.options());
    }

    /// Returns the route with further returners.
    pub(crate) fn and(mut self, more: &[String]) -> Self {
        self.ret.extend_from_slice(more);
        self
    }

    /// Tells whether the route names no returner.
    pub(crate) fn is_empty(&self) -> bool {
        names_in(&self.ret).is_empty()
    }

    fn options(&self) -> Map {
        let options = map! { "ret_config" => self.ret_config.clone(), "ret_kwargs" => self.ret_kwargs.clone() };
        options.edit(|fields| fields.retain(|_, value| value.is_truthy()));
        options
    }

    /// Gives the result of `salar call` to the returners. It may stop the job, and so comes last.
    pub fn deliver_answer(&self, job: &Job, work: &Work, answer: &Answer) -> Result<()> {
        if !self.is_empty() {
            let load = work.report(std::slice::from_ref(answer), job.settings(), job.secrets());
            load.insert("jid", new_jid()?);
            self.deliver(job, &[load], true);
        }
        Ok(())
    }

    /// Gives returns to all the returners at once, and logs each that fails. One that takes too long stops
    /// the job. The tree is looked at for its own version of a built-in one only if it `can_be_read`.
    pub(crate) fn deliver(&self, job: &Job, loads: &[Map], can_be_read: bool) {
        let (limit, (sender, outcomes)) = (job.settings().plugins.returner_timeout, channel());
        let mut busy = names_in(&self.ret);
        for name in busy.clone() {
            let (route, job, loads, sender) =
                (self.clone(), job.clone(), loads.to_vec(), sender.clone());
            let started = spawn("returner", move || {
                let outcome = catch_panic(|| route.deliver_to(&name, &job, &loads, can_be_read));
                // Nobody listens once the time is up.
                let _ = sender.send((name, outcome.map_err(|error| error.redacted(job.secrets()))));
            });
            started
                .unwrap_or_else(|error| note!(Error, "a returner was not started", cause = error));
        }
        drop(sender);

        let started = Instant::now();
        let left = || {
            if limit.is_zero() { Duration::MAX } else { limit.saturating_sub(started.elapsed()) }
        };
        while let Ok((name, outcome)) = outcomes.recv_timeout(left()) {
            outcome.unwrap_or_else(|error| {
                note!(Error, "a returner failed", returner = name, cause = error)
            });
            busy.retain(|other| *other != name);
        }
        if !busy.is_empty() {
            note!(
                Error,
                "a returner took longer than `returner_timeout`",
                returner = busy.join(",")
            );
            job.cancel().cancel();
        }
    }

    fn deliver_to(&self, name: &str, job: &Job, loads: &[Map], can_be_read: bool) -> Result<()> {
        let mut returner = open(job, name, self, "returner", can_be_read)?;
        let one = |load: &Map| {
            let returned = load.deep_copy()?;
            returned.edit(|fields| fields.retain(|key, _| !INTERNAL.iter().any(|it| key == it)));
            returned.insert("id", job.id());
            returner.take_return(returned)
        };
        // One return that is refused must not cost the others.
        loads.iter().map(one).fold(Ok(()), Result::and)
    }
}

/// Returns each name once. An entry may be several names with commas between them.
pub fn names_in(entries: &[String]) -> Vec<String> {
    let names = entries
        .iter()
        .flat_map(|entry| entry.split(','))
        .map(str::trim)
        .filter(|name| !name.is_empty());
    names.map(String::from).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

/// Returns the returner of `master_job_cache`, unless that is Salt's default.
pub fn of_jobs(config: &Config) -> Option<String> {
    config
        .plugins
        .master_job_cache
        .clone()
        .filter(|name| !["", "local_cache"].contains(&name.as_str()))
}

/// Tells whether a returner needs no Python.
pub fn is_built_in(name: &str) -> bool {
    MODULE.plugins.iter().any(|(_, signature)| signature.name == name)
}

/// A returner that has read its options.
pub(crate) trait Returner {
    /// Takes one return.
    fn take_return(&mut self, returned: Map) -> Result<()>;

    /// Takes a job that was published, if the returner keeps those.
    fn take_job(&mut self, _job: Map) -> Result<()> {
        Ok(())
    }

    /// Takes events, each a map of `tag` and `data`.
    fn take_events(&mut self, events: &[Value]) -> Result<()>;
}

/// Finds a returner and reads its options. One in Python must have `function`.
pub(crate) fn open(
    job: &Job,
    name: &str,
    route: &Route,
    function: &str,
    can_be_read: bool,
) -> Result<Box<dyn Returner>> {
    let custom = Custom::of(job);
    let is_own = can_be_read && custom.has_own(Offering::Returner, name).unwrap_or(false);
    Ok(match name {
        "pgjsonb" if !is_own => {
            Box::new(options::read::<pgjsonb::Options>(job, "returner.pgjsonb", route)?.open(job)?)
        }
        "rawfile_json" if !is_own => {
            Box::new(options::read::<rawfile_json::RawFile>(job, name, route)?)
        }
        "syslog" if !is_own => Box::new(options::read::<syslog::Syslog>(job, name, route)?),
        _ => {
            host_briefly(job);
            let function = custom.require_hosted(Offering::Returner, name, function)?;
            Box::new(InPython {
                scope: Scope::clone(job),
                name: name.into(),
                function,
                options: route.options(),
            })
        }
    })
}

/// A returner of the tree's, or of an installed Salt.
struct InPython {
    scope: Scope,
    name: String,
    function: Hosted,
    /// The fields that tell it of the job's own options.
    options: Map,
}

impl Returner for InPython {
    fn take_return(&mut self, returned: Map) -> Result<()> {
        returned.update(&self.options);
        self.function.call(&self.scope, Args::new().arg(returned)).map(drop)
    }

    fn take_job(&mut self, job: Map) -> Result<()> {
        let save = Custom::of(&self.scope).hosted(Offering::Returner, &self.name, "save_load")?;
        let args = Args::new().arg(job.raw("jid")).arg(job);
        save.map_or(Ok(()), |save| save.call(&self.scope, args).map(drop))
    }

    fn take_events(&mut self, events: &[Value]) -> Result<()> {
        self.function.call(&self.scope, Args::new().arg(events.to_vec())).map(drop)
    }
}

/// Writes a value as one line of strict JSON. What JSON lacks becomes text, and so that PostgreSQL takes
/// it, a zero byte becomes U+FFFD.
fn as_json(value: &Value) -> Result<String> {
    fn plain(value: &Value) -> Value {
        match value {
            Value::Map(map) => map
                .entries()
                .iter()
                .map(|(key, it)| (plain(&plain(key).to_str().into()), plain(it)))
                .collect::<Map>()
                .into(),
            Value::List(list) | Value::Tuple(list) => list.items().iter().map(plain).collect(),
            Value::Bytes(bytes) => plain(&String::from_utf8_lossy(bytes).as_ref().into()),
            Value::Str(text) if text.contains('\0') => {
                text.as_str().replace('\0', "\u{fffd}").into()
            }
            Value::Float(number) if !number.is_finite() => value.to_str().into(),
            Value::Object(_) => value.to_str().into(),
            other => other.clone(),
        }
    }
    value.check_size()?;
    json::dump(&plain(value), &json::Style::default()).context(|| "cannot write it as JSON")
}
