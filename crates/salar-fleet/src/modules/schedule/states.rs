use salar_data::{Arguments, Map, Result, Value, error, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::editor::{Definition, Schedule, Storage};
use super::functions::word;
use crate::fields::Fields;

/// Keep a job in the schedule.
#[derive(Arguments)]
pub struct Present {
    /// The job.
    name: String,
    #[arg(flatten)]
    definition: Definition,
    #[arg(flatten)]
    storage: Storage,
}

impl State for Present {
    /// The job, and the changes.
    type Work = (Value, Map);

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let (name, new) = (&self.name, self.definition.to_job(&self.name, None)?);
        let changes = match Schedule::read(cx, self.storage.offline)?.job(name) {
            Some(old) if old == new => {
                return Ok(Plan::unchanged(format!("The job `{name}` is as it should be")));
            }
            Some(old) => map! { name => map! { "old" => old, "new" => &new } },
            None => map! { name => "added" },
        };
        let preview = Outcome::pending(format!("The job `{name}` would be scheduled"))
            .changes(changes.clone());
        Ok(Plan::change((new, changes), preview).creates(prerequisite(name)))
    }

    fn apply(&self, (job, changes): Self::Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        Schedule::change(cx, host, &self.storage, |schedule| {
            Ok(schedule.own.insert(&self.name, job))
        })?;
        Ok(Outcome::success(format!("The job `{}` was scheduled", self.name)).changes(changes))
    }

    fn lint(&self, _: &Step) -> Result<()> {
        self.definition.to_job(&self.name, None).map(drop)
    }
}

fn prerequisite(name: &str) -> salar_data::Prerequisite {
    salar_data::Prerequisite::other("scheduled job", name)
}

/// Keep a job out of the schedule.
#[derive(Arguments)]
pub struct Absent {
    /// The job.
    name: String,
    #[arg(flatten)]
    storage: Storage,
}

impl State for Absent {
    type Work = ();

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        let (name, schedule) = (&self.name, Schedule::read(cx, self.storage.offline)?);
        if schedule.job(name).is_none() {
            return Ok(Plan::unchanged(format!("The schedule has no job `{name}`")));
        }
        schedule.remove(name)?;
        Ok(Plan::change(
            (),
            Outcome::pending(format!("The job `{name}` would be removed"))
                .changes(map! { name => "removed" }),
        ))
    }

    fn apply(&self, (): (), cx: &Step, host: &HostMut) -> Result<Outcome> {
        let name = &self.name;
        Schedule::change(cx, host, &self.storage, |schedule| schedule.remove(name))?;
        Ok(Outcome::success(format!("The job `{name}` was removed"))
            .changes(map! { name => "removed" }))
    }
}

/// Keep a job of the schedule enabled, or disabled.
#[derive(Arguments)]
pub struct Switched<const ON: bool> {
    #[arg(flatten)]
    job: Absent,
}

impl<const ON: bool> State for Switched<ON> {
    type Work = ();

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        let Absent { name, storage } = &self.job;
        Ok(match Schedule::read(cx, storage.offline)?.job(name) {
            None if ON => {
                return Err(error!("the schedule has no job `{name}`").missing(prerequisite(name)));
            }
            Some(job) if job.flag("enabled") != ON => Plan::change(
                (),
                Outcome::pending(format!("The job `{name}` would be {}", word(ON)))
                    .changes(map! { name => word(ON) }),
            ),
            _ => Plan::unchanged(format!("The job `{name}` is {}", word(ON))),
        })
    }

    fn apply(&self, (): (), cx: &Step, host: &HostMut) -> Result<Outcome> {
        let Absent { name, storage } = &self.job;
        Schedule::change(cx, host, storage, |schedule| schedule.switch(name, ON))?;
        Ok(Outcome::success(format!("The job `{name}` was {}", word(ON)))
            .changes(map! { name => word(ON) }))
    }
}
