use salar_data::{Arguments, FromValue, Map, Result, Str, Value, bail};
use salar_engine::{Call, Function};

use super::absent::Absent;
use super::creation::Profile;
use super::database::{Database, Field, GECOS, revise_gecos};
use crate::support::arguments::Account;
use crate::support::verdict;

/// Create a user. Returns whether that worked.
#[derive(Arguments)]
pub struct Add {
    #[arg(flatten)]
    profile: Profile,
    #[arg(flatten)]
    database: Database,
}

impl Function for Add {
    fn call(self, cx: &Call) -> Result<Value> {
        verdict(self.profile.create(
            &cx.host_mut()?,
            &self.database,
            &self.profile.groups().collect::<Vec<_>>(),
        ))
    }
}

/// Remove a user. Returns whether that worked.
#[derive(Arguments)]
pub struct Delete {
    /// The user's name.
    name: Account,
    /// Remove the home folder and the mailbox too.
    #[arg(default)]
    remove: bool,
    /// Remove a user who is logged in.
    #[arg(default)]
    force: bool,
    #[arg(flatten)]
    database: Database,
    /// Use `luserdel`.
    #[arg(default)]
    local: bool,
}

impl Function for Delete {
    fn call(self, cx: &Call) -> Result<Value> {
        let Self { name, remove: purge, force, database, local } = self;
        verdict(Absent { name, purge, force, local }.delete(&cx.host_mut()?, &database))
    }
}

/// Return a user's ids, groups, home, shell and comment, or an empty map for no such user.
#[derive(Arguments)]
pub struct Info {
    /// The user's name.
    name: Value,
    #[arg(flatten)]
    database: Database,
}

impl Function for Info {
    fn call(self, cx: &Call) -> Result<Value> {
        let user = self.database.user(cx.host, &self.name.to_str())?;
        Ok(user.map_or(Ok(Map::new()), |user| self.database.describe(cx.host, &user))?.into())
    }
}

/// Return what `user.info` would for every user.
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
        let users = cx.host.users(self.database.root())?;
        users.iter().map(|user| self.database.describe(cx.host, user)).collect()
    }
}

/// Return the sorted names of all users.
#[derive(Arguments)]
pub struct ListUsers {
    #[arg(flatten)]
    database: Database,
}

impl Function for ListUsers {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut names: Vec<_> =
            cx.host.users(self.database.root())?.iter().map(|user| user.name.clone()).collect();
        names.sort();
        Ok(names.into())
    }
}

/// Return the sorted names of a user's groups.
#[derive(Arguments)]
pub struct ListGroups {
    /// The user's name.
    name: Str,
}

impl Function for ListGroups {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(cx
            .host
            .user(&self.name)
            .map(|user| cx.host.group_names_of(&user))
            .unwrap_or_default()
            .into())
    }
}

/// Return the name of a user's primary group.
#[derive(Arguments)]
pub struct PrimaryGroup {
    /// The user's name.
    name: Str,
}

impl Function for PrimaryGroup {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(cx.host.group_by_id(cx.host.user(&self.name)?.gid)?.name.as_str().into())
    }
}

/// Set a user's further groups. Returns whether that worked.
#[derive(Arguments)]
pub struct Chgroups {
    /// The user's name.
    name: Account,
    /// A list, or names joined by commas.
    groups: Vec<Str>,
    /// Keep the groups that the user is in.
    #[arg(default)]
    append: bool,
    #[arg(flatten)]
    database: Database,
}

impl Function for Chgroups {
    fn call(self, cx: &Call) -> Result<Value> {
        let groups: Vec<_> =
            self.groups.iter().flat_map(|text| text.split_terminator(',')).collect();
        groups.iter().try_for_each(|group| Account::from_value((*group).into()).map(drop))?;
        verdict(self.database.set_groups(&cx.host_mut()?, &self.name, &groups, self.append))
    }
}

/// Set a user's home. Returns whether that worked.
#[derive(Arguments)]
pub struct Chhome {
    /// The user's name.
    name: Account,
    /// The folder.
    home: Field,
    /// Move the old folder there.
    #[arg(default)]
    persist: bool,
    #[arg(flatten)]
    database: Database,
}

impl Function for Chhome {
    fn call(self, cx: &Call) -> Result<Value> {
        modify(cx, &self.database, &self.name, if self.persist { "-md" } else { "-d" }, &self.home)
    }
}

/// Give a user another name. Returns whether that worked.
#[derive(Arguments)]
pub struct Rename {
    /// The user's name.
    name: Account,
    /// The new name.
    new_name: Account,
    #[arg(flatten)]
    database: Database,
}

impl Function for Rename {
    fn call(self, cx: &Call) -> Result<Value> {
        if self.database.user(cx.host, &self.new_name)?.is_some() {
            bail!("the user {} exists already", self.new_name);
        }
        modify(cx, &self.database, &self.name, "-l", &self.new_name)
    }
}

/// Changes one attribute of a user. `what` is an option of `usermod`, or a part of the comment
/// field.
fn modify(cx: &Call, database: &Database, name: &str, what: &str, value: &str) -> Result<Value> {
    let user = database.existing_user(cx.host, name)?;
    if !GECOS.contains(&what) {
        return verdict(database.run(&cx.host_mut()?, "usermod", &[what, value], name));
    }
    let parts = GECOS.map(|part| (part == what).then_some(value));
    revise_gecos(&user.gecos, parts)?;
    verdict(database.set_gecos(&cx.host_mut()?, name, parts))
}

macro_rules! setters {
    ($($doc:tt $function:ident($argument:ident) $what:tt;)*) => {$(
        #[doc = $doc]
        #[derive(Arguments)]
        pub struct $function {
            /// The user's name.
            name: Account,
            /// The new value.
            $argument: Field,
            #[arg(flatten)]
            database: Database,
        }

        impl Function for $function {
            fn call(self, cx: &Call) -> Result<Value> {
                modify(cx, &self.database, &self.name, $what, &self.$argument)
            }
        }
    )*};
}

setters! {
    "Set a user's id. Returns whether that worked." Chuid(uid) "-u";
    "Set a user's primary group. Returns whether that worked." Chgid(gid) "-g";
    "Set a user's shell. Returns whether that worked." Chshell(shell) "-s";
    "Set a user's full name. Returns whether that worked." Chfullname(fullname) "fullname";
    "Set a user's room number. Returns whether that worked." Chroomnumber(roomnumber) "roomnumber";
    "Set a user's number at work. Returns whether that worked." Chworkphone(workphone) "workphone";
    "Set a user's number at home. Returns whether that worked." Chhomephone(homephone) "homephone";
    "Set the rest of a user's comment field. Returns whether that worked." Chother(other) "other";
}
