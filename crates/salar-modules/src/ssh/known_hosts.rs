//! A `known_hosts` file, and asking a host for its keys.

use bstr::ByteSlice;
use salar_data::hash::Algorithm;
use salar_data::{Map, Result, Str, Value, base64, glob, map};
use salar_host::{Command, Host, HostMut};

use super::key::{Fingerprints, is_blob, split_word};
use super::key_file::KeyFile;
use crate::support::arguments::{Word, check_word, checked_text, forbid, given};
use crate::support::lines::{Revision, word_places};

const HASHED: &str = "|1|";
const SCAN_ATTEMPTS: usize = 5;

checked_text! {
    /// A host's name or address.
    HostName, |text| check_word(text).and_then(|()| forbid(text, "@|"))
}

/// Returns how the file spells a host.
pub fn address(host: &str, port: Option<u16>) -> String {
    match port {
        None | Some(0 | 22) => host.into(),
        Some(port) => format!("[{host}]:{port}"),
    }
}

/// An `Entry` is one line of `known_hosts`.
pub struct Entry {
    pub hosts: String,
    pub kind: String,
    pub blob: String,
}

impl Entry {
    /// Reads a line, unless it is a comment or starts with `@revoked` or `@cert-authority`. The
    /// entry may hold text that is no key.
    fn parse(line: &[u8]) -> Option<Self> {
        let mut words = word_places(line).map_while(|word| line[word].to_str().ok());
        let (hosts, kind, blob) = (words.next()?, words.next()?, words.next()?);
        (!hosts.starts_with(['#', '@'])).then(|| Self {
            hosts: hosts.into(),
            kind: kind.into(),
            blob: blob.into(),
        })
    }

    fn has_key(&self) -> bool {
        is_blob(&self.blob)
    }

    /// Tells whether the entry is for one of `addresses`, which are joined by commas.
    fn is_for(&self, addresses: &str) -> bool {
        addresses.to_lowercase().split(',').any(|address| self.is_for_one(address))
    }

    fn is_for_one(&self, address: &str) -> bool {
        if let Some((salt, _)) =
            self.hosts.strip_prefix(HASHED).and_then(|rest| rest.split_once('|'))
        {
            return base64::decode(salt).is_ok_and(|salt| hashed(address, &salt) == self.hosts);
        }
        // Brackets hold a host that has a port, and are no wildcard.
        let fits =
            |pattern: &str| glob::matches(&pattern.to_lowercase().replace('[', "[[]"), address);
        let patterns = || self.hosts.split(',');
        patterns().any(fits)
            && !patterns().filter_map(|pattern| pattern.strip_prefix('!')).any(fits)
    }

    /// Returns the hosts of the entry without `addresses`, or `None` if no other host is left.
    fn hosts_without(mut self, addresses: &str) -> Option<String> {
        if self.hosts.starts_with(HASHED) {
            return None;
        }
        for address in addresses.to_lowercase().split(',') {
            let others = self.hosts.split(',').filter(|name| !name.eq_ignore_ascii_case(address));
            self.hosts = others.collect::<Vec<_>>().join(",");
            // A wildcard goes on standing for the other hosts.
            if self.is_for_one(address) {
                self.hosts += &format!(",!{address}");
            }
        }
        let has_host = self.hosts.split(',').any(|name| !name.is_empty() && !name.starts_with('!'));
        has_host.then_some(self.hosts)
    }

    /// Describes the entry as a map, in Salt's form.
    pub fn describe(&self, fingerprints: &Fingerprints) -> Result<Map> {
        Ok(
            map! { "hostname" => &self.hosts, "key" => &self.blob, "enc" => &self.kind, "fingerprint" => fingerprints.of(&self.blob)? },
        )
    }
}

/// Describes the entries as a list, or as null if there are none.
pub fn describe(entries: &[Entry], fingerprints: &Fingerprints) -> Result<Value> {
    if entries.is_empty() {
        Ok(Value::None)
    } else {
        entries.iter().map(|entry| entry.describe(fingerprints)).collect()
    }
}

fn hashed(address: &str, salt: &[u8]) -> String {
    format!(
        "{HASHED}{}|{}",
        base64::encode(salt),
        base64::encode(&Algorithm::Sha1.hmac(salt, address.as_bytes()))
    )
}

/// Returns a line for each name of an entry, unless it has a pattern or is hashed already.
fn with_hashed_names(line: &[u8]) -> Option<Vec<u8>> {
    let entry = Entry::parse(line).filter(|entry| !entry.hosts.contains(['|', '*', '?', '!']))?;
    let (_, key_and_comment) = split_word(line.trim_ascii_start());
    let hide = |name: &str| {
        // The salt is public, and only has to differ from line to line.
        let salt: [u8; 20] = std::array::from_fn(|_| fastrand::u8(..));
        [hashed(name, &salt).as_bytes(), b" ", key_and_comment].concat()
    };
    Some(bstr::join("\n", entry.hosts.to_lowercase().split(',').map(hide)))
}

/// Asks a host for its keys. A host that cannot be reached has no keys.
pub fn scan(
    host: &Host,
    name: &str,
    kind: &Option<Word>,
    port: Option<u16>,
    hash: bool,
    timeout: u32,
) -> Result<Vec<Entry>> {
    let (port, timeout) = (port.map(|port| port.to_string()), timeout.to_string());
    let options = [("-p", port.as_deref()), ("-t", kind.as_deref()), ("-T", Some(&timeout))];
    let options =
        options.into_iter().filter_map(|(option, value)| Some([option, value?])).flatten();
    let command = Command::program(
        ["ssh-keyscan"].into_iter().chain(options).chain(hash.then_some("-H")).chain(["--", name]),
    );
    for _ in 0..SCAN_ATTEMPTS {
        let output = host.query(&command)?;
        if !output.stdout.is_empty() || !output.stderr.is_empty() {
            return Ok(output
                .stdout
                .lines()
                .filter_map(Entry::parse)
                .filter(Entry::has_key)
                .collect());
        }
    }
    Ok(Vec::new())
}

/// `KnownHosts` is a `known_hosts` file, open for editing.
pub struct KnownHosts {
    pub file: KeyFile,
    is_personal: bool,
}

impl KnownHosts {
    pub fn open(host: &Host, user: &Option<Str>, config: &Option<Str>) -> Result<Self> {
        let user = given(user).map(|name| host.user(name)).transpose()?;
        let usual = if user.is_some() { ".ssh/known_hosts" } else { "/etc/ssh/ssh_known_hosts" };
        let file = KeyFile::open(host, user.as_deref(), given(config).unwrap_or(usual))?;
        Ok(Self { file, is_personal: user.is_some() })
    }

    /// Returns the entries that have a key for an address.
    pub fn entries(&self, address: &str) -> Vec<Entry> {
        self.file
            .lines
            .iter()
            .filter_map(Entry::parse)
            .filter(|entry| entry.has_key() && entry.is_for(address))
            .collect()
    }

    /// Removes a host's keys of one kind, or of all. Other hosts on the same line keep theirs.
    pub fn remove(&mut self, address: &str, kind: Option<&str>) {
        let goes =
            |entry: &Entry| entry.is_for(address) && kind.is_none_or(|kind| kind == entry.kind);
        self.file.lines.revise(|_, line| {
            let Some(entry) = Entry::parse(line).filter(goes) else { return Revision::Keep };
            let old = entry.hosts.clone();
            match entry.hosts_without(address) {
                Some(new) => Revision::Replace(line.replacen(old, new, 1)),
                None => Revision::Remove,
            }
        });
    }

    pub fn add(&mut self, entry: &Entry, hash: bool) {
        let line = format!("{} {} {}", entry.hosts, entry.kind, entry.blob).into_bytes();
        let hidden = if hash { with_hashed_names(&line) } else { None };
        hidden.unwrap_or(line).lines().for_each(|line| self.file.lines.push(line));
    }

    /// Removes a host's keys and saves the file, keeping the old one as `.old`.
    pub fn forget(mut self, host: &HostMut, address: &str) -> Result<()> {
        self.remove(address, None);
        self.file.save_old(host)?;
        self.save(host)
    }

    /// Hides all the names, and saves the file.
    pub fn hash(mut self, host: &HostMut) -> Result<()> {
        let hide =
            |_, line: &[u8]| with_hashed_names(line).map_or(Revision::Keep, Revision::Replace);
        self.file.lines.revise(hide);
        self.save(host)
    }

    pub fn save(&self, host: &HostMut) -> Result<()> {
        self.file.save(host, self.is_personal)
    }
}
