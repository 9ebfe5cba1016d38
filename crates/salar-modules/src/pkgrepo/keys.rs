//! The keys that apt checks a repository with.

use std::ops::Range;
use std::path::Path;

use salar_data::{Arguments, Result, Str, bail, base64, error};
use salar_host::{Host, HostMut};
use salar_net::Proxy;

use super::edit::create;
use crate::fetch::{Download, Fetcher, Origin};
use crate::support::Program;
use crate::support::arguments::Word;

/// These bytes of a binary key are within its first packet, whatever that packet's header is.
/// They hold the time at which it was made and the start of its public part.
const IDENTIFYING: Range<usize> = 6..48;

#[derive(Arguments)]
pub struct Key {
    /// With apt, the address of the repository's key. While nothing else changes, a web address is
    /// fetched only once.
    key_url: Option<Str>,
    /// With apt, the key itself.
    key_text: Option<Str>,
    /// With apt, the keys to fetch from `keyserver`. That needs gpg.
    keyid: Vec<Word>,
    /// With apt, the server that has `keyid`.
    keyserver: Option<Word>,
    /// Add the key with `apt-key` where that exists, unless the `signed-by` file is missing;
    /// if that file lacks the key, it is added there too. Otherwise the key replaces that file.
    #[arg(default = true)]
    aptkey: bool,
    /// Accept a `key_url` that starts with `http:`.
    #[arg(default = true)]
    allow_insecure_key: bool,
}

impl Key {
    fn ways(&self) -> usize {
        [self.key_url.is_some(), self.key_text.is_some(), !self.keyid.is_empty()]
            .into_iter()
            .filter(|it| *it)
            .count()
    }

    fn is_given(&self) -> bool {
        self.ways() > 0
    }

    /// Fails if the arguments for the key contradict each other, are incomplete or are unsafe.
    pub fn lint(&self) -> Result<()> {
        if self.ways() > 1 {
            bail!("give only one of `key_url`, `key_text` and `keyid`");
        }
        if !self.keyid.is_empty() && self.keyserver.is_none() {
            bail!("`keyid` needs `keyserver`");
        }
        if !self.allow_insecure_key
            && self.key_url.as_ref().is_some_and(|it| it.trim().starts_with("http:"))
        {
            bail!("`key_url` is not encrypted, and `allow_insecure_key` is off");
        }
        Ok(())
    }

    fn fetch(&self, fetcher: &Fetcher, host: &HostMut) -> Result<Vec<u8>> {
        if let Some(address) = &self.key_url {
            return fetcher.read(&fetcher.origin(address.trim())?, &Download::default());
        }
        let Some(server) = self.keyserver.as_deref().filter(|_| self.key_text.is_none()) else {
            return Ok(self.key_text.as_deref().unwrap_or_default().into());
        };
        let home = host.scratch_dir()?;
        let settings = &fetcher.scope.settings().downloads;

        if let Some(proxy) = Proxy::address_in(settings)
            && !settings.no_proxy.iter().any(|name| name == server)
        {
            host.write(home.path().join("dirmngr.conf"), format!("http-proxy {proxy}\n"))?;
        }
        let run = |words: &[&str], ids: &[Word]| {
            let argv = words.iter().copied().chain(ids.iter().map(|id| &**id));
            Program::new(argv).env("GNUPGHOME", home.path().to_string_lossy()).query(host)
        };
        let received = run(&["gpg", "--batch", "--keyserver", server, "--recv-keys"], &self.keyid);
        let exported = run(&["gpg", "--batch", "--armor", "--export"], &self.keyid);
        // gpg leaves its helper running.
        let _ = run(&["gpgconf", "--kill", "all"], &[]);
        Program::stdout("gpg", received?)?;
        Ok(Program::stdout("gpg", exported?)?.into())
    }

    fn is_known_to_apt_key(&self, host: &Host) -> bool {
        let known = |id: &Word| {
            Program::new(["apt-key", "export", id])
                .query(host)
                .is_ok_and(|it| it.stdout.starts_with(b"-----"))
        };
        !self.keyid.is_empty() && self.keyid.iter().all(known)
    }

    fn uses_apt_key(&self, host: &Host) -> bool {
        self.aptkey && Program::is_installed(host, "apt-key")
    }

    /// Tells whether a keyring is missing, or lacks the key of `key_text` or `key_url`.
    pub fn is_lacking_in(&self, fetcher: &Fetcher, keyring: &Path) -> Result<bool> {
        let host = fetcher.host;
        if !host.exists(keyring) {
            return Ok(self.is_given());
        }
        let key = match (&self.key_text, &self.key_url) {
            (Some(text), _) => dearmor(text.as_bytes())?,
            (None, Some(address)) => last_fetched(fetcher, address)?,
            (None, None) => return Ok(false),
        };
        let present = host.read(keyring)?.unwrap_or_default();
        Ok(!holds(&present, if self.uses_apt_key(host) { identity(&key) } else { &key }))
    }

    /// Installs the key, if one is given, in `keyring` or through `apt-key`.
    pub fn install(&self, fetcher: &Fetcher, host: &HostMut, keyring: Option<&Path>) -> Result<()> {
        if !self.is_given() {
            return Ok(());
        }
        let apt_key = self.uses_apt_key(host);
        match keyring.filter(|path| !apt_key || !host.exists(path)) {
            Some(path) => create(host, path, &form_for(path, self.fetch(fetcher, host)?)?),
            None if !apt_key => Err(error!("there is nowhere to put the key")
                .hint("name a file in the line: deb [signed-by=/etc/apt/keyrings/NAME.gpg] ...")),
            None if self.is_known_to_apt_key(host) => Ok(()),
            None => {
                let key = self.fetch(fetcher, host)?;
                Program::new(["apt-key", "add", "-"]).stdin(key.clone()).run(host)?;
                keyring.map_or(Ok(()), |path| add(host, path, key))
            }
        }
    }
}

/// Returns the binary key at an address, from the cache if it is there.
fn last_fetched(fetcher: &Fetcher, address: &str) -> Result<Vec<u8>> {
    let origin = fetcher.origin(address.trim())?;
    if let Origin::Web(url) = &origin
        && let Some(cached) = fetcher.host.read(fetcher.cache_path(url))?
        && let Ok(key) = dearmor(&cached)
    {
        return Ok(key);
    }
    dearmor(&fetcher.read(&origin, &Download::default())?)
}

fn identity(binary: &[u8]) -> &[u8] {
    binary.get(IDENTIFYING).unwrap_or(binary)
}

/// Tells whether a keyring, in either form, has a part of a binary key.
fn holds(keyring: &[u8], part: &[u8]) -> bool {
    let binary = dearmor(keyring).unwrap_or_else(|_| keyring.into());
    binary.windows(part.len()).any(|it| it == part)
}

/// Returns a key in the form that apt expects of the file at `path`.
fn form_for(path: &Path, key: Vec<u8>) -> Result<Vec<u8>> {
    let binary = dearmor(&key)?;
    Ok(if path.extension().is_some_and(|suffix| suffix == "asc") { key } else { binary })
}

/// Adds a key to a keyring that lacks it. apt heeds no other key for an entry that names a keyring.
fn add(host: &HostMut, path: &Path, key: Vec<u8>) -> Result<()> {
    let mut keyring = host.read(path)?.unwrap_or_default();
    if holds(&keyring, identity(&dearmor(&key)?)) {
        return Ok(());
    }
    let key = form_for(path, key)?;
    if !keyring.is_empty() && is_binary(&keyring) != is_binary(&key) {
        bail!("{} lacks the key, and is not in its form", path.display());
    }
    if !is_binary(&key) && keyring.last().is_some_and(|byte| *byte != b'\n') {
        keyring.push(b'\n');
    }
    keyring.extend(key);
    host.write(path, keyring)
}

fn is_binary(key: &[u8]) -> bool {
    // Every OpenPGP packet starts with this bit.
    key.first().is_some_and(|byte| byte & 0x80 != 0) && !key.starts_with("\u{feff}".as_bytes())
}

/// Returns the binary form of OpenPGP keys, which apt expects unless their file ends in `.asc`.
fn dearmor(key: &[u8]) -> Result<Vec<u8>> {
    if is_binary(key) {
        return Ok(key.into());
    }
    let mut binary = Vec::new();
    for block in String::from_utf8_lossy(key).split("-----BEGIN PGP PUBLIC KEY BLOCK-----").skip(1)
    {
        let lines = block.lines().map(str::trim).take_while(|line| !line.starts_with(['=', '-']));
        binary
            .extend(base64::decode(&lines.filter(|line| !line.contains(':')).collect::<String>())?);
    }
    if binary.is_empty() {
        bail!("the repository's key is not an OpenPGP public key");
    }
    Ok(binary)
}
