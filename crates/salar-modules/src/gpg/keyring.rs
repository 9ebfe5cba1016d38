//! Running `gpg` on one keyring.

use std::path::PathBuf;

use salar_data::{Arguments, Map, Result, Str, Value, bail, map, time};
use salar_host::{Attributes, Host, HostMut};

use crate::file::UserPath;
use crate::support::Program;
use crate::support::arguments::given;

#[derive(Arguments, Clone)]
pub struct Keyring {
    /// The user whose keyring it is.
    user: Option<Str>,
    /// GnuPG's folder. By default it is the user's.
    gnupghome: Option<UserPath>,
    /// The absolute path of a file of keys, in place of the one in that folder.
    pub keyring: Option<UserPath>,
}

/// A `Key` is the fields of a key's lines in gpg's listing.
pub struct Key {
    own: Vec<String>,
    pub fingerprint: String,
    users: Vec<String>,
    subkeys: Vec<Key>,
}

fn trust(letter: &str) -> &'static str {
    match letter {
        "e" => "Expired",
        "n" => "Not Trusted",
        "m" => "Marginally Trusted",
        "f" => "Fully Trusted",
        "u" => "Ultimately Trusted",
        "r" => "Revoked",
        _ => "Unknown",
    }
}

/// Reads what `--with-colons` lists.
pub fn parse(listed: &str) -> Vec<Key> {
    let mut all: Vec<Key> = Vec::new();
    for fields in listed
        .lines()
        .map(|line| line.split(':').map(String::from).collect::<Vec<_>>())
        .filter(|it| it.len() > 9)
    {
        let key = || Key {
            own: fields.clone(),
            fingerprint: String::new(),
            users: Vec::new(),
            subkeys: Vec::new(),
        };
        match (fields[0].as_str(), all.last_mut()) {
            ("pub", _) => all.push(key()),
            ("sub", Some(last)) => last.subkeys.push(key()),
            ("uid", Some(last)) => last.users.push(fields[9].replace("\\x3a", ":")),
            ("fpr", Some(last)) => last
                .subkeys
                .last_mut()
                .map_or(&mut last.fingerprint, |it| &mut it.fingerprint)
                .clone_from(&fields[9]),
            _ => {}
        }
    }
    all
}

impl Key {
    /// Tells whether this is the key with that id or fingerprint.
    pub fn is(&self, id: &str) -> bool {
        let id = id.trim_start_matches("0x").replace(' ', "").to_uppercase();
        id.len() >= 8 && self.fingerprint.ends_with(&id)
    }

    /// Returns the letter for how far its owner is trusted.
    pub fn owner_trust(&self) -> &str {
        &self.own[8]
    }

    fn end(&self) -> Option<i64> {
        self.own[6].parse().ok()
    }

    pub fn is_expired(&self) -> bool {
        self.end().is_some_and(|it| it <= time::now().timestamp().as_second())
    }

    /// Tells whether it has expired, or one of its subkeys has in the last `days`.
    pub fn is_stale(&self, days: u32) -> bool {
        let limit = time::now().timestamp().as_second() - i64::from(days) * 86_400;
        self.is_expired() || self.subkeys.iter().any(|it| it.is_expired() && it.end() > Some(limit))
    }

    /// Returns when it and each of its subkeys end.
    pub fn ends(&self) -> Vec<Option<i64>> {
        self.subkeys.iter().chain([self]).map(Self::end).collect()
    }

    pub fn describe(&self) -> Result<Map> {
        let day = |seconds: i64| time::strftime(&time::from_timestamp(seconds as f64)?, "%Y-%m-%d");
        let all = map! {
            "keyid" => &self.own[4], "fingerprint" => &self.fingerprint, "created" => day(self.own[5].parse().unwrap_or(0))?,
            "keyLength" => &self.own[2], "trust" => trust(&self.own[1]),
        };
        if self.own[0] == "pub" {
            all.update(
                &map! { "uids" => self.users.clone(), "ownerTrust" => trust(self.owner_trust()) },
            );
        }
        if let Some(end) = self.end() {
            all.update(&map! { "expires" => day(end)?, "expired" => self.is_expired() });
        }
        if !self.subkeys.is_empty() {
            all.insert(
                "subkeys",
                self.subkeys.iter().map(Self::describe).collect::<Result<Value>>()?,
            );
        }
        Ok(all)
    }
}

/// Returns one key out of all that some text or file has. They are read in a folder of their own.
pub fn extract(host: &Host, bytes: &[u8], id: &str) -> Result<Option<Vec<u8>>> {
    let folder = host.scratch_dir()?;
    let gpg = Program::new(["gpg", "--batch", "--no-autostart", "--homedir"]).arg(folder.path());
    gpg.clone().arg("--import").stdin(bytes).query(host)?;
    let all = parse(&gpg.clone().args(["--with-colons", "--list-keys"]).read(host)?);
    match &all.iter().filter(|it| it.is(id)).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [key] => Ok(Some(gpg.args(["--export", &key.fingerprint]).query(host)?.stdout)),
        _ => bail!("several keys have the id {id}; give the whole fingerprint"),
    }
}

impl Keyring {
    fn home(&self, host: &Host) -> Result<PathBuf> {
        Ok(match (&self.gnupghome, given(&self.user)) {
            (Some(own), _) => own.absolute()?.to_path_buf(),
            (_, Some(user)) => PathBuf::from(&host.user(user)?.home).join(".gnupg"),
            _ => host
                .env("GNUPGHOME")
                .unwrap_or_else(|| host.home().unwrap_or_default() + "/.gnupg")
                .into(),
        })
    }

    pub fn program(&self, host: &Host, words: &[&str]) -> Result<Program> {
        let file = self.keyring.as_ref().map(UserPath::absolute).transpose()?;
        let program = Program::new(["gpg", "--batch", "--yes", "--no-tty", "--homedir"])
            .arg(self.home(host)?);
        Ok(program
            .flag("--no-default-keyring", file.is_some())
            .option("--keyring", file)
            .args(words)
            .runas(given(&self.user)))
    }

    /// Makes GnuPG's folder, which it does by itself only in the usual place.
    pub fn prepare(&self, host: &HostMut) -> Result<()> {
        let user = given(&self.user).map(|it| host.user(it)).transpose()?;
        let owner = Attributes {
            uid: user.as_ref().map(|it| it.uid),
            gid: user.map(|it| it.gid),
            mode: Some(0o700),
        };
        host.mkdirs(self.home(host)?, owner).map(drop)
    }

    /// Lists the keys, and makes none of the files that gpg would.
    pub fn keys(&self, host: &Host) -> Result<Vec<Key>> {
        let home = self.home(host)?;
        let has_keys = match &self.keyring {
            Some(file) => host.exists(file),
            None => ["pubring.kbx", "pubring.gpg", "public-keys.d"]
                .iter()
                .any(|it| host.exists(home.join(it))),
        };
        if !has_keys {
            return Ok(Vec::new());
        }
        let program =
            self.program(host, &["--no-options", "--with-colons", "--no-auto-check-trustdb"])?;
        Ok(parse(
            &program
                .flag("--trust-model=always", !host.exists(home.join("trustdb.gpg")))
                .arg("--list-keys")
                .read(host)?,
        ))
    }

    pub fn find(&self, host: &Host, id: &str) -> Result<Option<Key>> {
        Ok(self.keys(host)?.into_iter().find(|it| it.is(id)))
    }
}
