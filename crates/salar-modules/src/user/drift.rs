//! How an account differs from what `user.present` asks for.

use std::collections::BTreeSet;
use std::fmt;

use salar_data::{Result, Str};
use salar_host::{Attributes, Host, HostMut, User};

use super::creation::home_mode;
use super::database::{Database, split_gecos};
use super::present::Present;
use crate::shadow::entry::{self, Age, Entry};
use crate::shadow::hash;
use crate::support::arguments::given;

/// A `Drift` is one attribute of a user that differs, with the value that it should have.
pub enum Drift {
    Password(String),
    Lock(bool),
    Age(Age, i64),
    Uid(u32),
    Gid(Str),
    Home(String),
    /// The home folder is not there.
    Folder(String),
    Shell(String),
    Gecos(String),
    Groups(Vec<String>),
}

/// A password is not shown.
impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Password(_) => write!(f, "password"),
            Self::Lock(locked) => write!(f, "password_lock: {locked}"),
            Self::Age(age, days) => write!(f, "{}: {days}", age.argument),
            Self::Uid(uid) => write!(f, "uid: {uid}"),
            Self::Gid(gid) => write!(f, "gid: {gid}"),
            Self::Home(home) => write!(f, "home: {home}"),
            Self::Folder(home) => write!(f, "a new folder {home}"),
            Self::Shell(shell) => write!(f, "shell: {shell}"),
            Self::Gecos(gecos) => write!(f, "comment: {gecos}"),
            Self::Groups(groups) => write!(f, "groups: [{}]", groups.join(", ")),
        }
    }
}

impl Present {
    /// Returns how a user's account and groups differ from the arguments.
    pub(super) fn account_drift(&self, host: &Host, user: &User) -> Result<Vec<Drift>> {
        let profile = &self.profile;
        let own_group = profile.usergroup == Some(true) && host.group(&user.name).is_ok();
        let group = if own_group { Some(user.name.as_str()) } else { profile.gid.as_deref() };
        let gid = group.map_or(Some(user.gid), |group| group_id(host, group));
        let home = given(&profile.home).unwrap_or(&user.home);
        let gecos = profile.gecos(&user.gecos)?;
        let drift = [
            (home != user.home).then(|| Drift::Home(home.into())),
            profile.uid.filter(|uid| *uid != user.uid).map(Drift::Uid),
            group.filter(|_| gid != Some(user.gid)).map(|group| Drift::Gid(group.into())),
            (profile.createhome && !host.is_dir(home)).then(|| Drift::Folder(home.into())),
            given(&profile.shell)
                .filter(|shell| *shell != user.shell)
                .map(|shell| Drift::Shell(shell.into())),
            (split_gecos(&gecos) != split_gecos(&user.gecos)).then_some(Drift::Gecos(gecos)),
            self.group_drift(host, user, gid).map(Drift::Groups),
        ];
        Ok(drift.into_iter().flatten().collect())
    }

    /// Groups are compared by id, and the primary one and the user's own are left out of account.
    fn group_drift(&self, host: &Host, user: &User, primary: Option<u32>) -> Option<Vec<String>> {
        let mut wanted: BTreeSet<String> = self.groups(host).into_iter().map(Into::into).collect();
        let keeps = !self.remove_groups || (self.profile.groups.is_none() && wanted.is_empty());
        if keeps && wanted.is_empty() && primary == Some(user.gid) {
            return None;
        }
        let mut current = host.group_names_of(user);
        if keeps {
            wanted.extend(current.iter().cloned());
        }
        let id = |group: &String| group_id(host, group);
        wanted.retain(|group| id(group).is_none() || id(group) != primary);
        current.retain(|group| {
            ![primary, Some(user.gid)].contains(&id(group))
                && (*group != user.name || wanted.contains(group))
        });
        let differs =
            wanted.iter().map(id).collect::<BTreeSet<_>>() != current.iter().map(id).collect();
        differs.then(|| wanted.into_iter().collect())
    }

    /// Returns the groups that are asked for, and the optional ones that exist.
    pub(super) fn groups(&self, host: &Host) -> Vec<&str> {
        let optional = self.optional_groups.iter().map(|group| &**group);
        self.profile.groups().chain(optional.filter(|group| host.group(group).is_ok())).collect()
    }

    /// Returns each count of days that is given, with its value.
    pub(super) fn ages(&self) -> impl Iterator<Item = (Age, i64)> {
        let expire = self.expire.filter(|day| *day != 0);
        let days = [self.date, self.mindays, self.maxdays, self.warndays, self.inactdays, expire];
        entry::AGES.into_iter().zip(days).filter_map(|(age, days)| Some((age, days?)))
    }

    /// Returns the user's shadow entry. `/etc/shadow` is read only if an argument concerns it,
    /// since only root can.
    pub(super) fn shadow(&self, host: &Host) -> Result<Entry> {
        let concerned = given(&self.password).is_some()
            || self.empty_password
            || self.password_lock.is_some()
            || self.ages().next().is_some();
        let entry = if concerned {
            Entry::find(host, &Database::default(), &self.profile.name)?
        } else {
            None
        };
        Ok(entry.unwrap_or_default())
    }

    /// Returns how a user's password and its ages differ from the arguments.
    pub(super) fn shadow_drift(&self, entry: &Entry, is_new: bool) -> Result<Vec<Drift>> {
        let mut drift = Vec::new();
        // A lock is a `!` before the hash, and no reason to set the password again.
        let unlocked = entry.hash.strip_prefix('!').filter(|_| self.password_lock.is_some());
        let is = |hash: &str| hash == entry.hash || Some(hash) == unlocked;
        let may_set = is_new || self.enforce_password || ["!", "!!"].contains(&entry.hash.as_str());
        let hash = match given(&self.password) {
            _ if self.empty_password => Some(String::new()),
            Some(_) if !may_set => None,
            Some(plain) if self.hash_password => {
                Some(hash::renew(plain, unlocked.unwrap_or(&entry.hash))?)
            }
            hash => hash.map(Into::into),
        };
        let hash = hash.filter(|hash| !is(hash));
        let locked = hash.as_ref().unwrap_or(&entry.hash).starts_with('!');
        let ages = self.ages().filter(|(age, days)| {
            // Setting a password moves the date of the last change.
            entry.days(*age) != *days || (hash.is_some() && age.argument == "date")
        });
        let ages: Vec<_> = ages.map(|(age, days)| Drift::Age(age, days)).collect();
        drift.extend(hash.map(Drift::Password));
        drift.extend(self.password_lock.filter(|wanted| *wanted != locked).map(Drift::Lock));
        drift.extend(ages);
        Ok(drift)
    }

    /// Corrects one attribute of the user.
    pub(super) fn mend(&self, host: &HostMut, drift: &Drift) -> Result<()> {
        let database = Database::default();
        let name = &*self.profile.name;
        let modify = |options: &[&str]| database.run(host, "usermod", options, name);
        match drift {
            Drift::Password(hash) => entry::set_hash(host, &database, name, hash),
            Drift::Lock(locked) => entry::set_lock(host, &database, name, *locked),
            Drift::Age(age, days) => age.set(host, &database, name, &days.to_string()),
            Drift::Uid(uid) => {
                modify(&[if self.profile.unique { "-u" } else { "-ou" }, &uid.to_string()])
            }
            Drift::Gid(group) => modify(&["-g", group]),
            Drift::Home(home) => modify(&[if self.persist_home { "-md" } else { "-d" }, home]),
            Drift::Folder(home) => {
                let user = host.user(name)?;
                let mode = Some(home_mode(host));
                let attributes = Attributes { uid: Some(user.uid), gid: Some(user.gid), mode };
                if let Some(above) = std::path::Path::new(home).parent() {
                    host.mkdirs(above, Attributes::mode(0o755))?;
                }
                host.mkdirs(home, attributes).map(drop)
            }
            Drift::Shell(shell) => modify(&["-s", shell]),
            Drift::Gecos(_) => database.set_gecos(host, name, self.profile.gecos_parts()),
            Drift::Groups(groups) => {
                let groups: Vec<_> = groups.iter().map(String::as_str).collect();
                database.set_groups(host, name, &groups, !self.remove_groups)
            }
        }
    }
}

fn group_id(host: &Host, group: &str) -> Option<u32> {
    group.parse().ok().or_else(|| Some(host.group(group).ok()?.gid))
}
