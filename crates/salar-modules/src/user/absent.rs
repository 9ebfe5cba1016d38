use std::os::unix::fs::MetadataExt;
use std::path::Path;

use salar_data::{Arguments, Map, Result};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::{Command, Host, HostMut};

use super::database::Database;
use crate::support::Program;
use crate::support::arguments::Account;

/// `userdel` removed the user, and could not remove a folder or the mailbox.
const FILES_LEFT: i32 = 12;

/// Make sure that a user does not exist.
#[derive(Arguments)]
pub struct Absent {
    /// The user's name.
    pub(super) name: Account,
    /// Remove the home folder and the mailbox too, unless another user's home or a mount point is, or is in, that folder.
    #[arg(default)]
    pub(super) purge: bool,
    /// Remove a user who is logged in.
    #[arg(default)]
    pub(super) force: bool,
    /// Look only at the machine's own files, and remove the user with `luserdel`.
    #[arg(default)]
    pub(super) local: bool,
}

impl Absent {
    /// Returns why the home must stay, if a purge would remove what is not the user's.
    fn reason_to_keep(&self, host: &Host, database: &Database) -> Result<Option<String>> {
        let Some(user) = database.user(host, &self.name)?.filter(|_| self.purge) else {
            return Ok(None);
        };
        let root = database.root().unwrap_or(Path::new("/"));
        let place = |home: &str| host.real_path(root.join(home.trim_start_matches('/')));
        let (home, users) = (place(&user.home), host.users(database.root())?);
        let mut others = users.iter().filter(|other| other.name != user.name);
        let sharer = others.find(|other| {
            let theirs = place(&other.home);
            theirs.starts_with(&home) && host.is_dir(theirs)
        });
        let mounted = || {
            host.mounts_within(&home)
                .pop()
                .map(|it| format!("a file system is mounted on {}", it.display()))
        };
        Ok(sharer.map(|other| format!("{} uses it", other.name)).or_else(mounted))
    }

    pub(super) fn delete(&self, host: &HostMut, database: &Database) -> Result<()> {
        let program = if self.local { "luserdel" } else { "userdel" };
        let mut argv = database.command(program);
        if self.purge && self.reason_to_keep(host, database)?.is_none() {
            argv.push("-r");
        }
        argv.extend((self.force && !self.local).then_some("-f"));
        argv.extend(["--", &self.name]);
        let output = host.run(&Command::program(argv))?;
        let complaint = output.stderr_text();
        if output.status == FILES_LEFT && complaint.lines().all(|line| line.contains("mail")) {
            return Ok(());
        }
        Program::stdout(program, output).map(drop)
    }
}

impl State for Absent {
    /// The work holds the user's groups.
    type Work = Vec<String>;
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let name = &self.name;
        Ok(match Database::of_system(self.local).user(cx.host, name)? {
            None => Plan::unchanged(format!("There is no user {name}")),
            Some(user) => Plan::change(
                cx.host.group_names_of(&user),
                Outcome::pending(format!("The user {name} would be removed")),
            ),
        })
    }

    fn apply(&self, groups: Vec<String>, _: &Step, host: &HostMut) -> Result<Outcome> {
        let kept = match self.reason_to_keep(host, &Database::default())? {
            Some(reason) => format!(". The home folder stays, because {reason}"),
            None => String::new(),
        };
        if self.purge && kept.is_empty() {
            let home = Path::new(&host.user(&self.name)?.home).to_owned();
            // `userdel` leaves a home that is not the user's, such as `/`.
            if host.stat(&home)?.map(|it| it.uid()) == Some(host.user(&self.name)?.uid)
                || self.force
            {
                host.will_change_tree(home)?;
            }
            host.will_change_tree(Path::new("/var/mail").join(&*self.name))?;
        }
        super::keeper::announce(host, &self.name, false);
        host.will_change("group", &self.name);
        let deleted = self.delete(host, &Database::default());
        let gone = groups.iter().filter(|group| host.group(group).is_err());
        let changes: Map = gone.map(|group| (format!("{group} group"), "removed")).collect();
        if Database::of_system(self.local).user(host, &self.name)?.is_none() {
            changes.insert(&*self.name, "removed");
        }
        let outcome = match deleted {
            Ok(()) => Outcome::success(format!("The user {} was removed{kept}", self.name)),
            Err(error) => Outcome::failure(error.to_string()),
        };
        Ok(outcome.changes(changes))
    }
}
