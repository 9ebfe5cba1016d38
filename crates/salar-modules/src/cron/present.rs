use salar_data::Result;
use salar_engine::Arguments;

use super::crontab::{Edit, edit_state};
use super::job::{Identifier, Job, Remark, Schedule, Special, Times};
use super::table::{Edited, Table};
use crate::field::{Account, Trimmed};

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

    fn edit(&self, table: &mut Table) -> Result<Edited> {
        let schedule = self
            .special
            .as_deref()
            .map_or_else(|| self.times.schedule(), |word| Schedule::Special(word.into()));
        let command = self.subject();
        Ok(table.set_job(Job::new(
            schedule,
            command,
            self.identifier.of(command),
            &self.comment,
            self.commented,
        )?))
    }
}

edit_state!(Present);
