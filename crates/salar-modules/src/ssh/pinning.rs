//! Putting a host's keys into a `known_hosts` file.

use std::collections::BTreeSet;

use salar_data::{Arguments, Map, Result, Str, Value, bail, error, map};
use salar_host::{Host, HostMut};

use super::key::{self, Fingerprints};
use super::known_hosts::{self, Entry, KnownHosts, address};
use crate::support::arguments::{Word, check_word, given};

#[derive(Arguments)]
pub struct Pin {
    /// The fingerprint that one of the host's keys must have, as hex digits joined by colons.
    fingerprint: Option<Str>,
    /// The key itself, so that the host need not be asked. It needs `enc`.
    key: Option<Str>,
    /// The host's port. By default 22.
    port: Option<u16>,
    /// The kind of key, such as `ssh-ed25519`. By default all that the host has.
    enc: Option<Word>,
    /// The file. By default `.ssh/known_hosts` in the user's home, or `/etc/ssh/ssh_known_hosts`.
    pub config: Option<Str>,
    /// Hash the host's name.
    #[arg(default = true)]
    hash_known_hosts: bool,
    /// How many seconds to wait for the host.
    #[arg(default = 5)]
    timeout: u32,
    #[arg(flatten)]
    fingerprints: Fingerprints,
}

/// A `Finding` says whether a host is known as it should be.
pub enum Finding {
    /// With these keys.
    Known(Vec<String>),
    /// With the host's keys, if it had to be asked already.
    Outdated(Option<Vec<Entry>>),
}

impl Pin {
    /// Fails if `key` is given without `enc`, or is not one word.
    pub fn lint(&self) -> Result<()> {
        let Some(blob) = given(&self.key) else { return Ok(()) };
        self.kind()?.ok_or_else(|| error!("`key` needs `enc`"))?;
        check_word(blob.trim()).map_err(|error| error.context("`key`"))
    }

    /// Tells whether `fingerprint` is given although `key` leaves it nothing to decide.
    pub fn has_idle_fingerprint(&self) -> bool {
        given(&self.key).is_some() && given(&self.fingerprint).is_some()
    }

    fn kind(&self) -> Result<Option<&str>> {
        self.enc.as_deref().map(key::kind).transpose()
    }

    fn has_fingerprint(&self, entries: &[Entry], wanted: &str) -> Result<bool> {
        let found: Result<Vec<_>> =
            entries.iter().map(|entry| self.fingerprints.of(&entry.blob)).collect();
        Ok(found?.iter().any(|found| found.eq_ignore_ascii_case(wanted)))
    }

    fn scan(&self, host: &Host, name: &str) -> Result<Vec<Entry>> {
        let entries = known_hosts::scan(
            host,
            name,
            &self.enc,
            self.port,
            self.hash_known_hosts,
            self.timeout,
        )?;
        if entries.is_empty() {
            bail!("{} did not answer with a key", address(name, self.port));
        }
        match given(&self.fingerprint) {
            Some(wanted) if !self.has_fingerprint(&entries, wanted)? => {
                bail!("no key of {name} has that fingerprint")
            }
            _ => Ok(entries),
        }
    }

    /// Compares the keys that the file has for a host with those asked for.
    pub fn compare(&self, host: &Host, known: &KnownHosts, name: &str) -> Result<Finding> {
        self.lint()?;
        if given(&self.key).is_some_and(|blob| !key::is_blob(blob.trim())) {
            bail!("`key` is not valid Base64, so SSH would not know the host by it");
        }
        let (stored, kind) = (known.entries(&address(name, self.port)), self.kind()?);
        let of_kind = stored.iter().filter(|entry| kind.is_none_or(|kind| kind == entry.kind));
        let keys: Vec<_> = of_kind.map(|entry| entry.blob.clone()).collect();
        let mut scanned = None;
        let is_known = match (given(&self.key), given(&self.fingerprint)) {
            _ if stored.is_empty() => false,
            (Some(blob), _) => address(name, self.port).split(',').all(|address| {
                let is_it = |it: &Entry| it.blob == blob.trim() && Some(&*it.kind) == kind;
                known.entries(address).iter().any(is_it)
            }),
            (_, Some(fingerprint)) => self.has_fingerprint(&stored, fingerprint)?,
            _ => {
                let offered =
                    scanned.insert(self.scan(host, name)?).iter().map(|entry| &entry.blob);
                BTreeSet::from_iter(offered) == BTreeSet::from_iter(&keys)
            }
        };
        Ok(if is_known { Finding::Known(keys) } else { Finding::Outdated(scanned) })
    }

    /// Returns the `old` and the `new` entries.
    pub fn store(
        &self,
        host: &HostMut,
        mut known: KnownHosts,
        name: &str,
        scanned: Option<Vec<Entry>>,
    ) -> Result<Map> {
        let (address, kind) = (address(name, self.port), self.kind()?);
        let old = known_hosts::describe(&known.entries(&address), &self.fingerprints)?;
        let (entries, new) = match given(&self.key).map(str::trim).zip(kind) {
            Some((blob, kind)) => {
                let told = map! { "hostname" => name, "enc" => kind, "key" => blob };
                if let Some(port) = self.port.filter(|_| address != name) {
                    told.insert("port", u32::from(port));
                }
                (
                    vec![Entry { hosts: address.clone(), kind: kind.into(), blob: blob.into() }],
                    Value::from(vec![told]),
                )
            }
            None => {
                let entries = scanned.map_or_else(|| self.scan(host, name), Ok)?;
                let new = known_hosts::describe(&entries, &self.fingerprints)?;
                (entries, new)
            }
        };
        known.remove(&address, kind);
        for entry in &entries {
            known.add(entry, self.hash_known_hosts);
        }
        known.save(host)?;
        Ok(map! { "old" => old, "new" => new })
    }
}
