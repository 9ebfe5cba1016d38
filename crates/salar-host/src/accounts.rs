//! Users and groups. A static binary cannot load NSS plug-ins, so the files are read directly and
//! `getent` is asked for the accounts that they lack (LDAP, SSSD, systemd).

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use salar_data::{Prerequisite, Result, error};

use crate::{Command, Host};

const GETENT_TIMEOUT: Duration = Duration::from_secs(120);
/// Without one of these, systemd puts nobody in a further group.
const USER_RECORDS: [&str; 5] = [
    "/etc/userdb",
    "/run/userdb",
    "/run/host/userdb",
    "/usr/lib/userdb",
    "/run/systemd/userdb/io.systemd.Home",
];

/// An entry of the `passwd` database.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    pub name: String,
    /// The password field is usually `x`, with the hash in `/etc/shadow`.
    pub password: String,
    pub uid: u32,
    pub gid: u32,
    pub gecos: String,
    pub home: String,
    pub shell: String,
}

/// An entry of the `group` database.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub name: String,
    pub password: String,
    pub gid: u32,
    pub members: Vec<String>,
}

/// A cache of the users and groups that have been read.
#[derive(Default)]
pub(crate) struct Accounts {
    users: Option<Table<User>>,
    groups: Option<Table<Group>>,
}

/// The cached entries of one account database.
struct Table<T> {
    /// The entries of the file come first, and then those from `getent`.
    records: Vec<Arc<T>>,
    /// The text of the file, and how many entries it has.
    file: (String, usize),
    /// The file may have changed since it was read.
    is_stale: bool,
    /// The keys that `getent` has been asked for.
    asked: HashSet<String>,
}

/// An entry of an account database: a user or a group.
trait Record: Sized {
    const DATABASE: &'static str;
    fn parse(fields: &[&str]) -> Option<Self>;
    fn table(accounts: &mut Accounts) -> &mut Option<Table<Self>>;

    fn parse_all(text: &str) -> impl Iterator<Item = Arc<Self>> {
        let lines = text.lines().filter(|line| !line.starts_with(['#', '+', '-']));
        lines.filter_map(|line| Self::parse(&line.split(':').collect::<Vec<_>>())).map(Arc::new)
    }
}

impl Record for User {
    const DATABASE: &'static str = "passwd";

    fn parse(fields: &[&str]) -> Option<Self> {
        let &[name, password, uid, gid, gecos, home, shell] = fields else { return None };
        Some(Self {
            name: name.into(),
            password: password.into(),
            uid: uid.parse().ok()?,
            gid: gid.parse().ok()?,
            gecos: gecos.into(),
            home: home.into(),
            shell: shell.into(),
        })
    }

    fn table(accounts: &mut Accounts) -> &mut Option<Table<Self>> {
        &mut accounts.users
    }
}

impl Record for Group {
    const DATABASE: &'static str = "group";

    fn parse(fields: &[&str]) -> Option<Self> {
        let &[name, password, gid, members] = fields else { return None };
        let members = members.split(',').filter(|name| !name.is_empty()).map(Into::into).collect();
        Some(Self { name: name.into(), password: password.into(), gid: gid.parse().ok()?, members })
    }

    fn table(accounts: &mut Accounts) -> &mut Option<Table<Self>> {
        &mut accounts.groups
    }
}

impl Host {
    pub fn user(&self, name: &str) -> Result<Arc<User>> {
        self.find(name, |user: &User| user.name == name).ok_or_else(|| no_such_user(name))
    }

    /// Returns the name of the user who runs this process, or the id if that has no name.
    pub fn own_user_name(&self) -> String {
        self.user_by_id(self.uid()).map_or(self.uid().to_string(), |user| user.name.clone())
    }

    pub fn user_by_id(&self, uid: u32) -> Result<Arc<User>> {
        let key = uid.to_string();
        self.find(&key, |user: &User| user.uid == uid).ok_or_else(|| no_such_user(&key))
    }

    pub fn group(&self, name: &str) -> Result<Arc<Group>> {
        self.find(name, |group: &Group| group.name == name).ok_or_else(|| no_such_group(name))
    }

    pub fn group_by_id(&self, gid: u32) -> Result<Arc<Group>> {
        let key = gid.to_string();
        self.find(&key, |group: &Group| group.gid == gid).ok_or_else(|| no_such_group(&key))
    }

    /// Returns the ids of all the groups that a user is in, the primary one first.
    pub fn groups_of(&self, user: &User) -> Vec<u32> {
        let listed: Vec<u32> = self.with_table(|table: &mut Table<Group>| {
            let joined = table.records.iter().filter(|group| group.members.contains(&user.name));
            joined.map(|group| group.gid).collect()
        });
        let answer = self.getent("initgroups", Some(&user.name));
        let answer = answer.strip_prefix(&user.name).unwrap_or_default();
        let remote = answer.split_whitespace().filter_map(|gid| gid.parse().ok());
        let mut seen = HashSet::new();
        [user.gid].into_iter().chain(listed).chain(remote).filter(|gid| seen.insert(*gid)).collect()
    }

    /// Returns the users in the files below `root`, or without one, all that the system will list.
    pub fn users(&self, root: Option<&Path>) -> Result<Vec<Arc<User>>> {
        self.list(root)
    }

    /// Returns the groups in the files below `root`, or without one, all that the system will list.
    pub fn groups(&self, root: Option<&Path>) -> Result<Vec<Arc<Group>>> {
        self.list(root)
    }

    /// Returns the sorted names of a user's groups. Where several names share an id, all count.
    pub fn group_names_of(&self, user: &User) -> Vec<String> {
        let ids = self.groups_of(user);
        // Brings remote groups into the table.
        ids.iter().for_each(|gid| _ = self.group_by_id(*gid));
        let names: BTreeSet<_> = self.with_table(|table: &mut Table<Group>| {
            let joined = table.records.iter().filter(|group| ids.contains(&group.gid));
            joined.map(|group| group.name.clone()).collect()
        });
        names.into_iter().collect()
    }

    fn list<T: Record>(&self, root: Option<&Path>) -> Result<Vec<Arc<T>>> {
        let mut text = if root.is_none() { self.getent(T::DATABASE, None) } else { String::new() };
        if text.is_empty() {
            let path = root.unwrap_or(Path::new("/")).join("etc").join(T::DATABASE);
            text = self.read_lossy(path)?.unwrap_or_default();
        }
        Ok(T::parse_all(&text).collect())
    }

    /// Drops what is cached about users and groups. Running a command does so by itself.
    pub fn forget_accounts(&self) {
        let Accounts { users, groups } = &mut *self.accounts().lock();
        users.iter_mut().for_each(|table| table.is_stale = true);
        groups.iter_mut().for_each(|table| table.is_stale = true);
    }

    fn find<T: Record>(&self, key: &str, wanted: impl Fn(&T) -> bool) -> Option<Arc<T>> {
        let search = |table: &Table<T>| table.records.iter().find(|it| wanted(it)).cloned();
        let known = self.with_table(|table: &mut Table<T>| match search(table) {
            None if !table.asked.contains(key) => None,
            found => Some(found),
        });
        known.unwrap_or_else(|| {
            let answer = self.getent(T::DATABASE, Some(key));
            self.with_table(|table: &mut Table<T>| {
                table.asked.insert(key.into());
                table.records.extend(T::parse_all(&answer));
                search(table)
            })
        })
    }

    fn with_table<T: Record, R>(&self, read: impl FnOnce(&mut Table<T>) -> R) -> R {
        let mut accounts = self.accounts().lock();
        let table = T::table(&mut accounts);
        let stale = table.take_if(|table| table.is_stale);
        read(table.get_or_insert_with(|| {
            let text = self.read_lossy(format!("/etc/{}", T::DATABASE)).ok().flatten();
            let text = text.unwrap_or_default();
            let records = match stale {
                Some(Table { mut records, file: (old, count), .. }) if old == text => {
                    records.truncate(count);
                    records
                }
                _ => T::parse_all(&text).collect(),
            };
            Table { file: (text, records.len()), records, is_stale: false, asked: HashSet::new() }
        }))
    }

    /// Returns the output of `getent`, which is empty when there is no such entry, or no `getent`.
    fn getent(&self, database: &str, key: Option<&str>) -> String {
        if key.is_some_and(|key| key.is_empty() || key.starts_with('-'))
            || self.files_suffice(database)
        {
            return String::new();
        }
        let command =
            Command::program(["getent", database].into_iter().chain(key)).timeout(GETENT_TIMEOUT);
        match self.without_runas().query(&command) {
            Ok(output) if output.success() => output.stdout_text().into_owned(),
            _ => String::new(),
        }
    }

    /// Tells whether `nsswitch.conf` names no source that `getent` could learn more from.
    fn files_suffice(&self, database: &str) -> bool {
        let Ok(Some(text)) = self.read_lossy("/etc/nsswitch.conf") else { return false };
        let sources = |database: &str| {
            text.lines().find_map(|line| line.strip_prefix(database)?.strip_prefix(':'))
        };
        let is_membership = database == "initgroups";
        let line = sources(database).or_else(|| sources("group").filter(|_| is_membership));
        line.is_some_and(|line| {
            line.split_whitespace().all(|source| match source {
                "files" => true,
                "systemd" => is_membership && !USER_RECORDS.iter().any(|path| self.exists(path)),
                action => action.starts_with('['),
            })
        })
    }
}

fn no_such_user(name: &str) -> salar_data::Error {
    error!("the user {name} does not exist").missing(Prerequisite::User(name.into()))
}

fn no_such_group(name: &str) -> salar_data::Error {
    error!("the group {name} does not exist").missing(Prerequisite::Group(name.into()))
}
