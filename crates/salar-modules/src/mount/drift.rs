//! How the options of a mount differ from those that are asked for.

use std::collections::BTreeSet;

use salar_host::Host;

use super::active::Mount;
use super::options::{Comparison, Options, key_of};
use super::record::Record;

/// The options that `mount` can turn off, each with the one that does so.
const OPPOSITES: [(&str, &str); 10] = [
    ("discard", "nodiscard"),
    ("lazytime", "nolazytime"),
    ("noatime", "atime"),
    ("nodev", "dev"),
    ("nodiratime", "diratime"),
    ("noexec", "exec"),
    ("nosuid", "suid"),
    ("nosymfollow", "symfollow"),
    ("ro", "rw"),
    ("sync", "async"),
];
/// The options that decide how the time of access is kept. A remount that names none keeps the old.
const ACCESS_TIMES: [&str; 3] = ["noatime", "relatime", "strictatime"];
/// The options of tmpfs that only a new mount takes.
const FIXED_IN_TMPFS: [&str; 3] = ["gid", "mode", "uid"];
/// For a type of file system, the default that takes the place of a dropped option.
const DEFAULTS: [(&str, &str); 3] =
    [("proc", "gid=0"), ("proc", "hidepid=0"), ("tmpfs", "size=50%")];

/// A `Drift` says how a mount's options differ from those asked for. Both sets are in the kernel's
/// spelling.
#[derive(Default)]
pub struct Drift {
    /// The options that are asked for and not in force.
    lacking: BTreeSet<String>,
    /// The options that were asked for earlier, are not now, and are still in force.
    dropped: BTreeSet<String>,
}

/// A `Demand` is what is asked of one mount.
pub struct Demand<'a> {
    pub host: &'a Host,
    pub comparison: &'a Comparison,
    pub options: &'a Options,
    /// The options that a bind mount has from its source.
    pub inherited: &'a [String],
}

fn opposite(option: &str) -> Option<&'static str> {
    OPPOSITES.iter().find(|(it, _)| *it == option).map(|(_, opposite)| *opposite)
}

fn listed(mount: &Mount) -> Vec<String> {
    mount.all_options().map(Into::into).collect()
}

impl Demand<'_> {
    fn spelling(&self, mount: &Mount, option: &str) -> String {
        self.comparison.spelling(self.host, &mount.fstype, option)
    }

    fn lacking(&self, mount: &Mount) -> impl Iterator<Item = String> {
        let lacking = move |option: &String| self.comparison.lacking(self.host, mount, option);
        self.options.0.iter().filter_map(lacking)
    }

    /// Returns a `size` in percent that is new. The kernel lists it in kibibytes, of a memory that
    /// a container cannot see, so it is compared with what was asked for earlier.
    fn new_share(&self, mount: &Mount, in_table: &[&str], record: &Record) -> Option<String> {
        let size = self.options.0.iter().rfind(|option| key_of(option) == "size")?;
        let is_new = if !record.listed.is_empty() {
            !record.asked.contains(size) && !in_table.contains(&size.as_str())
        } else if !in_table.is_empty() {
            !in_table.contains(&size.as_str())
        } else {
            size != "size=50%" && !mount.all_options().any(|option| key_of(option) == "size")
        };
        let is_share = mount.fstype == "tmpfs" && size.ends_with('%');
        (is_share && is_new && !self.comparison.is_hidden(mount, size)).then(|| size.clone())
    }

    /// Compares a mount with what is asked of it. `in_table` holds the options of the mount's line.
    pub fn drift(&self, mount: &Mount, in_table: &[&str], record: &Record) -> Drift {
        // The kernel may take an option and not list it, as it does with a default.
        let was_taken =
            |option: &String| record.asked.contains(option) && record.listed == listed(mount);
        let lacking = self.lacking(mount).filter(|option| !was_taken(option));
        let lacking = lacking.chain(self.new_share(mount, in_table, record)).collect();
        let kept = self.options.0.iter().chain(self.inherited);
        let kept: Vec<_> = kept.map(|option| self.spelling(mount, option)).collect();
        let earlier = in_table.iter().map(|option| self.spelling(mount, option));
        let is_dropped = |option: &String| {
            option != "rw"
                && !kept.iter().any(|it| key_of(it) == key_of(option))
                && self.comparison.is_listed(self.host, mount, option)
        };
        Drift { lacking, dropped: earlier.chain(record.asked.clone()).filter(is_dropped).collect() }
    }

    /// Returns the options for a remount, which must name what is to be turned off.
    pub fn for_remount(&self, mount: &Mount, drift: &Drift) -> Options {
        let mut all = Vec::new();
        for option in self.inherited {
            let is_flag = opposite(option).is_some() && mount.options.contains(option);
            if is_flag && !opposite(option).is_some_and(|it| self.options.has(it)) {
                all.push(option.clone());
            }
        }
        for option in &drift.dropped {
            all.extend(opposite(option).map(String::from));
            for (fstype, default) in DEFAULTS.iter().filter(|_| !self.options.has("bind")) {
                if mount.fstype == *fstype && key_of(option) == key_of(default) {
                    all.push((*default).into());
                }
            }
        }
        all.extend(self.options.0.iter().cloned());
        let names_access_times = all.iter().any(|option| ACCESS_TIMES.contains(&option.as_str()));
        let mut differing = drift.lacking.iter().chain(&drift.dropped);
        if !names_access_times && differing.any(|option| option.ends_with("atime")) {
            all.push("relatime".into());
        }
        Options(all)
    }

    /// Returns the part of `drift` that a remount was seen not to mend.
    pub fn unmended(&self, drift: &Drift, before: &Mount, after: &Mount) -> Drift {
        let is_flag =
            |option: &str| OPPOSITES.iter().any(|(on, off)| [*on, *off].contains(&option));
        let keeps_another_value = |option: &str| {
            let (key, wanted) = option.split_once('=')?;
            let value = |mount: &Mount| {
                let listed = mount.all_options().find(|listed| key_of(listed) == key)?;
                Some(listed.split_once('=')?.1.trim_start_matches('0').to_owned())
            };
            let now = value(after)?;
            // The kernel may add a detail, as in `zstd:3` or `3.0`.
            let rest = now.strip_prefix(wanted.trim_start_matches('0'));
            Some(
                now == value(before)?
                    && !rest.is_some_and(|it| it.is_empty() || it.starts_with([':', '.'])),
            )
        };
        let is_lacking = |option: &String| {
            let is_own_flag =
                is_flag(option) && !option.contains("discard") && option != "nolazytime";
            is_own_flag || keeps_another_value(option) == Some(true) || self.is_fixed(after, option)
        };
        // Any other option that stays may be the file system's default.
        let stays = |option: &&String| {
            (opposite(option).is_some() || self.is_fixed(after, option))
                && self.comparison.is_listed(self.host, after, option)
        };
        Drift {
            lacking: self.lacking(after).filter(is_lacking).collect(),
            dropped: drift.dropped.iter().filter(stays).cloned().collect(),
        }
    }

    fn is_fixed(&self, mount: &Mount, option: &str) -> bool {
        mount.fstype == "tmpfs" && FIXED_IN_TMPFS.contains(&key_of(option))
    }

    /// Returns what to remember of a mount, so that later runs still find what is `unmended`.
    pub fn record(&self, mount: &Mount, unmended: &Drift) -> Record {
        let shown = self.options.0.iter().filter(|option| !Comparison::is_never_listed(option));
        let spelt = shown.map(|option| self.spelling(mount, option));
        let taken = spelt.filter(|option| !unmended.lacking.contains(option));
        let is_stuck = |old: &String| unmended.lacking.iter().any(|new| key_of(new) == key_of(old));
        let stuck = listed(mount).into_iter().filter(is_stuck).chain(unmended.dropped.clone());
        Record { asked: taken.chain(stuck).collect(), listed: listed(mount) }
    }
}

impl Drift {
    pub fn is_empty(&self) -> bool {
        self.lacking.is_empty() && self.dropped.is_empty()
    }

    /// Joins the names of the options that differ. As in Salt, the dropped options are named only
    /// when none is lacking.
    pub fn names(&self) -> String {
        let named = if self.lacking.is_empty() { &self.dropped } else { &self.lacking };
        named.iter().map(String::as_str).collect::<Vec<_>>().join(",")
    }
}
