//! A `known_hosts` file, and asking a host for its keys.

use salar_data::hash::Algorithm;
use salar_data::{Map, Result, Str, Value, base64, glob, map};
use salar_host::{Command, Host, HostMut};

use super::key::{Fingerprints, is_blob, split_word};
use super::key_file::KeyFile;
use crate::field::{Word, check_word, checked_text, forbid, given};

const HASHED: &str = "|1|";
const SCAN_ATTEMPTS: usize = 5;

checked_text! {
    /// A host's name or address.
    HostName, |text| check_word(text).and_then(|()| forbid(text, "@|"))
}

/// How the file spells a host.
pub fn address(host: &str, port: Option<u16>) -> String {
    match port {
        None | Some(0 | 22) => host.into(),
        Some(port) => format!("[{host}]:{port}"),
    }
}

pub struct Entry {
    pub hosts: String,
    pub kind: String,
    pub blob: String,
}

impl Entry {
    /// Not a comment, nor a line that starts with `@revoked` or `@cert-authority`. It may hold
    /// text that is no key.
    fn parse(line: &str) -> Option<Self> {
        let mut words = line.split_whitespace();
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

    fn is_for(&self, address: &str) -> bool {
        let address = address.to_lowercase();
        if let Some((salt, _)) =
            self.hosts.strip_prefix(HASHED).and_then(|rest| rest.split_once('|'))
        {
            return base64::decode(salt).is_ok_and(|salt| hashed(&address, &salt) == self.hosts);
        }
        // Brackets hold a host that has a port, and are no wildcard.
        let fits =
            |pattern: &str| glob::matches(&pattern.to_lowercase().replace('[', "[[]"), &address);
        let patterns = || self.hosts.split(',');
        patterns().any(fits)
            && !patterns().filter_map(|pattern| pattern.strip_prefix('!')).any(fits)
    }

    pub fn describe(&self, fingerprints: &Fingerprints) -> Result<Map> {
        Ok(
            map! { "hostname" => &self.hosts, "key" => &self.blob, "enc" => &self.kind, "fingerprint" => fingerprints.of(&self.blob)? },
        )
    }
}

/// A list, or null for none.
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

/// A host that cannot be reached has no keys.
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
                .stdout_text()
                .lines()
                .filter_map(Entry::parse)
                .filter(Entry::has_key)
                .collect());
        }
    }
    Ok(Vec::new())
}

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

    pub fn entries(&self, address: &str) -> Vec<Entry> {
        self.file
            .text
            .lines()
            .filter_map(Entry::parse)
            .filter(|entry| entry.has_key() && entry.is_for(address))
            .collect()
    }

    /// Removes a host's keys of one kind, or of all.
    pub fn remove(&mut self, address: &str, kind: Option<&str>) {
        let goes =
            |entry: Entry| entry.is_for(address) && kind.is_none_or(|kind| kind == entry.kind);
        self.file.text = self
            .file
            .text
            .split_inclusive('\n')
            .filter(|line| !Entry::parse(line).is_some_and(goes))
            .collect();
    }

    pub fn forget(mut self, host: &HostMut, address: &str) -> Result<()> {
        self.remove(address, None);
        self.file.save_old(host, &self.file.original)?;
        self.save(host)
    }

    /// Hides every name that is no pattern, each on a line of its own, and saves the file.
    pub fn hash(mut self, host: &HostMut) -> Result<()> {
        let plain = std::mem::take(&mut self.file.text);
        for line in plain.lines() {
            let entry =
                Entry::parse(line).filter(|entry| !entry.hosts.contains(['|', '*', '?', '!']));
            let Some(Entry { hosts, .. }) = entry else {
                self.file.text.extend([line, "\n"]);
                continue;
            };
            let (_, key_and_comment) = split_word(line.trim_start());
            for name in hosts.to_lowercase().split(',') {
                // The salt is public, and only has to differ from line to line.
                let salt: [u8; 20] = std::array::from_fn(|_| fastrand::u8(..));
                self.file.text += &format!("{} {key_and_comment}\n", hashed(name, &salt));
            }
        }
        self.save(host)
    }

    pub fn save(&self, host: &HostMut) -> Result<()> {
        self.file.save(host, self.is_personal)
    }
}
