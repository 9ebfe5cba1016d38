//! The schedule as functions and states see it: the running minion's, or else the one on disk.

use std::path::PathBuf;

use salar_data::{Arguments, Context, Map, Result, Source, Value, bail, error, map, merge, yaml};
use salar_engine::Scope;
use salar_host::{Attributes, HostMut, Lock};

use super::Timing;
use crate::daemon::own_folder;
use crate::fields::Fields;
use crate::minion::local;

/// Where a change goes.
#[derive(Arguments)]
pub struct Storage {
    /// Keep it in `minion.d/_schedule.conf`.
    #[arg(default = true)]
    pub persist: bool,
    /// Change only that file, and not the running minion.
    #[arg(default)]
    pub offline: bool,
}

impl Storage {
    pub const EVERYWHERE: Self = Self { persist: true, offline: false };
}

/// What a job does and when.
#[derive(Arguments)]
#[arg(refuse(once_fmt = "write `once` as 2030-01-31T17:00:00",))]
pub struct Definition {
    /// The function to call.
    pub function: Option<String>,
    /// Its arguments.
    job_args: Option<Vec<Value>>,
    /// Its named arguments.
    job_kwargs: Option<Map>,
    /// An interval. It adds up with `minutes`, `hours` and `days`.
    seconds: Option<Value>,
    /// An interval.
    minutes: Option<Value>,
    /// An interval.
    hours: Option<Value>,
    /// An interval.
    days: Option<Value>,
    /// A time or a list of them, such as `5:00pm`, `Monday 17:00` or `2030-01-31 17:00`.
    when: Option<Value>,
    /// A cron line of five fields.
    cron: Option<Value>,
    /// One date and time.
    once: Option<Value>,
    /// Start up to this many seconds late, or between a `start` and an `end`.
    splay: Option<Value>,
    /// Run only between a `start` and an `end`, or with `invert` only outside them.
    range: Option<Value>,
    /// Do not run between a `start` and an `end`.
    skip_during_range: Option<Value>,
    /// Do not run before this time.
    after: Option<Value>,
    /// Do not run after this time.
    until: Option<Value>,
    /// Also run when the minion starts, or the job is added. The default for an interval.
    run_on_start: Option<Value>,
    /// Send the result to the master. The default is true.
    return_job: Option<Value>,
    /// The [returners](../beacons.md#returners) that get the result too.
    returner: Option<Value>,
    /// The prefix of other settings for them.
    return_config: Option<String>,
    /// Options for them, which win over the settings.
    return_kwargs: Option<Map>,
    /// Sent with the result.
    metadata: Option<Value>,
    /// How many copies may run at once.
    #[arg(default = 1)]
    maxrunning: usize,
    /// When false, `maxrunning` does not hold.
    #[arg(default = true)]
    jid_include: bool,
    /// Whether it runs at all.
    #[arg(default = true)]
    enabled: bool,
}

impl Definition {
    /// Returns the job as it is stored. Without a `function`, it keeps that of `old`.
    pub(super) fn to_job(&self, name: &str, old: Option<&Value>) -> Result<Value> {
        let job = map! {
            "function" => self.function.clone().or_else(|| old?.text("function")),
            "args" => self.job_args.clone(), "kwargs" => self.job_kwargs.clone(),
            "seconds" => self.seconds.clone(), "minutes" => self.minutes.clone(), "hours" => self.hours.clone(), "days" => self.days.clone(),
            "when" => self.when.clone(), "cron" => self.cron.clone(), "once" => self.once.clone(), "splay" => self.splay.clone(),
            "range" => self.range.clone(), "skip_during_range" => self.skip_during_range.clone(),
            "after" => self.after.clone(), "until" => self.until.clone(), "run_on_start" => self.run_on_start.clone(),
            "return_job" => self.return_job.clone(), "returner" => self.returner.clone(),
            "return_config" => self.return_config.clone(),
            "return_kwargs" => self.return_kwargs.clone(),
            "metadata" => self.metadata.clone(),
            "maxrunning" => self.maxrunning, "jid_include" => self.jid_include, "enabled" => self.enabled, "name" => name,
        };
        job.edit(|fields| fields.retain(|_, value| !value.is_none()));
        if name.is_empty() || name == "enabled" {
            bail!("`{name}` cannot be the name of a job");
        }
        Timing::read(&job).map(|_| job.into())
    }
}

/// A minion's scheduled jobs: its own, and those from pillar.
pub(super) struct Schedule<'a> {
    scope: &'a Scope,
    /// From the configuration, and from earlier changes.
    pub own: Map,
    pub pillar: Map,
    /// When each job starts next, if a minion runs.
    pub next: Option<Map>,
}

fn file(scope: &Scope) -> Result<PathBuf> {
    let folder = scope.settings().process.config_dir.as_ref().ok_or_else(|| {
        error!("there is no minion configuration to keep a schedule in").hint("name one with -c")
    })?;
    Ok(folder.join("minion.d/_schedule.conf"))
}

/// Returns what the file holds.
pub(super) fn saved(scope: &Scope) -> Result<Option<Map>> {
    let Ok(path) = file(scope) else { return Ok(None) };
    let Some(bytes) = scope.host().read(&path)? else { return Ok(None) };
    Ok(Some(yaml::load(&Source::decode(path.to_string_lossy(), bytes, true)?)?.map("schedule")))
}

impl<'a> Schedule<'a> {
    pub(super) fn read(scope: &'a Scope, offline: bool) -> Result<Self> {
        let running =
            if offline { None } else { local::ask(scope.settings(), local::Request::Schedule)? };
        if let Some(running) = running {
            return Ok(Self {
                scope,
                own: running.map("own"),
                pillar: running.map("pillar"),
                next: Some(running.map("next")),
            });
        }
        let own =
            saved(scope)?.map_or_else(|| merge::replica(&scope.settings().fleet.schedule), Ok)?;
        Ok(Self {
            scope,
            own,
            pillar: if offline { Map::new() } else { scope.pillar()?.map("schedule") },
            next: None,
        })
    }

    /// Reads, changes and writes, with other changes kept out meanwhile.
    pub(super) fn change<T>(
        scope: &'a Scope,
        host: &HostMut,
        storage: &Storage,
        change: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let _lock = Lock::acquire(own_folder(scope.settings())?.join("schedule.lock"))?;
        let schedule = Self::read(scope, storage.offline)?;
        let outcome = change(&schedule)?;
        schedule.write(host, storage).map(|()| outcome)
    }

    fn write(&self, host: &HostMut, storage: &Storage) -> Result<()> {
        if storage.persist || storage.offline {
            let path = file(self.scope)?;
            let style = yaml::Style { layout: yaml::Layout::Block, ..yaml::Style::default() };
            let text = yaml::dump(&map! { "schedule" => self.own.deep_copy()? }.into(), &style)?;
            host.mkdirs(path.parent().unwrap_or(&path), Attributes::default())?;
            // A job's arguments may be secrets.
            host.write_from(
                &path,
                text.as_bytes(),
                if host.exists(&path) { Attributes::default() } else { Attributes::mode(0o600) },
            )?;
        } else if self.next.is_none() {
            bail!("no minion runs, so a change that does not persist would have no effect");
        }
        if self.next.is_some() {
            let request = local::Request::SetSchedule { schedule: self.own.clone() };
            local::ask(self.scope.settings(), request).context(|| "the minion")?;
        }
        Ok(())
    }

    /// Returns a job with its `enabled` filled in.
    pub(super) fn job(&self, name: &str) -> Option<Value> {
        completed(self.own.get(name).or_else(|| self.pillar.get(name))?)
    }

    pub(super) fn existing(&self, name: &str) -> Result<Value> {
        self.job(name).ok_or_else(|| error!("the schedule has no job `{name}`"))
    }

    pub(super) fn remove(&self, name: &str) -> Result<()> {
        self.existing(name)?;
        match self.own.remove(name) {
            Some(_) => Ok(()),
            None => {
                Err(error!("the job `{name}` comes from pillar")
                    .hint("remove it there, or disable it"))
            }
        }
    }

    pub(super) fn switch(&self, name: &str, enabled: bool) -> Result<()> {
        let job = self.existing(name)?;
        if let Some(job) = job.as_map() {
            job.insert("enabled", enabled);
        }
        // A copy that says what pillar says would hide pillar's later changes.
        if self.pillar.get(name).and_then(completed).as_ref() == Some(&job) {
            self.own.remove(name);
        } else {
            self.own.insert(name, job);
        }
        Ok(())
    }
}

fn completed(job: Value) -> Option<Value> {
    let job = job.as_map()?.shallow_copy();
    job.edit(|fields| {
        fields.retain(|key, value| !value.is_none() && !key.to_str().starts_with('_'))
    });
    job.insert("enabled", job.allows("enabled"));
    Some(job.into())
}
