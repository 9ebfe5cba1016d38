use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use salar_data::{Arguments, Map, Prerequisite, Result, Str};
use salar_engine::{Module, Outcome, Plan, State, Step, state};
use salar_host::HostMut;

use crate::fetch::Fetcher;
use crate::ssh::authorized::{AuthorizedKeys, Index, Place, Standing, keys_in, keys_of_source};
use crate::ssh::key::Key;
use crate::support::arguments::{Trimmed, given};

pub const MODULE: Module = Module::new("ssh_auth", "The keys that may log in as a user.")
    .states(&[
        state::<Absent>("absent").strict(),
        state::<Manage>("manage"),
        state::<Present>("present"),
    ])
    .examples(include_str!("examples.sls"));

#[derive(Arguments)]
struct Grant {
    /// The user.
    user: Str,
    /// The kind of key, unless the key says.
    #[arg(default = "ssh-rsa")]
    enc: String,
    /// The comment, unless the key has one.
    #[arg(default)]
    comment: String,
    /// A file of keys, in place of the one key.
    source: Option<Str>,
    /// Options such as `no-pty`, unless the key has some. They replace those in a `source`.
    options: Vec<String>,
    #[arg(flatten)]
    place: Place,
}

/// The lines that the states of this run have granted so far, by file and key.
#[derive(Default)]
struct Granted(Mutex<HashMap<(PathBuf, String), Vec<Key>>>);

/// The edited file, and the changes to report.
type Work = (AuthorizedKeys, Map);

impl Grant {
    /// Returns the keys that `name` stands for, and what the changes call them.
    fn keys(&self, cx: &Step, name: &str) -> Result<(String, Vec<Key>)> {
        let options = self.options.join(",").into_bytes();
        let Some(source) = given(&self.source) else {
            let mut key = Key::parse(name.as_bytes()).unwrap_or_else(|| {
                let (blob, comment) = name.split_once([' ', '\t']).unwrap_or((name, ""));
                Key {
                    options: Vec::new(),
                    kind: self.enc.clone(),
                    blob: blob.into(),
                    comment: comment.trim_start().into(),
                }
            });
            if key.options.is_empty() {
                key.options = options;
            }
            if key.comment.is_empty() {
                key.comment = self.comment.clone().into();
            }
            return Ok((key.blob.clone(), vec![key]));
        };
        Ok((name.into(), keys_of_source(Fetcher::for_state(cx), source, &options)?))
    }

    fn open(&self, cx: &Step) -> Result<AuthorizedKeys> {
        self.place.open(cx.host, &*cx.host.user(&self.user)?)
    }

    /// Returns the file, unless its user is yet to be made.
    fn path(&self, cx: &Step) -> Vec<PathBuf> {
        self.open(cx).iter().map(|keys| keys.file.path().into()).collect()
    }

    fn index(&self, cx: &Step) -> Option<Arc<Index>> {
        self.place.index(cx, &*cx.host.user(&self.user).ok()?)
    }

    fn unchanged(&self, path: &Path) -> Result<Plan<Work>> {
        let (user, path) = (&self.user, path.display());
        Ok(Plan::unchanged(format!("The keys of {user} in {path} are as they should be")))
    }

    fn plan(&self, file: AuthorizedKeys, changes: Map) -> Result<Plan<Work>> {
        let (user, path) = (&self.user, file.file.path().to_owned());
        if changes.is_empty() {
            return self.unchanged(&path);
        }
        if let Some(error) = file.file.obstacle() {
            return Err(error);
        }
        let lines: String =
            changes.entries().iter().map(|(key, change)| format!("\n{change}: {key}")).collect();
        let preview = Outcome::pending(format!(
            "The keys of {user} in {} would change:{lines}",
            path.display()
        ));
        Ok(Plan::change((file, changes), preview).creates(Prerequisite::path(path)))
    }

    fn save(&self, (file, changes): Work, host: &HostMut) -> Result<Outcome> {
        file.save(host)?;
        Ok(Outcome::success(format!(
            "The keys of {} in {} were changed",
            self.user,
            file.file.path().display()
        ))
        .changes(changes))
    }
}

/// Gives keys their lines. Those that an earlier state of the run has granted stay.
fn admit(
    cx: &Step,
    file: &mut AuthorizedKeys,
    (label, keys): (String, Vec<Key>),
    changes: &Map,
) -> Result<()> {
    let keys = keys.into_iter().map(Key::checked).collect::<Result<Vec<_>>>()?;
    let (granted, path) = (cx.shared::<Granted>(), file.file.path().to_owned());
    let mut granted = granted.0.lock();
    let standing = file.set(&keys, |old| {
        let lines = granted.get(&(path.clone(), old.blob.clone()));
        lines.is_some_and(|lines| lines.iter().any(|line| line.is_same(old)))
    });
    for key in keys {
        granted.entry((path.clone(), key.blob.clone())).or_default().push(key);
    }
    note(changes, label, standing);
    Ok(())
}

/// Tells whether the index shows that the keys have their lines and no others. They then count as
/// granted.
fn are_admitted(cx: &Step, index: &Index, keys: &[Key]) -> bool {
    let Ok(keys) = keys.iter().cloned().map(Key::checked).collect::<Result<Vec<_>>>() else {
        return false;
    };
    let is_right = |key: &Key| {
        let lines = index.lines_of(key);
        !lines.is_empty() && lines.iter().all(|line| line.is_same(key))
    };
    if !keys.iter().all(is_right) {
        return false;
    }
    let granted = cx.shared::<Granted>();
    for key in keys {
        granted.0.lock().entry((index.path.clone(), key.blob.clone())).or_default().push(key);
    }
    true
}

fn note(changes: &Map, label: String, standing: Standing) {
    if standing != Standing::Exists {
        changes.insert(label, if standing == Standing::New { "New" } else { "Updated" });
    }
}

/// Make sure that a key may log in as a user.
#[derive(Arguments)]
struct Present {
    /// The key in Base64, or a whole line of `authorized_keys`.
    name: Trimmed,
    #[arg(flatten)]
    grant: Grant,
}

impl State for Present {
    type Work = Work;
    const EDITS: bool = true;

    fn makes(&self, cx: &Step, _: &Path) -> Result<Vec<PathBuf>> {
        Ok(self.grant.path(cx))
    }

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let keys = self.grant.keys(cx, &self.name.0)?;
        if let Some(index) = self.grant.index(cx).filter(|index| are_admitted(cx, index, &keys.1)) {
            return self.grant.unchanged(&index.path);
        }
        let mut file = self.grant.open(cx)?;
        let changes = Map::new();
        admit(cx, &mut file, keys, &changes)?;
        self.grant.plan(file, changes)
    }

    fn apply(&self, work: Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        self.grant.save(work, host)
    }
}

/// Make sure that a key may not log in as a user.
#[derive(Arguments)]
struct Absent {
    /// The key in Base64, or a whole line of `authorized_keys`.
    name: Trimmed,
    #[arg(flatten)]
    grant: Grant,
}

impl State for Absent {
    type Work = Work;
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        if cx.host.user(&self.grant.user).is_err() {
            return Ok(Plan::unchanged(format!("There is no user {}", self.grant.user)));
        }
        if given(&self.grant.source).is_none()
            && let Some(index) = self.grant.index(cx)
        {
            let (_, keys) = self.grant.keys(cx, &self.name.0)?;
            if keys.iter().all(|key| index.lines_of(key).is_empty()) {
                return self.grant.unchanged(&index.path);
            }
        }
        let mut file = self.grant.open(cx)?;
        let changes = Map::new();
        // With no key to revoke, it does not matter whether the source can be read.
        if keys_in(&file.file.lines).next().is_some() {
            let (label, keys) = self.grant.keys(cx, &self.name.0)?;
            if file.remove(|old| keys.iter().any(|key| key.blob == old.blob)) {
                changes.insert(label, "Removed");
            }
        }
        self.grant.plan(file, changes)
    }

    fn apply(&self, work: Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        self.grant.save(work, host)
    }
}

/// Make sure that these keys, and no others, may log in as a user.
#[derive(Arguments)]
struct Manage {
    /// Any name.
    name: Str,
    /// The keys, each as the `name` of `ssh_auth.present`.
    ssh_keys: salar_data::List,
    #[arg(flatten)]
    grant: Grant,
}

impl State for Manage {
    type Work = Work;
    const EDITS: bool = true;

    fn makes(&self, cx: &Step, _: &Path) -> Result<Vec<PathBuf>> {
        Ok(self.grant.path(cx))
    }

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let names: Vec<Trimmed> = salar_data::FromValue::from_value(self.ssh_keys.clone().into())?;
        let mut wanted =
            names.iter().map(|name| self.grant.keys(cx, &name.0)).collect::<Result<Vec<_>>>()?;
        if names.is_empty() && given(&self.grant.source).is_some() {
            wanted.push(self.grant.keys(cx, &self.name)?);
        }
        // A `source` stands in for the listed keys, but never revokes them.
        let stays = |blob: &str| {
            names.iter().any(|name| name.0.split_whitespace().any(|word| word == blob))
                || wanted.iter().flat_map(|(_, keys)| keys).any(|key| key.blob == blob)
        };
        let mut file = self.grant.open(cx)?;
        let changes = Map::new();
        let revoked: Vec<_> = keys_in(&file.file.lines).filter(|old| !stays(&old.blob)).collect();
        file.remove(|old| revoked.iter().any(|key| key.blob == old.blob));
        for old in revoked {
            changes.insert(old.blob, "Key removed");
        }
        let lines = wanted.iter().flat_map(|(_, keys)| keys.clone()).map(Key::checked);
        let lines = lines.collect::<Result<Vec<_>>>()?;
        let is_listed = |old: &Key| lines.iter().any(|line| line.is_same(old));
        for (label, keys) in wanted {
            let keys = keys.into_iter().map(Key::checked).collect::<Result<Vec<_>>>()?;
            let mut standing = file.set(&keys, is_listed);
            // A further line would let the key in on other terms.
            if file.remove(|old| keys.iter().any(|key| key.blob == old.blob) && !is_listed(old)) {
                standing = Standing::Different;
            }
            note(&changes, label, standing);
        }
        self.grant.plan(file, changes)
    }

    fn apply(&self, work: Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        self.grant.save(work, host)
    }
}
