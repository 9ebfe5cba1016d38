use salar_data::{Arguments, Result, error};

use super::crontab::{Edit, IsDeclared, edit_state};
use super::job::{Identifier, Job, Schedule, Special};
use super::table::{Edited, Key, Listed, Table};
use crate::support::arguments::{Account, Trimmed};

/// Make sure that a user's crontab does not have a job. Without `identifier`, a line with this very
/// command above Salt's marker goes too.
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
    /// The word, such as `@reboot`, that a job must have to be found by its command.
    special: Option<Special>,
}

impl Edit for Absent {
    fn user(&self) -> &str {
        &self.user
    }

    fn subject(&self) -> &str {
        &self.name.0
    }

    fn keys(&self) -> Option<Vec<Key>> {
        let command = self.subject();
        let names = self.identifier.of(command).into_iter().chain([command]);
        let others =
            matches!(self.identifier, Identifier::Command).then(|| Key::Command(command.into()));
        Some(names.map(|name| Key::Name(name.into())).chain(others).collect())
    }

    fn edit(&self, table: &mut Table, is_declared: IsDeclared) -> Result<Edited> {
        let command = self.subject();
        let identifier = self.identifier.of(command);
        let is_named = matches!(self.identifier, Identifier::Named(Some(_)));
        let is_meant = |job: &Job| {
            let word = match &job.schedule {
                Schedule::Timed(_) => None,
                Schedule::Special(word) => Some(word.as_str()),
            };
            let is_narrowed = self.special.is_some() && !(is_named && job.name().is_some());
            // A tree may move a job from one kind of schedule to another with two states.
            word == self.special.as_deref()
                || (!is_narrowed && !is_declared(job.name().unwrap_or(&job.command)))
        };
        let edited = table.remove_jobs(|Listed { job, is_managed, .. }| {
            (*is_managed || !is_named || job.name().is_some())
                && job.is(command, identifier)
                && is_meant(job)
        });
        if edited.is_change() || !matches!(self.identifier, Identifier::Command) {
            return Ok(edited);
        }
        for Listed { job, .. } in table.jobs() {
            if let Some(name) = job.name()
                && job.command == command
                && is_meant(&job)
                && !is_declared(name)
            {
                return Err(error!("the job `{name}` has this command, and would go on running")
                    .hint("give that `identifier` to remove it, or another one to keep it"));
            }
        }
        Ok(edited)
    }
}

edit_state!(Absent);
