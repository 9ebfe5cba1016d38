//! A user's `authorized_keys`.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use salar_data::{Arguments, Result, Str, bail};
use salar_engine::Step;
use salar_host::{Host, HostMut, User};

use super::key::{Fingerprints, Key, is_blob};
use super::key_file::KeyFile;
use crate::fetch::{Download, Fetcher};
use crate::support::file_index;
use crate::support::lines::{Lines, Revision};

#[derive(Arguments)]
pub struct Place {
    /// The file, by default in the user's home. `%u` is the user and `%h` their home.
    #[arg(default = ".ssh/authorized_keys")]
    config: Str,
    #[arg(flatten)]
    pub fingerprints: Fingerprints,
}

impl Place {
    fn name(&self, user: &User) -> Result<String> {
        let mut path = String::new();
        let mut characters = self.config.chars();
        while let Some(character) = characters.next() {
            match (character == '%').then(|| characters.next()) {
                None | Some(Some('%')) => path.push(character),
                Some(Some('u')) => path += &user.name,
                Some(Some('h')) => path += &user.home,
                Some(_) => bail!("in {}, `%` must be followed by `u`, `h` or `%`", self.config),
            }
        }
        Ok(path)
    }

    pub fn open(&self, host: &Host, user: &User) -> Result<AuthorizedKeys> {
        KeyFile::open(host, Some(user), &self.name(user)?).map(|file| AuthorizedKeys { file })
    }

    /// Returns the index of the file, if it is worth having.
    pub fn index(&self, cx: &Step, user: &User) -> Option<Arc<Index>> {
        let path = KeyFile::place(Some(user), &self.name(user).ok()?).ok()?;
        let file = cx.host.guarded(&path).ok()?;
        file_index::of(cx, &path, file.metadata(), || {
            let lines = Lines::from(file.read().ok()??);
            let keys = lines.iter().filter_map(Key::parse).map(|key| (key.blob.clone(), key));
            Some(Index { path: path.clone(), keys: file_index::grouped(keys) })
        })
    }
}

/// The lines of a user's `authorized_keys`, by their public keys.
pub struct Index {
    pub path: PathBuf,
    keys: HashMap<String, Vec<Key>>,
}

impl Index {
    /// Returns the lines that have the public key of `key`.
    pub fn lines_of(&self, key: &Key) -> &[Key] {
        self.keys.get(&key.blob).map_or(&[], Vec::as_slice)
    }
}

/// A `Standing` says whether a file has a key as it is, lacks it, or has it in another form.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Exists,
    New,
    Different,
}

/// `AuthorizedKeys` is a user's `authorized_keys` file, open for editing.
pub struct AuthorizedKeys {
    pub file: KeyFile,
}

/// Returns the valid keys among the lines.
pub fn keys_in(lines: &Lines) -> impl Iterator<Item = Key> {
    lines.iter().filter_map(Key::parse).filter(|key| is_blob(&key.blob))
}

/// Returns the keys in a source, which must have one. Any `options` replace their own.
pub fn keys_of_source(fetcher: Fetcher, source: &str, options: &[u8]) -> Result<Vec<Key>> {
    let origin = fetcher.origin(source)?;
    let content = fetcher.read(&origin, &Download::default())?;
    let content = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&content);
    let mut keys: Vec<Key> = Vec::new();
    for mut key in keys_in(&content.into()) {
        key.comment = key.plain_comment();
        if !options.is_empty() {
            key.options = options.into();
        }
        match keys.iter_mut().find(|it| it.blob == key.blob && it.options == key.options) {
            Some(earlier) => *earlier = key,
            None => keys.push(key),
        }
    }
    if keys.is_empty() {
        bail!("there is no key in {origin}");
    }
    Ok(keys)
}

impl AuthorizedKeys {
    /// Gives each key of `wanted` its line, and returns how the file stood before.
    ///
    /// One key may have several lines, with different options. A line that is not wanted gives way
    /// to one that is missing, or to one that restricts the key, unless it `is_granted` elsewhere.
    pub fn set(&mut self, wanted: &[Key], is_granted: impl Fn(&Key) -> bool) -> Standing {
        let concerns = |old: &Key| wanted.iter().any(|key| key.blob == old.blob);
        let only = if let [key] = wanted { Some(bstr::Finder::new(&key.blob)) } else { None };
        let is_likely = |line: &[u8]| only.as_ref().is_none_or(|blob| blob.find(line).is_some());
        let lines = self.file.lines.iter().enumerate().filter(|(_, line)| is_likely(line));
        let parsed = lines.filter_map(|(index, line)| Some((index, Key::parse(line)?)));
        let mut others: Vec<_> = parsed.filter(|(_, old)| concerns(old)).collect();
        let mut missing: Vec<_> = wanted.iter().collect();
        missing.retain(|key| !others.iter().any(|(_, old)| old.is_same(key)));
        others.retain(|(_, old)| !wanted.iter().any(|key| key.is_same(old)) && !is_granted(old));

        let mut replaced = BTreeMap::new();
        let mut replace = |key: &Key, fits: &dyn Fn(&Key) -> bool| {
            let found = others.iter().position(|(_, old)| old.blob == key.blob && fits(old));
            found.map(|place| replaced.insert(others.remove(place).0, Some(key.line()))).is_some()
        };
        missing.retain(|key| !replace(key, &|old| old.options == key.options));
        let appended: Vec<_> = missing.iter().filter(|key| !replace(key, &|_| true)).collect();
        for (index, old) in others {
            let is_superseded = missing.iter().any(|key| key.blob == old.blob);
            let mut new = wanted.iter().filter(|key| key.blob == old.blob);
            if is_superseded || (old.options.is_empty() && new.all(|key| !key.options.is_empty())) {
                replaced.insert(index, None);
            }
        }

        let standing = match (replaced.is_empty(), appended.is_empty()) {
            (true, true) => return Standing::Exists,
            (true, false) => Standing::New,
            (false, _) => Standing::Different,
        };
        if !replaced.is_empty() {
            self.file.lines.revise(|index, _| match replaced.remove(&index) {
                None => Revision::Keep,
                Some(None) => Revision::Remove,
                Some(Some(line)) => Revision::Replace(line),
            });
        }
        appended.into_iter().for_each(|key| self.file.lines.push(key.line()));
        standing
    }

    /// Removes the lines that `goes` picks, and returns whether there were any.
    pub fn remove(&mut self, goes: impl Fn(&Key) -> bool) -> bool {
        self.file.lines.revise(|_, line| match Key::parse(line) {
            Some(key) if goes(&key) => Revision::Remove,
            _ => Revision::Keep,
        })
    }

    pub fn save(&self, host: &HostMut) -> Result<()> {
        self.file.save(host, true)
    }
}
