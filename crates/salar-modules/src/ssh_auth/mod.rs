use salar_data::{Map, Prerequisite, Result, Str, bail, error};
use salar_engine::{Arguments, Module, Outcome, Plan, State, Step, state};
use salar_host::HostMut;

use crate::fetch::{Download, Fetcher, Origin};
use crate::field::{Trimmed, given};
use crate::ssh::authorized::{AuthorizedKeys, Place, Standing, keys_in};
use crate::ssh::key::{Key, split_word};

pub const MODULE: Module = Module {
    name: "ssh_auth",
    summary: "The keys that may log in as a user.",
    functions: &[],
    states: &[state::<Absent>("absent"), state::<Manage>("manage"), state::<Present>("present")],
};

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

/// The edited file, and the changes to report.
type Work = (AuthorizedKeys, Map);

impl Grant {
    /// The keys that `name` stands for, and what the changes call them.
    fn keys(&self, cx: &Step, name: &str) -> Result<(String, Vec<Key>)> {
        let options = self.options.join(",");
        let Some(source) = given(&self.source) else {
            let mut key = Key::parse(name).unwrap_or_else(|| {
                let (blob, comment) = split_word(name);
                Key {
                    options: String::new(),
                    kind: self.enc.clone(),
                    blob: blob.into(),
                    comment: comment.into(),
                }
            });
            for (own, given) in [(&mut key.options, &options), (&mut key.comment, &self.comment)] {
                if own.is_empty() {
                    own.clone_from(given);
                }
            }
            return Ok((key.blob.clone(), vec![key]));
        };
        let fetcher = Fetcher::for_state(cx);
        let origin = fetcher.origin(source)?;
        let text =
            cx.host.read_text(fetcher.file(&origin, &Download::default())?)?.unwrap_or_default();
        let mut keys: Vec<Key> = Vec::new();
        for mut key in keys_in(&text) {
            key.comment = key.comment.split_whitespace().collect::<Vec<_>>().join(" ");
            if !options.is_empty() {
                key.options.clone_from(&options);
            }
            match keys.iter_mut().find(|earlier| earlier.blob == key.blob) {
                Some(earlier) => *earlier = key,
                None => keys.push(key),
            }
        }
        if keys.is_empty() {
            bail!("there is no key in {origin}");
        }
        Ok((name.into(), keys))
    }

    /// The `source`, if it is a file that the roots lack.
    fn unserved_source(&self, cx: &Step) -> Result<Option<Origin>> {
        let fetcher = Fetcher::for_state(cx);
        let Some(source) = given(&self.source) else { return Ok(None) };
        let origin = fetcher.origin(source)?;
        let is_unserved = matches!(origin, Origin::Roots { .. })
            && fetcher.find(&origin, &Download::default())?.is_none();
        Ok(is_unserved.then_some(origin))
    }

    fn open(&self, cx: &Step) -> Result<AuthorizedKeys> {
        self.place.open(cx.host, &*cx.host.user(&self.user)?)
    }

    fn plan(&self, file: AuthorizedKeys, changes: Map) -> Result<Plan<Work>> {
        let (user, path) = (&self.user, file.file.path().to_owned());
        if changes.is_empty() {
            return Ok(Plan::unchanged(format!(
                "The keys of {user} in {} are as they should be",
                path.display()
            )));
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

fn admit(
    file: &mut AuthorizedKeys,
    (label, keys): (String, Vec<Key>),
    changes: &Map,
) -> Result<()> {
    let mut standing = Standing::Exists;
    for key in keys {
        standing = standing.max(file.set(&key.checked()?));
    }
    if standing != Standing::Exists {
        changes.insert(label, if standing == Standing::New { "New" } else { "Updated" });
    }
    Ok(())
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

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let keys = self.grant.keys(cx, &self.name.0)?;
        let (mut file, changes) = (self.grant.open(cx)?, Map::new());
        admit(&mut file, keys, &changes)?;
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

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        if cx.host.user(&self.grant.user).is_err() {
            return Ok(Plan::unchanged(format!("There is no user {}", self.grant.user)));
        }
        if let Some(origin) = self.grant.unserved_source(cx)? {
            cx.warn(cx.blame("source", error!("there is no {origin}, so no key is removed")));
            return Ok(Plan::unchanged(format!("There is no {origin}")));
        }
        let (label, keys) = self.grant.keys(cx, &self.name.0)?;
        let mut file = self.grant.open(cx)?;
        let changes =
            keys.iter().filter(|key| file.remove(&key.blob)).map(|_| (&label, "Removed")).collect();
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

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let names: Vec<Trimmed> =
            salar_engine::FromValue::from_value(self.ssh_keys.clone().into())?;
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
        let (mut file, changes) = (self.grant.open(cx)?, Map::new());
        for old in keys_in(&file.file.original.clone()) {
            if !stays(&old.blob) && file.remove(&old.blob) {
                changes.insert(old.blob, "Key removed");
            }
        }
        wanted.into_iter().try_for_each(|keys| admit(&mut file, keys, &changes))?;
        self.grant.plan(file, changes)
    }

    fn apply(&self, work: Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        self.grant.save(work, host)
    }
}
