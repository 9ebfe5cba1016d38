use std::collections::BTreeSet;

use salar_data::{Arguments, Map, Prerequisite, Result, bail, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::{Group, HostMut};

use super::functions::{add, set_gid};
use crate::support::arguments::Account;
use crate::user::database::Database;

/// Make sure that a group exists.
#[derive(Arguments)]
pub struct Present {
    /// The group's name.
    name: Account,
    /// The group's id. By default the next free one.
    gid: Option<u32>,
    /// Give a new group an id from the range for system accounts.
    #[arg(default)]
    system: bool,
    /// Users who must be members.
    addusers: Vec<Account>,
    /// Users who must not be members.
    delusers: Vec<Account>,
    /// All the members. It excludes `addusers` and `delusers`.
    members: Option<Vec<Account>>,
    /// Allow a `gid` that another group has.
    #[arg(default)]
    non_unique: bool,
    /// Look only at the machine's own files, and create the group with `lgroupadd`.
    #[arg(default)]
    local: bool,
}

/// `Work` is what must be set on the group, which may be new.
pub struct Work {
    is_new: bool,
    gid: Option<u32>,
    members: Option<Vec<String>>,
}

impl Present {
    fn work(&self, group: Option<&Group>) -> Work {
        let current = group.map_or(&[][..], |group| &group.members);
        let mut wanted: Vec<String> = match &self.members {
            Some(members) => members.iter().map(Account::to_string).collect(),
            None => current.into(),
        };
        wanted.retain(|member| !self.delusers.iter().any(|user| **user == **member));
        for user in self.addusers.iter().map(Account::to_string) {
            if !wanted.contains(&user) {
                wanted.push(user);
            }
        }
        let differs = BTreeSet::from_iter(current) != BTreeSet::from_iter(&wanted);
        let gid = self.gid.filter(|gid| group.is_none_or(|group| group.gid != *gid));
        Work { is_new: group.is_none(), gid, members: differs.then_some(wanted) }
    }

    /// Tries each change, and returns the first complaint.
    fn set_members(&self, host: &HostMut, wanted: &[String], is_new: bool) -> Result<()> {
        let gpasswd = |option, users: &str| {
            Database::default().run(host, "gpasswd", &[option, users], &self.name)
        };
        if is_new || self.members.is_some() {
            return gpasswd("--members", &wanted.join(","));
        }
        // One by one, because `--members` refuses a list that keeps a user who no longer exists.
        let current = &host.group(&self.name)?.members;
        let joining = wanted.iter().filter(|user| !current.contains(user));
        let leaving = current.iter().filter(|user| !wanted.contains(user));
        let steps =
            joining.map(|user| ("--add", user)).chain(leaving.map(|user| ("--delete", user)));
        steps.map(|(option, user)| gpasswd(option, user)).fold(Ok(()), Result::and)
    }

    /// Returns the arguments that a group does not meet, each with what it still asks for.
    fn unmet(&self, group: &Group) -> Map {
        let work = self.work(Some(group));
        let unmet = Map::new();
        if let Some(gid) = work.gid {
            unmet.insert("gid", gid);
        }
        if let Some(members) = work.members.filter(|_| self.members.is_some()) {
            unmet.insert("members", members);
        }
        for (key, users, is_in) in
            [("addusers", &self.addusers, false), ("delusers", &self.delusers, true)]
        {
            let users = users.iter().map(Account::to_string);
            let left: Vec<_> = users.filter(|user| group.members.contains(user) == is_in).collect();
            if !left.is_empty() {
                unmet.insert(key, left);
            }
        }
        unmet
    }
}

impl State for Present {
    type Work = Work;
    const EDITS: bool = true;

    fn lint(&self, _: &Step) -> Result<()> {
        if self.members.is_some() && !(self.addusers.is_empty() && self.delusers.is_empty()) {
            bail!("`members` cannot be combined with `addusers` or `delusers`");
        }
        match self.addusers.iter().find(|user| self.delusers.contains(user)) {
            Some(user) => bail!("{user} is in both `addusers` and `delusers`"),
            None => Ok(()),
        }
    }

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        self.lint(cx)?;
        let name = &*self.name;
        let group = Database::of_system(self.local).group(cx.host, name)?;
        let work = self.work(group.as_deref());
        let gid = work.gid.map(|gid| format!("the gid {gid}"));
        let members =
            work.members.as_ref().map(|members| format!("the members [{}]", members.join(", ")));
        let comment = match gid.into_iter().chain(members).collect::<Vec<_>>().join(" and ") {
            _ if work.is_new => format!("The group {name} would be created"),
            news if news.is_empty() => {
                return Ok(Plan::unchanged(format!("The group {name} is as it should be")));
            }
            news => format!("The group {name} would get {news}"),
        };
        let preview = Outcome::pending(comment).creating(work.is_new);
        let mut plan = Plan::change(work, preview).creates(Prerequisite::Group(name.to_string()));
        if let Some(gid) = self.gid {
            plan = plan.creates(Prerequisite::Group(gid.to_string()));
        }
        Ok(plan)
    }

    fn apply(&self, work: Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        let database = Database::default();
        let name = &*self.name;
        host.will_change("group", name);
        let mut done = Ok(());
        if work.is_new {
            add(host, &database, name, work.gid, [self.system, self.non_unique, self.local])?;
        } else if let Some(gid) = work.gid {
            done = set_gid(host, &database, name, gid, self.non_unique);
        }
        if let Some(members) = &work.members {
            done = done.and(self.set_members(host, members, work.is_new));
        }
        if let Err(error) = done {
            let changes = map! { "Failed" => self.unmet(&*host.group(name)?) };
            return Ok(Outcome::failure(error.to_string()).changes(changes));
        }
        Ok(if work.is_new {
            Outcome::success(format!("The group {name} was created"))
                .changes(super::describe(&*host.group(name)?))
                .creating(true)
        } else {
            Outcome::success(format!("The group {name} was changed"))
                .changes(map! { "Final" => "All changes applied successfully" })
        })
    }
}
