use salar_data::{Arguments, Result, Value};
use salar_engine::Step;

use super::crontab::{Edit, IsDeclared, edit_state};
use super::job::{Identifier, Job, Remark, Schedule, Special, Times};
use super::table::{Edited, Key, Table};
use crate::support::arguments::{Account, Trimmed};

/// Make sure that a user's crontab has a job.
#[derive(Arguments)]
pub struct Present {
    /// The command, on one line.
    name: Trimmed,
    /// Whose crontab it is.
    #[arg(default = "root")]
    user: Account,
    #[arg(flatten)]
    times: Times,
    /// A comment above the job. Left out, the one that is there stays.
    comment: Option<Remark>,
    /// Keep the job in the crontab, switched off.
    #[arg(default)]
    commented: bool,
    /// A name by which the job is found when its command changes. By default the command.
    #[arg(default)]
    identifier: Identifier,
    /// A word such as `@reboot`, in place of the five fields.
    special: Option<Special>,
}

impl Edit for Present {
    fn user(&self) -> &str {
        &self.user
    }

    fn subject(&self) -> &str {
        &self.name.0
    }

    fn keys(&self) -> Option<Vec<Key>> {
        let names = self.identifier.of(self.subject()).into_iter().chain([self.subject()]);
        Some(names.map(|name| Key::Name(name.into())).collect())
    }

    fn edit(&self, table: &mut Table, is_declared: IsDeclared) -> Result<Edited> {
        let schedule = self
            .special
            .as_deref()
            .map_or_else(|| self.times.schedule(), |word| Schedule::Special(word.into()));
        let command = self.subject();
        let identifier = self.identifier.of(command);
        let job = Job::new(schedule, command, identifier, &self.comment, self.commented)?;
        Ok(table.set_job(job, is_declared))
    }
}

/// Tells whether a `cron.present` state of the run is about the user's job of this name.
pub fn is_declared(cx: &Step, user: &str, name: &str) -> bool {
    cx.states().filter(|state| state.state == "cron" && state.function == "present").any(|state| {
        let given = |argument| state.low.get(argument).filter(Value::is_truthy);
        let identifier = given("identifier").unwrap_or_else(|| state.name.clone());
        identifier.to_str().trim() == name.trim()
            && given("user").map_or(user == "root", |other| other.to_str() == user)
    })
}

edit_state!(Present);
