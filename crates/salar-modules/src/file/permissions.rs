//! Owners, groups and modes: how they are written, compared and set.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use salar_data::{Arguments, FromValue, Map, Result, Str, Value};
pub use salar_host::Mode;
use salar_host::{Attributes, Host, HostMut, Metadata};

const SET_GROUP_ID: u32 = 0o2000;

/// The mode of a file is a fixed one, or `keep` for that of the source.
#[derive(Clone, Copy)]
pub enum FileMode {
    Keep,
    Fixed(Mode),
}

impl FromValue for FileMode {
    const KIND: &'static str = "mode";

    fn from_value(value: Value) -> Result<Self> {
        match value.as_str() {
            Some(text) if text.eq_ignore_ascii_case("keep") => Ok(Self::Keep),
            _ => Mode::from_value(value).map(Self::Fixed),
        }
    }
}

/// A user or a group, by name or by number. Empty text stands for none.
#[derive(Clone)]
pub struct Account(pub Value);

impl FromValue for Account {
    const KIND: &'static str = "name or id";

    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Int(_) => u32::from_value(value.clone()).map(|_| Self(value)),
            Value::Bool(false) => Ok(Self("".into())),
            value => Str::from_value(value).map(|name| Self(name.into())),
        }
    }
}

impl Account {
    /// Returns the user with this id, by name if they have one.
    pub fn user(host: &Host, uid: u32) -> Self {
        Self(host.user_by_id(uid).map_or(uid.into(), |user| (&user.name).into()))
    }

    /// Returns the group with this id, by name if it has one.
    pub fn group(host: &Host, gid: u32) -> Self {
        Self(host.group_by_id(gid).map_or(gid.into(), |group| (&group.name).into()))
    }

    pub fn uid(&self, host: &Host) -> Result<u32> {
        self.id(|name| host.user(name).map(|user| user.uid))
    }

    pub fn gid(&self, host: &Host) -> Result<u32> {
        self.id(|name| host.group(name).map(|group| group.gid))
    }

    fn id(&self, look_up: impl FnOnce(&str) -> Result<u32>) -> Result<u32> {
        self.0.as_str().map_or_else(|| u32::from_value(self.0.clone()), look_up)
    }
}

#[derive(Arguments, Clone, Default)]
#[arg(inert(
    win_owner = "only for Windows",
    win_perms = "only for Windows",
    win_deny_perms = "only for Windows",
    win_inheritance = "only for Windows",
    win_perms_reset = "only for Windows"
))]
pub struct Ownership {
    /// The owner, by name or id.
    #[arg(alias = "owner")]
    pub user: Option<Account>,
    /// The group, by name or id.
    pub group: Option<Account>,
}

impl Ownership {
    /// Returns the permissions that are this ownership and `mode`.
    pub fn with_mode(&self, mode: Option<Mode>) -> Permissions {
        let named =
            |account: &Option<Account>| account.clone().filter(|it| it.0.as_str() != Some(""));
        Permissions { user: named(&self.user), group: named(&self.group), mode }
    }
}

/// `Permissions` say what a path should have. A part that is `None` is not managed.
#[derive(Clone, Default)]
pub struct Permissions {
    pub user: Option<Account>,
    pub group: Option<Account>,
    pub mode: Option<Mode>,
}

impl Permissions {
    /// Fills the gaps with our own user and the owner's primary group, as links and copies do.
    pub fn or_ours(mut self, host: &Host) -> Result<Self> {
        let uid = self.user.get_or_insert_with(|| Account::user(host, host.uid())).uid(host)?;
        if self.group.is_none() {
            let gid = host.user_by_id(uid).map_or(host.gid(), |user| user.gid);
            self.group = Some(Account::group(host, gid));
        }
        Ok(self)
    }

    /// Fails when the user or the group does not exist.
    pub fn resolve(&self, host: &Host) -> Result<Attributes> {
        Ok(Attributes {
            uid: self.user.as_ref().map(|user| user.uid(host)).transpose()?,
            gid: self.group.as_ref().map(|group| group.gid(host)).transpose()?,
            mode: self.mode.map(|mode| mode.0),
        })
    }

    /// Returns the parts that differ, as `changes`. An account that does not exist yet differs, and
    /// a link has no mode.
    pub fn drift(&self, host: &Host, found: &Metadata) -> Map {
        let mode = Some(Mode::of(found)).filter(|_| !found.is_symlink());
        self.differences(host, found.uid(), found.gid(), mode)
    }

    /// Returns the parts that differ from what we would get by making a file of `mode` in `folder`.
    pub fn drift_of_new(&self, host: &Host, folder: &Path, mode: Mode) -> Result<Map> {
        let found = if self.group.is_some() { host.stat(folder)? } else { None };
        let inherited = found.filter(|folder| folder.mode() & SET_GROUP_ID != 0);
        let gid = inherited.map_or(host.gid(), |folder| folder.gid());
        Ok(self.differences(host, host.uid(), gid, Some(mode)))
    }

    fn differences(&self, host: &Host, uid: u32, gid: u32, mode: Option<Mode>) -> Map {
        let changes = Map::new();
        if let Some(user) = self.user.as_ref().filter(|user| user.uid(host).ok() != Some(uid)) {
            changes.insert("user", &user.0);
        }
        if let Some(group) = self.group.as_ref().filter(|group| group.gid(host).ok() != Some(gid)) {
            changes.insert("group", &group.0);
        }
        if let Some((wanted, _)) = self.mode.zip(mode).filter(|(wanted, found)| wanted != found) {
            changes.insert("mode", wanted);
        }
        changes
    }

    /// Mends what differs, and returns that as `changes`.
    pub fn enforce(&self, host: &HostMut, path: &Path, follow: bool) -> Result<Map> {
        let Some(found) = inspect(host, path, follow)? else { return Ok(Map::new()) };
        let (changes, wanted) = (self.drift(host, &found), self.resolve(host)?);
        let (old, new) = (Mode::of(&found).0, self.mode.unwrap_or(Mode::of(&found)).0);
        let changes_hands = changes.contains("user") || changes.contains("group");
        if changes_hands && found.is_symlink() {
            host.lchown(path, wanted.uid, wanted.gid)?;
        } else if changes_hands {
            // The new owner and group must not hold, even briefly, rights that they are not to get.
            if old & new != old {
                host.chmod(path, old & new)?;
            }
            host.set_attributes(path, Attributes { mode: Some(new), ..wanted })?;
        } else if !changes.is_empty() {
            host.chmod(path, new)?;
        }
        Ok(changes)
    }
}

/// Returns a path's metadata, through a link if `follow` says so.
pub fn inspect(host: &Host, path: &Path, follow: bool) -> Result<Option<Metadata>> {
    if follow { host.stat(path) } else { host.lstat(path) }
}
