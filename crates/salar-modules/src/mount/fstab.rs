//! The table of what is mounted at boot.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use salar_data::{Arguments, FromValue, Map, Prerequisite, Result, Str, Value, bail, error, map};
use salar_host::{Host, HostMut};

use super::device::trimmed;
use super::options::Options;
use crate::support::TextFile;
use crate::support::lines::{Revision, split_comment};
use crate::support::text::unescape;

const FIELDS: [&str; 6] = ["device", "name", "fstype", "opts", "dump", "pass_num"];
const DEVICE: usize = 0;
const POINT: usize = 1;
const FSTYPE: usize = 2;
const OPTIONS: usize = 3;

/// The end of a line, and the table that it belongs in.
#[derive(Arguments)]
pub struct TableLine {
    /// The options, as a list or joined by commas. By default `defaults`.
    #[arg(default)]
    pub opts: Options,
    /// The fifth field in the table.
    #[arg(default)]
    dump: u32,
    /// The sixth field: the order of checks at boot.
    #[arg(default)]
    pass_num: u32,
    /// The table.
    #[arg(default = "/etc/fstab")]
    pub config: PathBuf,
}

impl TableLine {
    /// Returns the `dump` and `pass_num` fields.
    pub fn counts(&self) -> [u32; 2] {
        [self.dump, self.pass_num]
    }
}

/// The fields by which the line to replace is found. With none, it is the mount point, or for
/// swap, the device.
#[derive(Default)]
pub struct MatchOn(Vec<usize>);

impl FromValue for MatchOn {
    const KIND: &'static str = "list";

    fn from_value(value: Value) -> Result<Self> {
        let index = |name: &Str| {
            let found = FIELDS.iter().position(|field| name == field);
            found.ok_or_else(|| error!("expected `auto`, or some of {}", FIELDS.join(", ")))
        };
        let names = Vec::<Str>::from_value(value)?;
        names.iter().filter(|name| **name != "auto").map(index).collect::<Result<_>>().map(Self)
    }
}

/// An entry is one line of a table of mounts.
pub struct Entry([String; 6]);

/// Tells whether two fields name the same device or place, however they are written.
fn is_same_name(one: &str, other: &str) -> bool {
    let plain = |name: &str| trimmed(&unescape(name)).replace('"', "");
    one == other || plain(one) == plain(other)
}

fn escape(text: &str) -> String {
    text.replace("\\ ", " ").replace(' ', "\\040").replace('\t', "\\011")
}

impl Entry {
    pub fn new(
        device: &str,
        point: &str,
        fstype: &str,
        options: &Options,
        counts: [u32; 2],
    ) -> Self {
        let [dump, pass] = counts.map(|count| count.to_string());
        Self([device, point, fstype, &options.to_string(), &dump, &pass].map(escape))
    }

    fn parse(line: &[u8]) -> Option<Self> {
        let text = split_comment(line).0.to_str_lossy();
        let mut words = text.split_ascii_whitespace();
        let defaults = [None, None, None, Some("defaults"), Some("0"), Some("0")];
        let fields = defaults.into_iter().map(|default| words.next().or(default).map(String::from));
        fields.collect::<Option<Vec<_>>>()?.try_into().ok().map(Self)
    }

    pub fn options(&self) -> Vec<&str> {
        self.0[OPTIONS].split(',').collect()
    }

    fn agrees(&self, other: &Self, field: usize) -> bool {
        let sorted = |entry| std::collections::BTreeSet::from_iter(Self::options(entry));
        match field {
            DEVICE | POINT => is_same_name(&self.0[field], &other.0[field]),
            OPTIONS => sorted(self) == sorted(other),
            _ => self.0[field] == other.0[field],
        }
    }

    /// Tells whether a line says what `wanted` does, apart from further options that are `tolerated`.
    fn satisfies(&self, wanted: &Self, tolerated: &[String]) -> bool {
        let (old, new) = (self.options(), wanted.options());
        (0..6).all(|field| field == OPTIONS || self.agrees(wanted, field))
            && new.iter().all(|option| old.contains(option))
            && old.iter().all(|it| new.contains(it) || tolerated.iter().any(|other| other == it))
    }

    fn is_for(&self, point: &str, device: Option<&str>) -> bool {
        is_same_name(&self.0[POINT], &escape(point))
            && device.is_none_or(|it| is_same_name(&self.0[DEVICE], &escape(it)))
    }

    fn is_disk(&self) -> bool {
        self.0[DEVICE].starts_with("/dev/") || self.0[DEVICE].contains('=')
    }

    /// Tells whether this line is an earlier form of `wanted`.
    fn gives_way_to(&self, wanted: &Self) -> bool {
        if !wanted.0[POINT].starts_with('/') {
            return self.agrees(wanted, DEVICE);
        }
        // Such lines share a place with another on purpose.
        let is_bound_to_itself = |it: &Self| is_same_name(&it.0[DEVICE], &it.0[POINT]);
        let is_removable = |it: &Self| {
            let options = it.options();
            it.is_disk() && options.contains(&"noauto") && !options.contains(&"x-systemd.automount")
        };
        let may_share = || {
            is_bound_to_itself(self) != is_bound_to_itself(wanted)
                || (is_removable(self) && is_removable(wanted))
        };
        self.agrees(wanted, POINT) && (self.agrees(wanted, DEVICE) || !may_share())
    }

    fn line(&self) -> String {
        let [device, point, fstype, options, dump, pass] = &self.0;
        format!("{device}\t\t{point}\t{fstype}\t{options}\t{dump} {pass}")
    }
}

/// An `Edit` says whether an entry was added to the table or changed there.
#[derive(Clone, Copy, PartialEq)]
pub enum Edit {
    New,
    Change,
}

impl Edit {
    /// Returns the word that reports this edit, where a change is called `changed`.
    pub fn word(self, changed: &'static str) -> &'static str {
        if self == Self::New { "new" } else { changed }
    }
}

/// A `Tolerance` says how a line that is found may differ from the entry, and still stay as it is.
#[derive(Clone, Copy)]
pub enum Tolerance<'a> {
    None,
    /// The line may have these further options.
    Options(&'a [String]),
    Any,
}

impl Tolerance<'_> {
    /// Returns the tolerance that the argument `not_change` asks for.
    pub fn of(not_change: bool) -> Self {
        if not_change { Self::Any } else { Self::None }
    }
}

/// `Fstab` is the table of the file systems to mount at boot, open for editing.
pub struct Fstab {
    file: TextFile,
}

impl Fstab {
    pub fn open(host: &Host, path: &Path) -> Result<Self> {
        Ok(Self { file: TextFile::read(host, path)? })
    }

    pub fn save(&self, host: &HostMut) -> Result<()> {
        if self.file.existed { self.file.write(host) } else { Ok(()) }
    }

    fn entries(&self) -> impl Iterator<Item = Entry> {
        self.file.lines.iter().filter_map(Entry::parse)
    }

    /// Returns the last entry for a mount point, and for a device if one is given.
    pub fn find(&self, point: &str, device: Option<&str>) -> Option<Entry> {
        self.entries().filter(|entry| entry.is_for(point, device)).last()
    }

    pub fn has_swap(&self, device: &str) -> bool {
        let is_it = |entry: &Entry| is_same_name(&entry.0[DEVICE], &escape(device));
        self.entries().filter(is_it).any(|entry| entry.0[FSTYPE] == "swap")
    }

    /// Returns the entries by mount point, with `_` added to one that is repeated.
    pub fn describe(&self) -> Map {
        let all = Map::new();
        for entry in self.entries() {
            let [device, point, fstype, _, dump, pass] = &entry.0;
            let mut key = point.clone();
            while all.contains(&key) {
                key.push('_');
            }
            let options = entry.options();
            let fields = map! { "device" => device, "fstype" => fstype, "opts" => options, "dump" => dump, "pass" => pass };
            all.insert(key, fields);
        }
        all
    }

    /// Makes `entry` the only line of those that `on` finds.
    pub fn set(
        &mut self,
        entry: &Entry,
        on: &MatchOn,
        tolerance: Tolerance,
    ) -> Result<Option<Edit>> {
        let TextFile { path, lines, existed } = &mut self.file;
        if !*existed {
            let error = error!("{} does not exist", path.display());
            return Err(error.missing(Prerequisite::path(&*path)));
        }
        if entry.0.iter().any(String::is_empty) {
            bail!("an entry of {} cannot have an empty field", path.display());
        }
        let is_found = |old: &Entry| match (&on.0[..], tolerance) {
            ([], Tolerance::Any) if entry.is_disk() && old.agrees(entry, DEVICE) => true,
            ([], _) => old.gives_way_to(entry),
            (fields, _) => fields.iter().all(|field| old.agrees(entry, *field)),
        };
        let is_right = |old: &Entry| match tolerance {
            Tolerance::None => old.satisfies(entry, &[]),
            Tolerance::Options(tolerated) => old.satisfies(entry, tolerated),
            Tolerance::Any => true,
        };
        let found: Vec<_> = lines.iter().filter_map(Entry::parse).filter(is_found).collect();
        if found.is_empty() {
            lines.push(entry.line());
            return Ok(Some(Edit::New));
        }
        if found.iter().all(is_right) {
            return Ok(None);
        }
        let mut is_written = found.iter().any(is_right);
        lines.revise(|_, line| {
            if !Entry::parse(line).is_some_and(|old| is_found(&old) && !is_right(&old)) {
                Revision::Keep
            } else if std::mem::replace(&mut is_written, true) {
                Revision::Remove
            } else {
                Revision::Replace([entry.line().as_bytes(), split_comment(line).1].concat())
            }
        });
        Ok(Some(Edit::Change))
    }

    /// Returns whether there was such a line.
    pub fn remove(&mut self, point: &str, device: Option<&str>) -> bool {
        let decide = |_, line: &[u8]| match Entry::parse(line) {
            Some(entry) if entry.is_for(point, device) => Revision::Remove,
            _ => Revision::Keep,
        };
        self.file.lines.revise(decide)
    }
}
