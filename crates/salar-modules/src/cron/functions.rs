use std::io::Read;
use std::path::PathBuf;

use salar_data::{Arguments, Result, Str, Value};
use salar_engine::{Call, Function};
use salar_host::failure;

use super::crontab;
use super::crontab::{Edit, IsDeclared};
use super::env::{EnvAbsent, EnvPresent, Variable};
use super::job::{Job, Remark, Schedule, Special, Times};
use super::table::{Edited, Listed, Table};
use crate::support::arguments::{Account, Line, Trimmed, given};
use crate::support::verdict;

/// An edit that is made on the spot.
struct Direct<'a, F>(&'a str, F);

impl<F: Fn(&mut Table) -> Result<Edited>> Edit for Direct<'_, F> {
    fn user(&self) -> &str {
        self.0
    }

    fn subject(&self) -> &str {
        "the job"
    }

    fn edit(&self, table: &mut Table, _: IsDeclared) -> Result<Edited> {
        self.1(table)
    }
}

fn edit(cx: &Call, user: &str, edit: impl Fn(&mut Table) -> Result<Edited>) -> Result<Value> {
    Direct(user, edit).answer(&cx.host_mut()?)
}

fn remove(
    cx: &Call,
    user: &str,
    command: &str,
    identifier: Option<&str>,
    when: impl Fn(&Schedule) -> bool,
) -> Result<Value> {
    let goes = |Listed { job, is_managed, .. }: &Listed| {
        *is_managed && job.is(command.trim(), identifier) && when(&job.schedule)
    };
    edit(cx, user, |table| Ok(table.remove_jobs(goes)))
}

/// Return a user's crontab as text.
#[derive(Arguments)]
pub struct RawCron {
    /// Whose crontab it is.
    user: Account,
}

impl Function for RawCron {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(String::from_utf8(crontab::peek(cx.host, &self.user)?)
            .map_or_else(|bytes| Value::Bytes(bytes.into_bytes().into()), Value::from))
    }
}

/// Return a user's crontab as data: `pre`, `env`, `crons` and `special`.
#[derive(Arguments)]
pub struct ListTab {
    /// Whose crontab it is.
    user: Account,
}

impl Function for ListTab {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(Table::parse(&crontab::peek(cx.host, &self.user)?).describe().into())
    }
}

/// Return one job, or false.
#[derive(Arguments)]
pub struct GetEntry {
    /// Whose crontab it is.
    user: Account,
    /// The job's name.
    identifier: Option<Str>,
    /// Its command, where no name is given.
    cmd: Option<Str>,
}

impl Function for GetEntry {
    fn call(self, cx: &Call) -> Result<Value> {
        let table = Table::parse(&crontab::peek(cx.host, &self.user)?);
        let managed = table.jobs().into_iter().filter(|listed| listed.is_managed);
        let job = managed.map(|listed| listed.job).find(|job| match given(&self.identifier) {
            None => self.cmd.as_deref() == Some(&job.command),
            name => job.identifier.as_deref() == name,
        });
        Ok(job.map_or(false.into(), |job| job.describe().into()))
    }
}

#[derive(Arguments)]
struct Details {
    /// The command, on one line.
    cmd: Trimmed,
    /// Keep the job in the crontab, switched off.
    #[arg(default)]
    commented: bool,
    /// A comment above the job.
    comment: Option<Remark>,
    /// The job's name.
    identifier: Option<Line>,
}

impl Details {
    fn set(&self, cx: &Call, user: &str, schedule: &Schedule) -> Result<Value> {
        let job = || {
            Job::new(
                schedule.clone(),
                &self.cmd.0,
                given(&self.identifier),
                &self.comment,
                self.commented,
            )
        };
        edit(cx, user, |table| Ok(table.set_job(job()?, &|_| false)))
    }
}

/// Add or change a timed job. Returns `new`, `updated` or `present`.
#[derive(Arguments)]
pub struct SetJob {
    /// Whose crontab it is.
    user: Account,
    #[arg(flatten)]
    times: Times,
    #[arg(flatten)]
    details: Details,
}

impl Function for SetJob {
    fn call(self, cx: &Call) -> Result<Value> {
        self.details.set(cx, &self.user, &self.times.schedule())
    }
}

/// Add or change a job that has a word for its time. Returns `new`, `updated` or `present`.
#[derive(Arguments)]
pub struct SetSpecial {
    /// Whose crontab it is.
    user: Account,
    /// A word such as `@reboot`.
    special: Special,
    #[arg(flatten)]
    details: Details,
}

impl Function for SetSpecial {
    fn call(self, cx: &Call) -> Result<Value> {
        self.details.set(cx, &self.user, &Schedule::Special(self.special.to_string()))
    }
}

/// Remove a timed job, if it agrees with the fields that are given. Returns `removed` or `absent`.
#[derive(Arguments)]
pub struct RmJob {
    /// Whose crontab it is.
    user: Account,
    /// The command.
    cmd: Str,
    #[arg(flatten)]
    times: Times,
    /// The job's name.
    identifier: Option<Str>,
}

impl Function for RmJob {
    fn call(self, cx: &Call) -> Result<Value> {
        let when = |schedule: &Schedule| self.times.select(schedule);
        remove(cx, &self.user, &self.cmd, given(&self.identifier), when)
    }
}

/// Remove a job that has a word for its time. Returns `removed` or `absent`.
#[derive(Arguments)]
pub struct RmSpecial {
    /// Whose crontab it is.
    user: Account,
    /// The command.
    cmd: Str,
    /// The word that the job must have.
    special: Option<Special>,
    /// The job's name.
    identifier: Option<Str>,
}

impl Function for RmSpecial {
    fn call(self, cx: &Call) -> Result<Value> {
        let when = |schedule: &Schedule| matches!(schedule, Schedule::Special(word) if self.special.as_deref().is_none_or(|it| it == word));
        remove(cx, &self.user, &self.cmd, given(&self.identifier), when)
    }
}

/// Set a variable. Returns `new`, `updated` or `present`.
#[derive(Arguments)]
pub struct SetEnv {
    /// Whose crontab it is.
    user: Account,
    /// The variable.
    name: Variable,
    /// Its value.
    value: Option<Line>,
}

impl Function for SetEnv {
    fn call(self, cx: &Call) -> Result<Value> {
        EnvPresent { name: self.name, value: self.value, user: self.user }.answer(&cx.host_mut()?)
    }
}

/// Remove a variable. Returns `removed` or `absent`.
#[derive(Arguments)]
pub struct RmEnv {
    /// Whose crontab it is.
    user: Account,
    /// The variable.
    name: Variable,
}

impl Function for RmEnv {
    fn call(self, cx: &Call) -> Result<Value> {
        EnvAbsent { name: self.name, user: self.user }.answer(&cx.host_mut()?)
    }
}

/// Install a file as a user's crontab. Returns whether that worked.
#[derive(Arguments)]
pub struct WriteCronFile {
    /// Whose crontab it is.
    user: Account,
    /// The file.
    path: PathBuf,
}

impl Function for WriteCronFile {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut content = Vec::new();
        cx.host
            .open(&self.path)?
            .read_to_end(&mut content)
            .map_err(|cause| failure("read", &self.path, cause))?;
        verdict(crontab::install(&cx.host_mut()?, &self.user, content))
    }
}
