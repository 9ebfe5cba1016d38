//! Remembers which archives a folder holds, so that a new version is extracted over an old one.
//!
//! Names alone cannot tell two versions apart, and comparing contents would undo an operator's
//! edits. So each folder has a file in the cache that lists its archives by their hashes.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use salar_data::hash::Algorithm::Sha256;
use salar_data::{Context, Map, Result, Str, Value, codec, map};
use salar_engine::Step;
use salar_host::{Attributes, HostMut};

use super::destination::relative;
use super::read::{Kind, Member, path_of};

/// An `Entry` records one archive that a folder holds.
#[derive(Clone)]
pub struct Entry {
    /// The archive's SHA-256.
    pub digest: Str,
    /// The `source_hash` that it was checked against, in hex.
    pub checksum: Option<Str>,
    pub source: Str,
    pub options: Str,
    /// The id of the state.
    pub state: Str,
    /// False if its members were there already when salar first saw it.
    pub was_extracted: bool,
    pub members: Vec<Member>,
}

/// A `History` is the stored record of the archives that were extracted to one folder.
pub struct History {
    file: PathBuf,
    /// Version 1 of the format: one file for each source and folder, which holds the hash alone.
    first_version: PathBuf,
    entries: Vec<Entry>,
}

/// The ids of the archive states that have had their turn in this run.
#[derive(Default)]
struct Passed(Mutex<HashSet<Str>>);

impl History {
    /// Reads the history of `folder`, and notes that this state has had its turn in the run.
    pub fn of(cx: &Step, folder: &Path, source: &str) -> Result<Self> {
        cx.shared::<Passed>().0.lock().insert(cx.chunk.id.clone());
        let cache = cx.settings().process.cachedir.join("archive_hash");
        let real = cx.host.real_path(folder);
        let file = cache.join("v2").join(Sha256.hex(real.as_os_str().as_bytes()));
        let key = format!("{source}\0{}", folder.display());
        let first_version = cache.join("v1").join(Sha256.hex(key.as_bytes()));
        let stored = cx.host.read(&file)?.map(|bytes| codec::decode(&bytes)).transpose();
        let stored = stored.context(|| format!("{} is damaged; remove it", file.display()))?;
        let entries = stored.unwrap_or_default().one_or_many().iter().map(Entry::read).collect();
        Ok(Self { file, first_version, entries })
    }

    pub fn find(&self, is_it: impl Fn(&Entry) -> bool) -> Option<&Entry> {
        self.entries.iter().find(|entry| is_it(entry))
    }

    /// Returns the hash of this source that version 1 of the format holds.
    pub fn first_version_digest(&self, cx: &Step) -> Result<Option<Vec<u8>>> {
        cx.host.read(&self.first_version)
    }

    /// Tells whether files of `new`, which is not among the entries, are those of another archive.
    pub fn holds_other(&self, cx: &Step, new: &Entry) -> Result<bool> {
        let files = new.files();
        let overlaps = |old: &Entry| !old.files().is_disjoint(&files);
        // What an earlier state of this run found in place lies under this one, and is no old version.
        let is_other =
            |old: &Entry| old.was_extracted || (new.succeeds(old, &files) && !new.follows(cx, old));
        Ok(self.entries.iter().any(|old| overlaps(old) && is_other(old))
            || self.first_version_digest(cx)?.is_some_and(|digest| digest != new.digest.as_bytes()))
    }

    /// Adds an archive, and forgets those whose place it has taken.
    pub fn record(&self, cx: &Step, host: &HostMut, new: &Entry) -> Result<()> {
        let files = new.files();
        let is_displaced = |old: &&Entry| {
            let is_same = old.digest == new.digest && old.options == new.options;
            // One archive may be laid over another: the earlier stays, and the later is due again.
            let is_earlier = new.follows(cx, old);
            let is_covered = || {
                !old.files().is_disjoint(&files)
                    && (new.succeeds(old, &files) || cx.states().any(|it| it.id == old.state))
            };
            is_same || (new.was_extracted && !is_earlier && is_covered())
        };
        let kept = self.entries.iter().filter(|old| !is_displaced(old));
        let mut bytes = Vec::new();
        codec::encode(&kept.chain([new]).map(Entry::to_map).collect(), &mut bytes)?;
        host.mkdirs(self.file.parent().unwrap_or(&self.file), Attributes::default())?;
        host.write_from(&self.file, &bytes[..], Attributes::mode(0o600))?;
        host.remove(&self.first_version).map(drop)
    }
}

impl Entry {
    fn files(&self) -> HashSet<PathBuf> {
        let files = self.members.iter().filter(|member| member.kind != Kind::Folder);
        files.filter_map(|member| relative(&member.name).ok()).collect()
    }

    /// Tells whether `old` is the archive of another state, which has had its turn in this run.
    fn follows(&self, cx: &Step, old: &Self) -> bool {
        old.state != self.state && cx.shared::<Passed>().0.lock().contains(&old.state)
    }

    /// Tells whether this archive, which has `files`, is another version of `old`.
    fn succeeds(&self, old: &Self, files: &HashSet<PathBuf>) -> bool {
        let unversioned = |text: &str| text.replace(|c: char| c.is_ascii_digit() || c == '.', "");
        let old_files = old.files();
        self.state == old.state
            || unversioned(&self.source) == unversioned(&old.source)
            || old_files.intersection(files).count() * 2 > old_files.len().max(files.len())
    }

    fn to_map(&self) -> Map {
        let member = |member: &Member| {
            let letter = match member.kind {
                Kind::Folder => b'd',
                Kind::Symlink(_) => b'l',
                Kind::HardLink(_) => b'h',
                Kind::File | Kind::Special => b'f',
            };
            Value::bytes([&[letter], member.name.as_os_str().as_bytes()].concat())
        };
        map! {
            "digest" => &self.digest,
            "checksum" => self.checksum.clone(),
            "source" => &self.source,
            "options" => &self.options,
            "state" => &self.state,
            "extracted" => self.was_extracted,
            "members" => self.members.iter().map(member).collect::<Value>(),
        }
    }

    /// Reads an entry from its stored form, in which the members have only their names and kinds.
    fn read(stored: &Value) -> Self {
        let field = |name| stored.get(name).unwrap_or_default();
        let member = |stored: &Value| {
            let Value::Bytes(bytes) = stored else { return None };
            let (letter, name) = bytes.split_first()?;
            let kind = match letter {
                b'd' => Kind::Folder,
                b'l' => Kind::Symlink(PathBuf::new()),
                b'h' => Kind::HardLink(PathBuf::new()),
                _ => Kind::File,
            };
            let name = path_of(name).into();
            Some(Member {
                name,
                kind,
                size: 0,
                mode: None,
                modified: None,
                user: None,
                group: None,
            })
        };
        Self {
            digest: field("digest").to_str(),
            checksum: field("checksum").as_str().map(Str::from),
            source: field("source").to_str(),
            options: field("options").to_str(),
            state: field("state").to_str(),
            was_extracted: field("extracted").is_truthy(),
            members: field("members").one_or_many().iter().filter_map(member).collect(),
        }
    }
}
