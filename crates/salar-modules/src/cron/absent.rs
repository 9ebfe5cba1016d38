use salar_data::Result;
use salar_engine::Arguments;

use super::crontab::{Edit, edit_state};
use super::job::{Identifier, Schedule, Special};
use super::table::{Edited, Table};
use crate::field::{Account, Trimmed};

/// Make sure that a user's crontab does not have a job.
#[derive(Arguments)]
#[arg(inert(
    minute = "a job is found by its identifier or command",
    hour = "a job is found by its identifier or command",
    daymonth = "a job is found by its identifier or command",
    month = "a job is found by its identifier or command",
    dayweek = "a job is found by its identifier or command",
    comment = "a job is found by its identifier or command",
    commented = "a job is found by its identifier or command"
))]
pub struct Absent {
    /// The command.
    name: Trimmed,
    /// Whose crontab it is.
    #[arg(default = "root")]
    user: Account,
    /// The job's name. By default the command.
    #[arg(default)]
    identifier: Identifier,
    /// The job's word, such as `@reboot`. Without it, only timed jobs are looked at.
    special: Option<Special>,
}

impl Edit for Absent {
    fn user(&self) -> &str {
        &self.user
    }

    fn subject(&self) -> &str {
        &self.name.0
    }

    fn edit(&self, table: &mut Table) -> Result<Edited> {
        let command = self.subject();
        Ok(table.remove_job(command, self.identifier.of(command), |schedule| match schedule {
            Schedule::Timed(_) => self.special.is_none(),
            Schedule::Special(word) => self.special.as_deref() == Some(word),
        }))
    }
}

edit_state!(Absent);
