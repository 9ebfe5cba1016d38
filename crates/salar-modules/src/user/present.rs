use std::path::{Path, PathBuf};

use salar_data::{Arguments, Error, Map, Prerequisite, Result, Str, bail, error};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::{Host, HostMut, User};

use super::creation::Profile;
use super::database::Database;
use super::drift::Drift;
use crate::shadow::entry::{self, Entry};
use crate::support::arguments::{Account, given};

const REDACTED: &str = "XXX-REDACTED-XXX";

/// Make sure that a user exists, with these properties. What is left out stays as it is.
#[derive(Arguments)]
#[arg(inert(
    win_homedrive = "it concerns Windows",
    win_profile = "it concerns Windows",
    win_logonscript = "it concerns Windows",
    win_description = "it concerns Windows"
))]
pub struct Present {
    #[arg(flatten)]
    pub(super) profile: Profile,
    /// Further groups, of which those that do not exist are skipped.
    pub(super) optional_groups: Vec<Account>,
    /// Take the user out of the groups that are not listed.
    #[arg(default = true)]
    pub(super) remove_groups: bool,
    /// When `home` changes, move the old folder there.
    #[arg(default)]
    pub(super) persist_home: bool,
    /// The password's hash, as `/etc/shadow` has it, or a lock such as `!`. Plain text needs
    /// `hash_password`.
    pub(super) password: Option<Str>,
    /// `password` is plain text, to be hashed with SHA-512.
    #[arg(default)]
    pub(super) hash_password: bool,
    /// Set `password` even when the user has one already.
    #[arg(default = true)]
    pub(super) enforce_password: bool,
    /// Let the user log in with no password.
    #[arg(default)]
    pub(super) empty_password: bool,
    /// Lock or unlock the password.
    pub(super) password_lock: Option<bool>,
    /// The day of the last change of password, counted from 1970.
    pub(super) date: Option<i64>,
    /// The fewest days between changes of password.
    pub(super) mindays: Option<i64>,
    /// The most days between changes of password.
    pub(super) maxdays: Option<i64>,
    /// The days after a password expires until the account is locked.
    pub(super) inactdays: Option<i64>,
    /// The days of warning before a password expires.
    pub(super) warndays: Option<i64>,
    /// The day that the account expires, counted from 1970. -1 is never, and 0 changes nothing.
    pub(super) expire: Option<i64>,
    /// Let the `uid` of an existing user change. Files outside the home keep the old owner.
    #[arg(default)]
    allow_uid_change: bool,
    /// Let the primary group of an existing user change.
    #[arg(default)]
    allow_gid_change: bool,
}

impl State for Present {
    /// The work is what to mend, or nothing for a user who is to be created.
    type Work = Option<Vec<Drift>>;
    const EDITS: bool = true;

    fn makes(&self, cx: &Step, _: &Path) -> Result<Vec<PathBuf>> {
        let user = cx.host.user(&self.profile.name).ok().filter(|_| self.profile.createhome);
        Ok(user.iter().map(|user| user.home.as_str().into()).collect())
    }

    fn lint(&self, cx: &Step) -> Result<()> {
        if let Some(hash) =
            given(&self.password).filter(|_| !self.hash_password && !self.empty_password)
        {
            entry::check_hash(hash)
                .map_err(|error| cx.blame("password", error.context("argument `password`")))?;
        }
        self.profile.gecos("").map(drop)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        self.lint(cx)?;
        let (host, profile, name) = (cx.host, &self.profile, &*self.profile.name);
        let user = Database::of_system(profile.local).user(host, name)?;
        let mut plan = match &user {
            Some(user) => {
                let drift = self.drift(host, user)?;
                if drift.is_empty() {
                    return Ok(Plan::unchanged(format!("The user {name} is as it should be")));
                }
                self.permit(cx, user, &drift)?;
                let preview =
                    Outcome::pending(format!("The user {name} would get {}", list(&drift)));
                Plan::change(Some(drift), preview)
            }
            None => {
                let plan = Plan::change(
                    None,
                    Outcome::pending(format!("The user {name} would be created")).creating(true),
                );
                let has_own_group = profile.gid.is_none() && profile.usergroup != Some(false);
                let plan = plan.creates(Prerequisite::User(name.to_string()));
                if has_own_group {
                    plan.creates(Prerequisite::Group(name.to_string()))
                } else {
                    plan
                }
            }
        };
        if let Some(uid) = profile.uid {
            plan = plan.creates(Prerequisite::User(uid.to_string()));
        }
        if profile.createhome {
            let usual = user.map_or_else(|| format!("/home/{name}"), |user| user.home.clone());
            plan = plan.creates(Prerequisite::path(given(&profile.home).unwrap_or(&usual)));
        }
        Ok(self.missing_groups(host).fold(plan, Plan::needs))
    }

    fn apply(&self, work: Self::Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        let name = &*self.profile.name;
        let is_new = work.is_none();
        let (changes, mended, done) = match work {
            Some(drift) => {
                super::keeper::announce(host, name, self.persist_home);
                let before = self.snapshot(host)?;
                let mended = drift.iter().try_for_each(|drift| self.mend(host, drift));
                (self.changes(host, &before, &drift)?, mended, "changed")
            }
            None => {
                let database = Database::default();
                host.will_change("group", name);
                super::keeper::announce(host, name, false);
                let home = given(&self.profile.home)
                    .map_or_else(|| super::creation::usual_home(host, name), PathBuf::from);
                let made = [Path::new("/var/mail").join(name)]
                    .into_iter()
                    .chain(self.profile.createhome.then_some(home));
                for path in made.filter(|it| matches!(host.lstat(it), Ok(None))) {
                    host.will_change_tree(path)?;
                }
                let created = self.profile.create(host, &database, &self.groups(host));
                let user = match (host.user(name), created.as_ref()) {
                    (Err(_), Err(error)) => bail!("cannot create the user {name}: {error}"),
                    (user, _) => user?,
                };
                let drift = self.shadow_drift(&self.shadow(host)?, true)?;
                let mended = created
                    .and_then(|()| drift.iter().try_for_each(|drift| self.mend(host, drift)));
                (self.announce(database.describe(host, &user)?), mended, "created")
            }
        };
        let left = self.drift(host, &*host.user(name)?)?;
        let outcome = match mended {
            Err(error) => Outcome::failure(error.to_string()),
            Ok(()) if left.is_empty() => Outcome::success(format!("The user {name} was {done}")),
            Ok(()) => Outcome::failure(format!("The user {name} did not get {}", list(&left))),
        };
        Ok(outcome.changes(changes).creating(is_new))
    }
}

impl Present {
    fn drift(&self, host: &Host, user: &User) -> Result<Vec<Drift>> {
        let mut drift = self.shadow_drift(&self.shadow(host)?, false)?;
        drift.extend(self.account_drift(host, user)?);
        Ok(drift)
    }

    fn missing_groups(&self, host: &Host) -> impl Iterator<Item = Error> {
        let groups = self.profile.gid.as_deref().into_iter().chain(self.profile.groups());
        groups.filter_map(|group| {
            group.parse().map_or_else(|_| host.group(group), |gid| host.group_by_id(gid)).err()
        })
    }

    fn permit(&self, cx: &Step, user: &User, drift: &[Drift]) -> Result<()> {
        for drift in drift {
            let (id, old) = match drift {
                Drift::Uid(_) if !self.allow_uid_change => ("uid", user.uid),
                Drift::Gid(_) if !self.allow_gid_change => ("gid", user.gid),
                _ => continue,
            };
            let error = error!(
                "the user {} has the {id} {old}, and files would keep it if it changed",
                user.name
            );
            return Err(cx.blame(
                id,
                error.hint(format!("set `allow_{id}_change: true` to change it all the same")),
            ));
        }
        Ok(())
    }

    fn snapshot(&self, host: &Host) -> Result<[Map; 2]> {
        let account = Database::default().describe(host, &*host.user(&self.profile.name)?)?;
        Ok([account, Entry::describe(&self.shadow(host)?)])
    }

    fn changes(&self, host: &Host, before: &[Map; 2], drift: &[Drift]) -> Result<Map> {
        let changes = Map::new();
        for (old, new) in before.iter().zip(self.snapshot(host)?) {
            for (key, value) in
                new.entries().iter().filter(|(key, value)| old.lookup(key).as_ref() != Some(value))
            {
                changes.insert(
                    key.clone(),
                    if *key == "passwd" { REDACTED.into() } else { value.clone() },
                );
            }
        }
        for drift in drift {
            if let Drift::Folder(home) = drift
                && host.is_dir(home)
            {
                changes.insert("home", home);
            }
        }
        Ok(changes)
    }

    /// Returns the changes for a new user.
    fn announce(&self, info: Map) -> Map {
        if !self.profile.createhome {
            info.insert("home", "");
        }
        if self.empty_password || given(&self.password).is_some() {
            info.insert("password", if self.empty_password { "" } else { REDACTED });
        }
        for (age, days) in self.ages().filter(|(age, days)| *days != 0 || age.argument == "date") {
            info.insert(age.argument, days);
        }
        info
    }
}

fn list(drift: &[Drift]) -> String {
    drift.iter().map(Drift::to_string).collect::<Vec<_>>().join("; ")
}
