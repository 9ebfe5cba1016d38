use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use salar_data::{Arguments, Map, Prerequisite, Result, Str, bail, error, map};
use salar_engine::{Outcome, Plan, State, Step, Target, Verdict};
use salar_host::{Host, HostMut, Metadata};

use super::path::{UserPath, ensure_parent, normalize, parent, place_of, refuse_overlap};
use super::permissions::{Account, Mode, Ownership, Permissions};

/// Keep a symbolic link.
///
/// Unless `user` or `inherit_user_and_group` is given, it belongs to the user that salar runs as.
#[derive(Arguments)]
#[arg(inert(follow_symlinks = "a link at `name` is never followed"))]
pub struct Symlink {
    /// The absolute path of the link.
    name: UserPath,
    /// What it points to.
    target: Str,
    /// Replace a file that is in the way, or whatever is in the way of `backupname`.
    #[arg(default)]
    force: bool,
    /// Where to move a file or a folder that is in the way: an absolute path, or a name beside it.
    backupname: Option<UserPath>,
    /// Make the folders above the link.
    #[arg(default)]
    makedirs: bool,
    #[arg(flatten)]
    ownership: Ownership,
    /// The mode of those folders.
    mode: Option<Mode>,
    /// Replace a file that is in the way. A link is changed atomically in any case.
    #[arg(default)]
    atomic: bool,
    /// Fail rather than copy when `backupname` is on another file system.
    #[arg(default)]
    disallow_copy_and_unlink: bool,
    /// Keep the owner and group of a link that exists, where they are not given.
    #[arg(default)]
    inherit_user_and_group: bool,
}

/// `Work` is what to do with the link, and the permissions that it gets.
pub struct Work {
    permissions: Permissions,
    action: Action,
}

#[derive(PartialEq)]
enum Action {
    Own,
    Link,
    Displace,
}

impl State for Symlink {
    type Work = Work;

    fn target(&self) -> Target<'_> {
        Target::Itself(self.name.trimmed())
    }

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let (host, name) = (cx.host, self.name.absolute()?);
        let (path, target) = (name.trimmed(), &self.target);
        let found = host.lstat(path)?;
        let permissions = self.permissions(host, found.as_ref())?;
        let is_there = found.is_some();
        let pending = |changes| name.pending(&format!("would point to {target}"), changes);
        let (action, preview) = match found {
            None => (Action::Link, pending(map! { "new" => name.text() })),
            Some(link) if link.is_symlink() => {
                let now = host.read_link(path)?.unwrap_or_default();
                let now = now.to_string_lossy();
                if now != target.as_str() && normalize(&now) != normalize(target) {
                    (Action::Link, pending(map! { "change" => name.text() }))
                } else if permissions.drift(host, &link).is_empty() {
                    return Ok(name.unchanged("is as it should be"));
                } else {
                    let changes = map! { "ownership" => owners(&Self::owners_of(host, &link)) };
                    (Action::Own, name.pending("would change hands", changes))
                }
            }
            Some(_) if self.force => (Action::Displace, pending(Map::new())),
            Some(_) if self.backupname.is_some() || self.atomic => {
                let predicate =
                    "is in the way: a real run replaces it, and a dry run passes only with `force`";
                (Action::Displace, name.outcome(Verdict::Failure, predicate))
            }
            Some(_) => {
                return Err(error!("{name} exists and is not a symbolic link")
                    .hint("set `backupname` to move it away, or `force: True` to remove it"));
            }
        };
        if is_there && action != Action::Own && self.would_loop(host) {
            bail!("{target} is {name} itself or lies in it, so the link would lead in a circle");
        }
        let plan = Plan::change(Work { permissions, action }, preview);
        Ok(plan.creates(Prerequisite::path(path)).fills(path))
    }

    fn apply(&self, work: Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        let (name, path, Work { permissions, action }) = (&self.name, self.name.trimmed(), work);
        if action == Action::Own {
            permissions.enforce(host, path, false)?;
            return Ok(name.done("changed hands", map! { "ownership" => owners(&permissions) }));
        }
        ensure_parent(host, path, self.makedirs, permissions.resolve(host)?)?;
        if action == Action::Displace {
            self.make_way(host)?;
        }
        host.symlink(self.target.as_str(), path)?;
        permissions.enforce(host, path, false)?;
        Ok(name.done(&format!("now points to {}", self.target), map! { "new" => name.text() }))
    }
}

impl Symlink {
    /// Returns the state for a link that `file.recurse` copies.
    pub(super) fn in_tree(
        name: &UserPath,
        target: &str,
        ownership: &Ownership,
        mode: Option<Mode>,
        force: bool,
    ) -> Self {
        Self {
            name: name.clone(),
            target: target.into(),
            force,
            backupname: None,
            makedirs: true,
            ownership: ownership.clone(),
            mode,
            atomic: false,
            disallow_copy_and_unlink: false,
            inherit_user_and_group: false,
        }
    }

    /// Tells whether the target is what the link would replace, as where `/lib` leads to
    /// `/usr/lib`.
    fn would_loop(&self, host: &Host) -> bool {
        let path = self.name.trimmed();
        let (place, target) = (place_of(host, path), parent(path).join(self.target.as_str()));
        place_of(host, &target) == place || host.real_path(&target).starts_with(&place)
    }

    fn owners_of(host: &Host, link: &Metadata) -> Permissions {
        let (user, group) = (Account::user(host, link.uid()), Account::group(host, link.gid()));
        Permissions { user: Some(user), group: Some(group), mode: None }
    }

    fn permissions(&self, host: &Host, found: Option<&Metadata>) -> Result<Permissions> {
        let mut wanted = self.ownership.with_mode(self.mode);
        if let Some(link) = found.filter(|found| self.inherit_user_and_group && found.is_symlink())
        {
            let now = Self::owners_of(host, link);
            (wanted.user, wanted.group) = (wanted.user.or(now.user), wanted.group.or(now.group));
        }
        wanted.resolve(host)?;
        wanted.or_ours(host)
    }

    fn make_way(&self, host: &HostMut) -> Result<()> {
        let path = self.name.trimmed();
        let backup: PathBuf = match &self.backupname {
            None if host.is_dir(path) => {
                return Err(error!("{} is a folder, which `force` does not remove", self.name)
                    .hint("set `backupname` to move it away"));
            }
            None => return Ok(()),
            Some(backup) if backup.is_absolute() || !backup.text().contains('/') => {
                parent(path).join(backup)
            }
            Some(backup) => bail!("`backupname` must be an absolute path or a name, not {backup}"),
        };
        refuse_overlap(host, path, &backup)?;
        if !self.force && host.lstat(&backup)?.is_some() {
            return Err(error!(
                "{} is in the way, and its backup {} exists",
                self.name,
                backup.display()
            )
            .hint("set `force: True` to replace the backup"));
        }
        host.remove(&backup)?;
        if self.disallow_copy_and_unlink {
            host.rename_only(path, backup)
        } else {
            host.rename(path, backup)
        }
    }
}

fn owners(permissions: &Permissions) -> String {
    let spell =
        |account: &Option<Account>| account.as_ref().map(|it| it.0.to_str()).unwrap_or_default();
    format!("{}:{}", spell(&permissions.user), spell(&permissions.group))
}
