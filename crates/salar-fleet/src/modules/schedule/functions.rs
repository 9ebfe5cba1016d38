use salar_data::{Arguments, Map, Result, Value, bail, error, map, time, yaml};
use salar_engine::{Call, Function};

use super::editor::{Definition, Schedule, Storage, saved};
use crate::fields::Fields;
use crate::minion::local;

fn done(comment: String, changes: Map) -> Value {
    map! { "result" => true, "comment" => comment, "changes" => changes }.into()
}

#[derive(Arguments)]
pub struct Options {
    /// Only say what would change.
    #[arg(default)]
    test: bool,
    #[arg(flatten)]
    storage: Storage,
}

impl Options {
    /// Makes a change to the schedule, or in a test only reports it. `change` gives Salt's
    /// `changes`.
    fn change(
        &self,
        cx: &Call,
        what: &str,
        change: impl FnOnce(&Schedule) -> Result<Map>,
    ) -> Result<Value> {
        Ok(if self.test {
            done(format!("Would have {what}"), change(&Schedule::read(cx, self.storage.offline)?)?)
        } else {
            done(
                format!("Has {what}"),
                Schedule::change(cx, &cx.host_mut()?, &self.storage, change)?,
            )
        })
    }
}

/// List the jobs.
#[derive(Arguments)]
pub struct List {
    /// Also those whose names start with `__`.
    #[arg(default)]
    show_all: bool,
    /// Also those that are disabled.
    #[arg(default = true)]
    show_disabled: bool,
    /// Only those from `opts`, or from `pillar`.
    #[arg(name = "where")]
    source: Option<String>,
    /// Return YAML text, which also says whether each is saved.
    #[arg(default = true)]
    return_yaml: bool,
    /// Read the file, and not the running minion.
    #[arg(default)]
    offline: bool,
}

impl Function for List {
    fn call(self, cx: &Call) -> Result<Value> {
        let schedule = Schedule::read(cx, self.offline)?;
        let names = match self.source.as_deref() {
            None => [schedule.pillar.keys(), schedule.own.keys()].concat(),
            Some("opts") => schedule.own.keys(),
            Some("pillar") => schedule.pillar.keys(),
            Some(other) => bail!("`where` is `opts` or `pillar`, not `{other}`"),
        };
        let names =
            names.iter().map(Value::to_str).filter(|name| self.show_all || !name.starts_with("__"));
        let jobs: Map = names
            .filter_map(|name| {
                Some((
                    name.clone(),
                    schedule.job(&name).filter(|job| self.show_disabled || job.flag("enabled"))?,
                ))
            })
            .collect();
        if let Some(enabled) = schedule.own.get("enabled") {
            jobs.insert("enabled", enabled);
        }
        if !self.return_yaml {
            return Ok(jobs.into());
        }
        let saved = saved(cx)?.unwrap_or_default();
        for (name, job) in jobs.entries().iter() {
            if let Some(job) = job.as_map() {
                job.insert("saved", saved.lookup(name).is_some());
            }
        }
        let style = yaml::Style { layout: yaml::Layout::Block, ..yaml::Style::default() };
        yaml::dump(&map! { "schedule" => jobs }.into(), &style).map(Value::from)
    }
}

/// Add a job.
#[derive(Arguments)]
pub struct Add {
    /// The job.
    name: String,
    #[arg(flatten)]
    definition: Definition,
    #[arg(flatten)]
    options: Options,
}

impl Function for Add {
    fn call(self, cx: &Call) -> Result<Value> {
        let Self { name, definition, options } = &self;
        options.change(cx, &format!("added the job `{name}`"), |schedule| {
            if schedule.job(name).is_some() {
                return Err(
                    error!("the schedule has a job `{name}` already").hint("use `schedule.modify`")
                );
            }
            schedule.own.insert(name, definition.to_job(name, None)?);
            Ok(map! { name => "added" })
        })
    }
}

/// Replace a job. Only its `function` is kept if it is not given.
#[derive(Arguments)]
pub struct Modify {
    #[arg(flatten)]
    job: Add,
}

impl Function for Modify {
    fn call(self, cx: &Call) -> Result<Value> {
        let Add { name, definition, options } = &self.job;
        options.change(cx, &format!("replaced the job `{name}`"), |schedule| {
            let old = schedule.existing(name)?;
            let new = definition.to_job(name, Some(&old))?;
            schedule.own.insert(name, &new);
            Ok(if old == new {
                Map::new()
            } else {
                map! { name => map! { "old" => old, "new" => new } }
            })
        })
    }
}

/// Remove a job.
#[derive(Arguments)]
pub struct Delete {
    /// The job.
    name: String,
    #[arg(flatten)]
    options: Options,
}

impl Function for Delete {
    fn call(self, cx: &Call) -> Result<Value> {
        let name = &self.name;
        self.options.change(cx, &format!("removed the job `{name}`"), |schedule| {
            schedule.remove(name).map(|()| map! { name => "removed" })
        })
    }
}

/// Remove every job but those of pillar.
#[derive(Arguments)]
pub struct Purge {
    #[arg(flatten)]
    options: Options,
}

impl Function for Purge {
    fn call(self, cx: &Call) -> Result<Value> {
        self.options.change(cx, "removed the jobs", |schedule| {
            let names = schedule.own.keys().into_iter().filter(|name| *name != "enabled");
            Ok(names
                .inspect(|name| drop(schedule.own.remove(name)))
                .map(|name| (name, "removed"))
                .collect())
        })
    }
}

/// Let a job run, or keep it from running.
#[derive(Arguments)]
pub struct SwitchJob<const ON: bool> {
    /// The job.
    name: String,
    #[arg(flatten)]
    options: Options,
}

pub(super) const fn word(enabled: bool) -> &'static str {
    if enabled { "enabled" } else { "disabled" }
}

impl<const ON: bool> Function for SwitchJob<ON> {
    fn call(self, cx: &Call) -> Result<Value> {
        let name = &self.name;
        self.options.change(cx, &format!("{} the job `{name}`", word(ON)), |schedule| {
            schedule.switch(name, ON).map(|()| map! { name => word(ON) })
        })
    }
}

/// Turn the whole schedule on or off.
#[derive(Arguments)]
pub struct SwitchAll<const ON: bool> {
    #[arg(flatten)]
    options: Options,
}

impl<const ON: bool> Function for SwitchAll<ON> {
    fn call(self, cx: &Call) -> Result<Value> {
        self.options.change(cx, &format!("{} the schedule", word(ON)), |schedule| {
            schedule.own.insert("enabled", ON);
            Ok(map! { "schedule" => word(ON) })
        })
    }
}

/// Write the minion's schedule to its file.
#[derive(Arguments)]
pub struct Save {}

impl Function for Save {
    fn call(self, cx: &Call) -> Result<Value> {
        Schedule::change(cx, &cx.host_mut()?, &Storage::EVERYWHERE, |_| {
            Ok(done("Has saved the schedule".into(), Map::new()))
        })
    }
}

/// Have the minion read the schedule's file again.
#[derive(Arguments)]
pub struct Reload {}

impl Function for Reload {
    fn call(self, cx: &Call) -> Result<Value> {
        let saved = saved(cx)?.ok_or_else(|| error!("no schedule is saved"))?;
        Schedule::change(
            cx,
            &cx.host_mut()?,
            &Storage { persist: false, offline: false },
            |schedule| {
                schedule.own.edit(|jobs| jobs.clear());
                schedule.own.update(&saved);
                Ok(done("Has read the schedule again".into(), Map::new()))
            },
        )
    }
}

/// Start a job now.
#[derive(Arguments)]
pub struct RunJob {
    /// The job.
    name: String,
    /// Even if it is disabled.
    #[arg(default)]
    force: bool,
}

impl Function for RunJob {
    fn call(self, cx: &Call) -> Result<Value> {
        let (name, job) = (&self.name, Schedule::read(cx, false)?.existing(&self.name)?);
        if !job.flag("enabled") && !self.force {
            return Err(error!("the job `{name}` is disabled").hint("pass `force=True`"));
        }
        let started = local::ask(
            cx.settings(),
            local::Request::RunScheduled {
                name: name.clone(),
                job: job.as_map().cloned().unwrap_or_default(),
            },
        )?;
        match started {
            None => bail!("no minion runs"),
            Some(Value::Bool(false)) => {
                bail!("the job `{name}` runs already, as often as `maxrunning` allows")
            }
            Some(_) => Ok(done(format!("Has started the job `{name}`"), Map::new())),
        }
    }
}

/// Return a job, with its `enabled`, or an empty map if there is none. With no name, return whether the schedule is on.
#[derive(Arguments)]
pub struct IsEnabled {
    /// The job.
    name: Option<String>,
}

impl Function for IsEnabled {
    fn call(self, cx: &Call) -> Result<Value> {
        let schedule = Schedule::read(cx, false)?;
        Ok(match self.name {
            Some(name) => schedule.job(&name).unwrap_or_else(|| Map::new().into()),
            None => schedule
                .own
                .get("enabled")
                .or_else(|| schedule.pillar.get("enabled"))
                .unwrap_or(true.into()),
        })
    }
}

fn next_time(schedule: &Schedule, name: &str, format: &str) -> Result<Value> {
    schedule.existing(name)?;
    let next = schedule
        .next
        .as_ref()
        .ok_or_else(|| error!("no minion runs"))?
        .field::<Option<f64>>(name)?;
    next.map(|next| time::strftime(&time::from_timestamp(next)?, format))
        .transpose()
        .map(Value::from)
}

/// Return when a job starts next.
#[derive(Arguments)]
pub struct NextTime {
    /// The job.
    name: String,
    /// How to write the time.
    #[arg(default = "%Y-%m-%dT%H:%M:%S")]
    time_fmt: String,
}

impl Function for NextTime {
    fn call(self, cx: &Call) -> Result<Value> {
        let next = next_time(&Schedule::read(cx, false)?, &self.name, &self.time_fmt)?;
        Ok(map! { "result" => true, "next_fire_time" => next }.into())
    }
}

/// Return a job, with its `_next_fire_time`.
#[derive(Arguments)]
pub struct Status {
    #[arg(flatten)]
    job: NextTime,
}

impl Function for Status {
    fn call(self, cx: &Call) -> Result<Value> {
        let (NextTime { name, time_fmt }, schedule) = (&self.job, Schedule::read(cx, false)?);
        let (job, next) = (schedule.existing(name)?, next_time(&schedule, name, time_fmt)?);
        if let Some(job) = job.as_map() {
            job.insert("_next_fire_time", next);
        }
        Ok(job)
    }
}
