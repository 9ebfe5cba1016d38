use salar_data::{Arguments, Result, Str, Value};
use salar_engine::{Call, Function};
use salar_host::HostMut;

use super::describe;
use crate::support::arguments::Account;
use crate::support::verdict;
use crate::user::database::{Database, Field};

pub fn add(
    host: &HostMut,
    database: &Database,
    name: &str,
    gid: Option<u32>,
    [system, non_unique, local]: [bool; 3],
) -> Result<()> {
    let gid = gid.map(|gid| gid.to_string());
    let mut options = Vec::from_iter(system.then_some("-r"));
    if let Some(gid) = &gid {
        options.extend([if non_unique && !local { "-og" } else { "-g" }, gid]);
    }
    database.run(host, if local { "lgroupadd" } else { "groupadd" }, &options, name)
}

pub fn delete(host: &HostMut, database: &Database, name: &str, local: bool) -> Result<()> {
    database.run(host, if local { "lgroupdel" } else { "groupdel" }, &[], name)
}

pub fn set_gid(
    host: &HostMut,
    database: &Database,
    name: &str,
    gid: u32,
    non_unique: bool,
) -> Result<()> {
    database.run(host, "groupmod", &[if non_unique { "-og" } else { "-g" }, &gid.to_string()], name)
}

/// Create a group. Returns whether that worked.
#[derive(Arguments)]
pub struct Add {
    /// The group's name.
    name: Account,
    /// Its id. By default the next free one.
    gid: Option<u32>,
    /// Take the id from the range for system accounts.
    #[arg(default)]
    system: bool,
    #[arg(flatten)]
    database: Database,
    /// Allow an id that another group has.
    #[arg(default)]
    non_unique: bool,
    /// Use `lgroupadd`.
    #[arg(default)]
    local: bool,
}

impl Function for Add {
    fn call(self, cx: &Call) -> Result<Value> {
        verdict(add(
            &cx.host_mut()?,
            &self.database,
            &self.name,
            self.gid,
            [self.system, self.non_unique, self.local],
        ))
    }
}

/// Remove a group. Returns whether that worked.
#[derive(Arguments)]
pub struct Delete {
    /// The group's name.
    name: Account,
    #[arg(flatten)]
    database: Database,
    /// Use `lgroupdel`.
    #[arg(default)]
    local: bool,
}

impl Function for Delete {
    fn call(self, cx: &Call) -> Result<Value> {
        verdict(delete(&cx.host_mut()?, &self.database, &self.name, self.local))
    }
}

/// Return a group's id and members, or an empty map for no such group.
#[derive(Arguments)]
pub struct Info {
    /// The group's name.
    name: Str,
    #[arg(flatten)]
    database: Database,
}

impl Function for Info {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(self
            .database
            .group(cx.host, &self.name)?
            .as_deref()
            .map(describe)
            .unwrap_or_default()
            .into())
    }
}

/// Return what `group.info` would for every group.
#[derive(Arguments)]
pub struct Getent {
    /// Has no effect: the answer is always fresh.
    #[arg(default, name = "refresh")]
    _refresh: bool,
    #[arg(flatten)]
    database: Database,
}

impl Function for Getent {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(cx.host.groups(self.database.root())?.iter().map(|group| describe(group)).collect())
    }
}

/// Set a group's id. Returns whether that worked.
#[derive(Arguments)]
pub struct Chgid {
    /// The group's name.
    name: Account,
    /// The new id.
    gid: u32,
    #[arg(flatten)]
    database: Database,
    /// Allow an id that another group has.
    #[arg(default)]
    non_unique: bool,
}

impl Function for Chgid {
    fn call(self, cx: &Call) -> Result<Value> {
        verdict(set_gid(&cx.host_mut()?, &self.database, &self.name, self.gid, self.non_unique))
    }
}

#[derive(Arguments)]
struct Membership {
    /// The group's name.
    name: Account,
    /// The user's name.
    username: Account,
    #[arg(flatten)]
    database: Database,
}

impl Membership {
    fn set(&self, host: &HostMut, wanted: bool) -> Result<Value> {
        let group = self.database.group(host, &self.name)?;
        if group.is_some_and(|group| group.members.iter().any(|user| *user == *self.username))
            == wanted
        {
            return Ok(true.into());
        }
        let option = if wanted { "--add" } else { "--delete" };
        verdict(self.database.run(host, "gpasswd", &[option, &self.username], &self.name))
    }
}

/// Put a user in a group. Returns whether that worked.
#[derive(Arguments)]
pub struct Adduser {
    #[arg(flatten)]
    membership: Membership,
}

impl Function for Adduser {
    fn call(self, cx: &Call) -> Result<Value> {
        self.membership.set(&cx.host_mut()?, true)
    }
}

/// Take a user out of a group. Returns whether that worked.
#[derive(Arguments)]
pub struct Deluser {
    #[arg(flatten)]
    membership: Membership,
}

impl Function for Deluser {
    fn call(self, cx: &Call) -> Result<Value> {
        self.membership.set(&cx.host_mut()?, false)
    }
}

/// Set all the members of a group. Returns whether that worked.
#[derive(Arguments)]
pub struct Members {
    /// The group's name.
    name: Account,
    /// Names joined by commas.
    members_list: Field,
    #[arg(flatten)]
    database: Database,
}

impl Function for Members {
    fn call(self, cx: &Call) -> Result<Value> {
        verdict(self.database.run(
            &cx.host_mut()?,
            "gpasswd",
            &["--members", &self.members_list],
            &self.name,
        ))
    }
}
