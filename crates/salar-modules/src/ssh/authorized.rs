//! A user's `authorized_keys`.

use salar_data::{Result, Str, bail};
use salar_engine::Arguments;
use salar_host::{Host, HostMut, User};

use super::key::{Fingerprints, Key, is_blob};
use super::key_file::KeyFile;
use crate::machine;

#[derive(Arguments)]
pub struct Place {
    /// The file, by default in the user's home. `%u` is the user and `%h` their home.
    #[arg(default = ".ssh/authorized_keys")]
    config: Str,
    #[arg(flatten)]
    pub fingerprints: Fingerprints,
}

impl Place {
    pub fn open(&self, host: &Host, user: &User) -> Result<AuthorizedKeys> {
        let (mut path, mut characters) = (String::new(), self.config.chars());
        while let Some(character) = characters.next() {
            match (character == '%').then(|| characters.next()) {
                None | Some(Some('%')) => path.push(character),
                Some(Some('u')) => path += &user.name,
                Some(Some('h')) => path += &user.home,
                Some(_) => bail!("in {}, `%` must be followed by `u`, `h` or `%`", self.config),
            }
        }
        KeyFile::open(host, Some(user), &path).map(|file| AuthorizedKeys { file })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Exists,
    New,
    Different,
}

pub struct AuthorizedKeys {
    pub file: KeyFile,
}

pub fn keys_in(text: &str) -> impl Iterator<Item = Key> {
    text.lines().filter_map(Key::parse).filter(|key| is_blob(&key.blob))
}

impl AuthorizedKeys {
    pub fn standing(&self, wanted: &Key) -> Standing {
        let copies = keys_in(&self.file.text).filter(|key| key.blob == wanted.blob);
        let standings = copies
            .map(|key| if key.is_same(wanted) { Standing::Exists } else { Standing::Different });
        standings.max().unwrap_or(Standing::New)
    }

    /// Returns how the key stood before.
    pub fn set(&mut self, key: &Key) -> Standing {
        let standing = self.standing(key);
        match standing {
            Standing::Exists => {}
            Standing::New => machine::append(&mut self.file.text, &key.to_string()),
            Standing::Different => self.substitute(&key.blob, Some(&key.to_string())),
        }
        standing
    }

    /// Returns whether the key was there.
    pub fn remove(&mut self, blob: &str) -> bool {
        let found = keys_in(&self.file.text).any(|key| key.blob == blob);
        if found {
            self.substitute(blob, None);
        }
        found
    }

    /// As in Salt, blank lines and the white space around the others go.
    fn substitute(&mut self, blob: &str, new: Option<&str>) {
        let lines = self.file.text.lines().map(str::trim).filter(|line| !line.is_empty());
        let lines = lines.filter_map(|line| {
            if Key::parse(line).is_some_and(|key| key.blob == blob) { new } else { Some(line) }
        });
        self.file.text = lines.flat_map(|line| [line, "\n"]).collect();
    }

    pub fn save(&self, host: &HostMut) -> Result<()> {
        if self.file.text == self.file.original { Ok(()) } else { self.file.save(host, true) }
    }
}
