use std::path::PathBuf;

use salar_data::{Arguments, Map, Result, Str, Value, map};
use salar_engine::{Call, Function};

use super::authorized::{Place, Standing, keys_in, keys_of_source};
use super::key::{Fingerprints, Key, is_blob};
use super::known_hosts::{self, HostName, KnownHosts, address};
use super::pinning::{Finding, Pin};
use crate::fetch::Fetcher;
use crate::support::arguments::{Word, given};

/// Return the keys that may log in as a user, each with its kind, comment, options and fingerprint.
#[derive(Arguments)]
pub struct AuthKeys {
    /// A user. For a list of them, or by default for all, the answer is a map by user.
    user: Option<Value>,
    #[arg(flatten)]
    place: Place,
}

impl Function for AuthKeys {
    fn call(self, cx: &Call) -> Result<Value> {
        let wanted = self.user.filter(Value::is_truthy);
        let users = match &wanted {
            Some(names) => names
                .one_or_many()
                .iter()
                .filter_map(|name| cx.host.user(&name.to_str()).ok())
                .collect(),
            None => cx.host.users(None)?,
        };
        let by_user = Map::new();
        for user in users {
            let file = self.place.open(cx.host, &user)?.file;
            let keys = keys_in(&file.lines)
                .map(|key| Ok((key.blob.clone(), key.describe(&self.place.fingerprints)?)));
            if file.exists() {
                by_user.insert(&user.name, keys.collect::<Result<Map>>()?);
            }
        }
        Ok(match wanted.filter(|name| name.as_list().is_none()) {
            Some(name) => by_user.get(&name.to_str()).unwrap_or_else(|| Map::new().into()),
            None => by_user.into(),
        })
    }
}

#[derive(Arguments)]
struct Grant {
    /// The user.
    user: Str,
    /// The key, in Base64.
    key: String,
    /// Its kind.
    #[arg(default = "ssh-rsa")]
    enc: String,
    /// Its comment.
    #[arg(default)]
    comment: String,
    /// Its options.
    options: Vec<String>,
    #[arg(flatten)]
    place: Place,
}

impl Grant {
    fn key(&self) -> Result<Key> {
        Key {
            options: self.options.join(",").into(),
            kind: self.enc.clone(),
            blob: self.key.clone(),
            comment: self.comment.clone().into(),
        }
        .checked()
    }
}

/// Tell what a key needs: `add`, `update`, or nothing because it `exists`.
#[derive(Arguments)]
pub struct CheckKey {
    #[arg(flatten)]
    grant: Grant,
}

impl Function for CheckKey {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut keys = self.grant.place.open(cx.host, &*cx.host.user(&self.grant.user)?)?;
        Ok(Value::from(match keys.set(&[self.grant.key()?], |_| false) {
            Standing::Exists => "exists",
            Standing::New => "add",
            Standing::Different => "update",
        }))
    }
}

/// Let a key log in as a user. Returns `new`, `replace`, `no change` or `Invalid public key`.
#[derive(Arguments)]
pub struct SetAuthKey {
    #[arg(flatten)]
    grant: Grant,
}

impl Function for SetAuthKey {
    fn call(self, cx: &Call) -> Result<Value> {
        if !is_blob(&self.grant.key) {
            return Ok("Invalid public key".into());
        }
        admit(cx, &self.grant.user, &self.grant.place, &[self.grant.key()?])
    }
}

fn admit(cx: &Call, user: &str, place: &Place, wanted: &[Key]) -> Result<Value> {
    let mut keys = place.open(cx.host, &*cx.host.user(user)?)?;
    let answer = match keys.set(wanted, |_| false) {
        Standing::Exists => "no change",
        Standing::New => "new",
        Standing::Different => "replace",
    };
    keys.save(&cx.host_mut()?).map(|()| answer.into())
}

/// Let the keys of a file log in as a user. Returns `new`, `replace` or `no change`.
#[derive(Arguments)]
pub struct SetAuthKeyFromFile {
    /// The user.
    user: Str,
    /// The address or path of the file.
    source: Str,
    #[arg(flatten)]
    place: Place,
    /// The environment of a `salt://` address.
    #[arg(default = "base")]
    saltenv: Str,
    /// Options that replace those in the file.
    options: Vec<String>,
}

impl Function for SetAuthKeyFromFile {
    fn call(self, cx: &Call) -> Result<Value> {
        let (fetcher, options) = (Fetcher::for_call(cx, &self.saltenv), self.options.join(","));
        let keys = keys_of_source(fetcher, &self.source, options.as_bytes())?;
        let keys: Vec<_> = keys.into_iter().map(Key::checked).collect::<Result<_>>()?;
        admit(cx, &self.user, &self.place, &keys)
    }
}

/// Remove a key. Returns `Key removed` or `Key not present`.
#[derive(Arguments)]
pub struct RmAuthKey {
    /// The user.
    user: Str,
    /// The key, in Base64.
    key: Str,
    #[arg(flatten)]
    place: Place,
}

impl Function for RmAuthKey {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut keys = self.place.open(cx.host, &*cx.host.user(&self.user)?)?;
        let removed = keys.remove(|key| key.blob == self.key.trim());
        let answer = if removed { "Key removed" } else { "Key not present" };
        keys.save(&cx.host_mut()?).map(|()| answer.into())
    }
}

/// Return this machine's host keys, by kind.
#[derive(Arguments)]
pub struct HostKeys {
    /// Where they are.
    #[arg(default = "/etc/ssh")]
    keydir: PathBuf,
    /// Include the private keys.
    #[arg(default = true)]
    private: bool,
    /// Include the certificates.
    #[arg(default = true)]
    certs: bool,
}

impl Function for HostKeys {
    fn call(self, cx: &Call) -> Result<Value> {
        let keys = Map::new();
        for entry in cx.host.read_dir(&self.keydir)? {
            let name = entry.name();
            let Some((kind, ending)) =
                name.strip_prefix("ssh_host_").and_then(|rest| rest.rsplit_once("_key"))
            else {
                continue;
            };
            if matches!(
                (ending, self.private, self.certs),
                ("", true, _) | (".pub", ..) | ("-cert.pub", _, true)
            ) {
                keys.insert(
                    format!("{kind}{ending}"),
                    cx.host.read_lossy(&entry.path).ok().flatten().unwrap_or_default().trim(),
                );
            }
        }
        Ok(keys.into())
    }
}

#[derive(Arguments)]
struct Whose {
    /// The user whose file it is. By default the machine's own.
    user: Option<Str>,
    /// The host.
    hostname: HostName,
}

#[derive(Arguments)]
struct Lookup {
    /// The file. By default `.ssh/known_hosts` in the user's home, or `/etc/ssh/ssh_known_hosts`.
    config: Option<Str>,
    /// The host's port. By default 22.
    port: Option<u16>,
}

impl Whose {
    fn find(&self, cx: &Call, lookup: &Lookup) -> Result<(KnownHosts, String)> {
        Ok((
            KnownHosts::open(cx.host, &self.user, &lookup.config)?,
            address(&self.hostname, lookup.port),
        ))
    }
}

/// Return the stored keys of a host, or null.
#[derive(Arguments)]
pub struct GetKnownHostEntries {
    #[arg(flatten)]
    whose: Whose,
    #[arg(flatten)]
    lookup: Lookup,
    #[arg(flatten)]
    fingerprints: Fingerprints,
}

impl Function for GetKnownHostEntries {
    fn call(self, cx: &Call) -> Result<Value> {
        let (known, address) = self.whose.find(cx, &self.lookup)?;
        known_hosts::describe(&known.entries(&address), &self.fingerprints)
    }
}

/// Tell what a host's entry needs: `add`, `update`, or nothing because it `exists`.
#[derive(Arguments)]
pub struct CheckKnownHost {
    #[arg(flatten)]
    whose: Whose,
    /// A key that must be stored.
    key: Option<Str>,
    /// The fingerprint of a key that must be stored.
    fingerprint: Option<Str>,
    #[arg(flatten)]
    lookup: Lookup,
    #[arg(flatten)]
    fingerprints: Fingerprints,
}

impl Function for CheckKnownHost {
    fn call(self, cx: &Call) -> Result<Value> {
        let (known, address) = self.whose.find(cx, &self.lookup)?;
        let mut answer = "add";
        for entry in known.entries(&address) {
            let fingerprint = self.fingerprints.of(&entry.blob)?;
            let wanted = given(&self.key).or(given(&self.fingerprint));
            if wanted.is_none_or(|wanted| wanted == entry.blob || wanted == fingerprint) {
                return Ok("exists".into());
            }
            answer = "update";
        }
        Ok(answer.into())
    }
}

/// Ask a host for its keys. Returns null when it gives none.
#[derive(Arguments)]
pub struct RecvKnownHostEntries {
    /// The host.
    hostname: HostName,
    /// The kind of key. By default all that the host has.
    enc: Option<Word>,
    /// The host's port. By default 22.
    port: Option<u16>,
    /// Hash the host's name.
    #[arg(default = true)]
    hash_known_hosts: bool,
    /// How many seconds to wait for the host.
    #[arg(default = 5)]
    timeout: u32,
    #[arg(flatten)]
    fingerprints: Fingerprints,
}

impl Function for RecvKnownHostEntries {
    fn call(self, cx: &Call) -> Result<Value> {
        let entries = known_hosts::scan(
            cx.host,
            &self.hostname,
            &self.enc,
            self.port,
            self.hash_known_hosts,
            self.timeout,
        )?;
        known_hosts::describe(&entries, &self.fingerprints)
    }
}

/// Store a host's keys. The answer's `status` is `updated` or `exists`.
#[derive(Arguments)]
pub struct SetKnownHost {
    #[arg(flatten)]
    whose: Whose,
    #[arg(flatten)]
    pin: Pin,
}

impl Function for SetKnownHost {
    fn call(self, cx: &Call) -> Result<Value> {
        let (known, name) =
            (KnownHosts::open(cx.host, &self.whose.user, &self.pin.config)?, &self.whose.hostname);
        Ok(Value::from(match self.pin.compare(cx.host, &known, name)? {
            Finding::Known(keys) => map! { "status" => "exists", "keys" => keys },
            Finding::Outdated(scanned) => {
                let answer = map! { "status" => "updated" };
                answer.update(&self.pin.store(&cx.host_mut()?, known, name, scanned)?);
                answer
            }
        }))
    }
}

/// Remove all the keys of a host.
#[derive(Arguments)]
pub struct RmKnownHost {
    #[arg(flatten)]
    whose: Whose,
    #[arg(flatten)]
    lookup: Lookup,
}

impl Function for RmKnownHost {
    fn call(self, cx: &Call) -> Result<Value> {
        let (known, address) = self.whose.find(cx, &self.lookup)?;
        rewrite(known, "removed", |known| known.forget(&cx.host_mut()?, &address))
    }
}

/// Hash all the names in a file of known hosts.
#[derive(Arguments)]
pub struct HashKnownHosts {
    /// The user whose file it is. By default the machine's own.
    user: Option<Str>,
    /// The file.
    config: Option<Str>,
}

impl Function for HashKnownHosts {
    fn call(self, cx: &Call) -> Result<Value> {
        rewrite(KnownHosts::open(cx.host, &self.user, &self.config)?, "updated", |known| {
            known.hash(&cx.host_mut()?)
        })
    }
}

fn rewrite(
    known: KnownHosts,
    status: &str,
    change: impl FnOnce(KnownHosts) -> Result<()>,
) -> Result<Value> {
    let path = known.file.path().display().to_string();
    if !known.file.exists() {
        return Ok(map! { "status" => "error", "error" => format!("{path} does not exist") }.into());
    }
    change(known)?;
    Ok(map! { "status" => status, "comment" => format!("{path} was rewritten") }.into())
}
