//! The table of what is mounted at boot.

use std::path::{Path, PathBuf};

use salar_data::{Map, Prerequisite, Result, Str, Value, bail, error, map};
use salar_engine::{Arguments, FromValue};
use salar_host::{Host, HostMut};

use super::options::Options;
use crate::machine;

const FIELDS: [&str; 6] = ["device", "name", "fstype", "opts", "dump", "pass_num"];
const DEVICE: usize = 0;
const POINT: usize = 1;
const OPTIONS: usize = 3;
/// One device of these may be mounted in several places, so the place tells their entries apart.
const KNOWN_BY_PLACE: [&str; 14] = [
    "btrfs",
    "ceph",
    "cgroup",
    "debugfs",
    "devtmpfs",
    "fusectl",
    "glusterfs",
    "nfs",
    "nfs4",
    "none",
    "proc",
    "securityfs",
    "sysfs",
    "tmpfs",
];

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
    pub fn counts(&self) -> [u32; 2] {
        [self.dump, self.pass_num]
    }
}

/// The fields by which the line to replace is found. With none, it depends on the file system.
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

/// The six fields of a line, as they are written.
pub struct Entry([String; 6]);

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

    fn parse(line: &str) -> Option<Self> {
        let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
        let mut field = |index| words.next().or((index > OPTIONS).then_some("0")).map(String::from);
        (0..6).map(&mut field).collect::<Option<Vec<_>>>()?.try_into().ok().map(Self)
    }

    pub fn options(&self) -> Vec<&str> {
        self.0[OPTIONS].split(',').collect()
    }

    fn agrees(&self, other: &Self, field: usize) -> bool {
        let sorted = |entry| std::collections::BTreeSet::from_iter(Self::options(entry));
        match field {
            OPTIONS => sorted(self) == sorted(other),
            _ => self.0[field] == other.0[field],
        }
    }

    fn is_for(&self, point: &str, device: Option<&str>) -> bool {
        self.0[POINT] == escape(point) && device.is_none_or(|it| self.0[DEVICE] == escape(it))
    }

    fn line(&self) -> String {
        let [device, point, fstype, options, dump, pass] = &self.0;
        format!("{device}\t\t{point}\t{fstype}\t{options}\t{dump} {pass}")
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Edit {
    New,
    Change,
}

impl Edit {
    /// The word for it, where a change is called `changed`.
    pub fn word(self, changed: &'static str) -> &'static str {
        if self == Self::New { "new" } else { changed }
    }
}

pub struct Fstab {
    path: PathBuf,
    text: Option<String>,
}

impl Fstab {
    pub fn open(host: &Host, path: &Path) -> Result<Self> {
        Ok(Self { path: path.into(), text: machine::read(host, path)? })
    }

    pub fn save(&self, host: &HostMut) -> Result<()> {
        self.text.as_ref().map_or(Ok(()), |text| host.write(&self.path, text))
    }

    fn entries(&self) -> impl Iterator<Item = Entry> {
        self.text.iter().flat_map(|text| text.lines()).filter_map(Entry::parse)
    }

    pub fn find(&self, point: &str, device: Option<&str>) -> Option<Entry> {
        self.entries().filter(|entry| entry.is_for(point, device)).last()
    }

    /// By mount point, with `_` added to one that is repeated.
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

    /// With `keep`, a line that is found stays as it is.
    pub fn set(&mut self, entry: &Entry, on: &MatchOn, keep: bool) -> Result<Option<Edit>> {
        let Some(text) = &self.text else {
            let error = error!("{} does not exist", self.path.display());
            return Err(error.missing(Prerequisite::path(&self.path)));
        };
        if entry.0.iter().any(String::is_empty) {
            bail!("an entry of {} cannot have an empty field", self.path.display());
        }
        let usual = [if KNOWN_BY_PLACE.contains(&entry.0[2].as_str()) { POINT } else { DEVICE }];
        let fields = if on.0.is_empty() { &usual } else { &on.0[..] };
        let is_found = |old: &Entry| fields.iter().all(|field| old.agrees(entry, *field));
        let is_stale = |line: &str| {
            let old = Entry::parse(line).filter(|old| !keep && is_found(old));
            old.is_some_and(|old| !(0..6).all(|field| old.agrees(entry, field)))
        };
        let edit = match self.entries().any(|old| is_found(&old)) {
            false => Edit::New,
            true if text.lines().any(is_stale) => Edit::Change,
            true => return Ok(None),
        };
        self.text = Some(machine::with_line(text, &entry.line(), is_stale));
        Ok(Some(edit))
    }

    /// Returns whether there was such a line.
    pub fn remove(&mut self, point: &str, device: Option<&str>) -> bool {
        let found = self.find(point, device).is_some();
        let stays = |line: &&str| Entry::parse(line).is_none_or(|it| !it.is_for(point, device));
        self.text = self.text.as_ref().map(|it| it.split_inclusive('\n').filter(stays).collect());
        found
    }
}
