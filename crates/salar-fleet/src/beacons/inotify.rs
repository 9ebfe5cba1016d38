//! The beacon `inotify`. Changes wait in the kernel's queue until the next poll.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;
use salar_data::{Arguments, Context, FromValue, Map, Result, Value, bail, error, glob, map};
use salar_host::Kind;

use super::log_file::Expression;
use super::{Beacon, Each, NewJob};
use crate::daemon::host;
use crate::fields::Fields;
use crate::note::note;

/// The most changes that one poll reads. The rest wait for the next.
const MOST: usize = 20_000;

/// The changes that the kernel reports whether or not they were asked for.
const UNASKED: u32 = ReadFlags::IGNORED.union(ReadFlags::UNMOUNT).bits();

/// The words of a mask. In capitals and after `IN_`, they name a change.
const WORDS: [(&str, u32); 17] = [
    ("access", WatchFlags::ACCESS.bits()),
    ("attrib", WatchFlags::ATTRIB.bits()),
    ("close_nowrite", WatchFlags::CLOSE_NOWRITE.bits()),
    ("close_write", WatchFlags::CLOSE_WRITE.bits()),
    ("create", WatchFlags::CREATE.bits()),
    ("delete", WatchFlags::DELETE.bits()),
    ("delete_self", WatchFlags::DELETE_SELF.bits()),
    ("excl_unlink", WatchFlags::EXCL_UNLINK.bits()),
    ("ignored", ReadFlags::IGNORED.bits()),
    ("modify", WatchFlags::MODIFY.bits()),
    ("move_self", WatchFlags::MOVE_SELF.bits()),
    ("moved_from", WatchFlags::MOVED_FROM.bits()),
    ("moved_to", WatchFlags::MOVED_TO.bits()),
    ("oneshot", WatchFlags::ONESHOT.bits()),
    ("onlydir", WatchFlags::ONLYDIR.bits()),
    ("open", WatchFlags::OPEN.bits()),
    ("unmount", ReadFlags::UNMOUNT.bits()),
];

/// Report each change of a file or in a folder, as `path` and a `change` such as `IN_MODIFY`. The tag ends
/// with the watched path.
#[derive(Arguments)]
pub(super) struct Inotify {
    /// For each path: its `mask`, by default `create`, `delete` and `modify`; `recurse`, to watch the folders
    /// below it; `auto_add`, to watch new ones; and a list to `exclude`, of starts of paths, globs, and
    /// regular expressions that are written as `PATTERN: {regex: True}`.
    files: Each<Options>,
    /// Report equal changes once for each poll.
    #[arg(default)]
    coalesce: bool,
}

#[derive(Arguments)]
struct Options {
    /// The changes to report.
    mask: Vec<Word>,
    /// Watch the folders below.
    #[arg(default)]
    recurse: bool,
    /// Watch new folders.
    #[arg(default)]
    auto_add: bool,
    /// The paths to leave out.
    exclude: Vec<Exclusion>,
}

/// The bit of one word of a mask.
struct Word(u32);

impl FromValue for Word {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        let word = String::from_value(value)?;
        let found = WORDS.iter().find(|(name, _)| *name == word).map(|(_, bit)| Self(*bit));
        found.ok_or_else(|| {
            error!("inotify has no `{word}`").suggest(&word, WORDS.map(|(name, _)| name))
        })
    }
}

enum Exclusion {
    /// A glob if it has a star, and otherwise the start of a path.
    Text(String),
    Expression(Expression),
}

impl FromValue for Exclusion {
    const KIND: &'static str = "any";

    fn from_value(value: Value) -> Result<Self> {
        match value.as_map().and_then(Map::only_entry) {
            Some((pattern, how)) if how.flag("regex") => {
                Expression::from_value(pattern).map(Self::Expression)
            }
            Some((text, _)) => String::from_value(text).map(Self::Text),
            None => String::from_value(value).map(Self::Text),
        }
    }
}

impl Options {
    fn mask(&self) -> u32 {
        let usual = (WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MODIFY).bits();
        self.mask.iter().map(|word| word.0).reduce(|all, bit| all | bit).unwrap_or(usual)
    }

    /// Returns what to ask the kernel for, which includes what keeps the watches of folders right.
    fn flags(&self) -> WatchFlags {
        let mut flags = WatchFlags::from_bits_retain(self.mask() & !UNASKED)
            | WatchFlags::MASK_ADD
            | WatchFlags::DELETE_SELF;
        if self.recurse || self.auto_add {
            flags |= WatchFlags::CREATE | WatchFlags::MOVE;
        }
        flags
    }

    fn excludes(&self, path: &Path) -> bool {
        let path = path.to_string_lossy();
        self.exclude.iter().any(|exclusion| match exclusion {
            Exclusion::Text(pattern) if pattern.contains('*') => glob::matches(pattern, &path),
            Exclusion::Text(start) => path.starts_with(start),
            Exclusion::Expression(pattern) => pattern.0.is_found(&path).unwrap_or(false),
        })
    }
}

/// The kernel's watches.
pub(super) struct Watches {
    queue: OwnedFd,
    /// For each watch, its path below each entry of `files` that reaches it.
    paths: HashMap<i32, Vec<(usize, PathBuf)>>,
    /// The watch of each entry's own path, while that exists.
    tops: HashMap<usize, i32>,
    /// The faults that have been logged.
    faults: HashSet<(usize, i32)>,
}

impl Watches {
    /// Watches one path, and returns `None` if that cannot be done now.
    fn add(&mut self, entry: usize, path: &Path, flags: WatchFlags) -> Option<i32> {
        let watch = inotify::add_watch(&self.queue, path, flags).inspect_err(|cause| {
            if ![Errno::NOENT, Errno::NOTDIR].contains(cause)
                && self.faults.insert((entry, cause.raw_os_error()))
            {
                let cause = if *cause == Errno::NOSPC {
                    "`fs.inotify.max_user_watches` is reached".into()
                } else {
                    cause.to_string()
                };
                note!(
                    Error,
                    "the inotify beacon cannot watch a path",
                    path = path.display(),
                    cause = cause
                );
            }
        });
        let watch = watch.ok()?;
        let paths = self.paths.entry(watch).or_default();
        paths.retain(|(other, _)| *other != entry);
        paths.push((entry, path.into()));
        Some(watch)
    }

    /// Watches the folders below one, and returns all that is in them with whether it is a folder.
    fn add_below(&mut self, entry: usize, top: &Path, options: &Options) -> Vec<(PathBuf, bool)> {
        let (host, mut folders, mut found) = (host(), vec![top.to_owned()], Vec::new());
        while let Some(folder) = folders.pop() {
            for item in host
                .read_dir(folder)
                .unwrap_or_default()
                .into_iter()
                .filter(|it| !options.excludes(&it.path))
            {
                let is_folder = matches!(item.kind, Kind::Directory);
                if is_folder
                    && self
                        .add(entry, &item.path, options.flags() | WatchFlags::DONT_FOLLOW)
                        .is_some()
                {
                    folders.push(item.path.clone());
                }
                found.push((item.path, is_folder));
            }
        }
        found
    }

    /// Ends an entry's watches at and below a path, but for the watch `kept`.
    fn remove(&mut self, entry: usize, top: &Path, kept: Option<i32>) {
        self.paths.retain(|watch, paths| {
            paths.retain(|(other, path)| {
                *other != entry || !path.starts_with(top) || Some(*watch) == kept
            });
            if paths.is_empty() {
                // This fails only if the kernel has ended the watch already.
                let _ = inotify::remove_watch(&self.queue, *watch);
            }
            !paths.is_empty()
        });
    }

    /// Takes the waiting changes, each with its watch and the name within that.
    fn read(&self) -> Result<Vec<(i32, ReadFlags, Option<PathBuf>)>> {
        let (mut buffer, mut changes) = ([MaybeUninit::uninit(); 4096], Vec::new());
        let mut reader = inotify::Reader::new(&self.queue, &mut buffer);
        while changes.len() < MOST || !reader.is_buffer_empty() {
            match reader.next() {
                Ok(it) => changes.push((
                    it.wd(),
                    it.events(),
                    it.file_name().map(|name| OsStr::from_bytes(name.to_bytes()).into()),
                )),
                Err(Errno::AGAIN | Errno::INTR) => break,
                Err(cause) => return Err(cause).context(|| "cannot read the changes"),
            }
        }
        Ok(changes)
    }
}

/// A change: the watched path, the changed one, and the name of what happened.
type Change = (PathBuf, PathBuf, String);

fn name_of(bits: u32, is_folder: bool) -> String {
    let word = WORDS.iter().find(|(_, bit)| bits & bit != 0).map_or("", |(word, _)| word);
    format!("IN_{}{}", word.to_uppercase(), if is_folder { "|IN_ISDIR" } else { "" })
}

impl Inotify {
    fn entries(&self) -> impl Iterator<Item = (usize, PathBuf, &Options)> {
        self.files.0.iter().enumerate().map(|(entry, (path, options))| {
            (entry, Path::new(path).components().collect(), options)
        })
    }

    /// Watches whatever has each entry's path now. An editor saves a file by putting another in its place.
    fn renew(&self, watches: &mut Watches, changes: &mut Vec<Change>) {
        for (entry, top, options) in self.entries() {
            let now = watches.add(entry, &top, options.flags());
            let before = match now {
                Some(watch) => watches.tops.insert(entry, watch),
                None => watches.tops.remove(&entry),
            };
            if now == before {
                continue;
            }
            if before.is_some_and(|watch| watches.paths.contains_key(&watch)) {
                changes.push((top.clone(), top.clone(), name_of(ReadFlags::IGNORED.bits(), false)));
            }
            watches.remove(entry, &top, now);
            if now.is_some() && options.recurse {
                watches.add_below(entry, &top, options);
            }
        }
    }

    fn changes(&self, watches: &mut Watches) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        for (watch, flags, name) in watches.read()? {
            if flags.contains(ReadFlags::QUEUE_OVERFLOW) {
                changes.extend(
                    self.entries().map(|(_, top, _)| (top.clone(), top, "IN_Q_OVERFLOW".into())),
                );
                watches.tops.clear();
            }
            let paths = if flags.contains(ReadFlags::IGNORED) {
                watches.paths.remove(&watch)
            } else {
                watches.paths.get(&watch).cloned()
            };
            let (is_folder, mut is_reported) = (flags.contains(ReadFlags::ISDIR), false);
            for (entry, watched) in paths.unwrap_or_default() {
                let Some((_, options)) = self.files.0.get(entry) else { continue };
                let path = name.as_ref().map_or_else(|| watched.clone(), |name| watched.join(name));
                if options.excludes(&path) {
                    continue;
                }
                if flags.bits() & (options.mask() | UNASKED) != 0
                    && !std::mem::replace(&mut is_reported, true)
                {
                    changes.push((watched, path.clone(), name_of(flags.bits(), is_folder)));
                }
                if is_folder && flags.contains(ReadFlags::MOVED_FROM) {
                    watches.remove(entry, &path, None);
                }
                let is_new = flags.intersects(ReadFlags::CREATE | ReadFlags::MOVED_TO)
                    && is_folder
                    && options.auto_add;
                if is_new
                    && watches
                        .add(entry, &path, options.flags() | WatchFlags::DONT_FOLLOW)
                        .is_some()
                {
                    // What was made in a new folder before it was watched counts too.
                    let made = flags.bits() & options.mask() & ReadFlags::CREATE.bits();
                    for (path, is_folder) in
                        watches.add_below(entry, &path, options).into_iter().filter(|_| made != 0)
                    {
                        changes.push((
                            path.parent().unwrap_or(&path).into(),
                            path,
                            name_of(made, is_folder),
                        ));
                    }
                }
            }
        }
        self.renew(watches, &mut changes);
        Ok(changes)
    }
}

impl Beacon for Inotify {
    type Memory = Option<Watches>;

    fn check(&self) -> Result<()> {
        match self.files.0.iter().find(|(path, _)| !path.starts_with('/')) {
            Some((path, _)) => bail!("`{path}` is not an absolute path"),
            None if self.files.0.is_empty() => bail!("`files` names nothing to watch"),
            None => Ok(()),
        }
    }

    fn begin(&self, watches: &mut Option<Watches>) -> Result<()> {
        let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)
            .context(|| "cannot use inotify")?;
        let (paths, tops, faults) = Default::default();
        self.renew(watches.insert(Watches { queue, paths, tops, faults }), &mut Vec::new());
        Ok(())
    }

    fn forget(&self, watches: &mut Option<Watches>) -> Result<()> {
        watches.as_mut().map_or(Ok(()), |watches| self.changes(watches).map(drop))
    }

    fn poll(&self, watches: &mut Option<Watches>, _: NewJob) -> Result<Vec<Map>> {
        let mut changes =
            watches.as_mut().map_or(Ok(Vec::new()), |watches| self.changes(watches))?;
        if self.coalesce {
            let mut seen = HashSet::new();
            changes.retain(|change| seen.insert(change.clone()));
        }
        Ok(changes.into_iter().map(|(watched, path, change)| map! { "tag" => watched, "path" => path, "change" => change }).collect())
    }
}

#[cfg(test)]
#[expect(clippy::disallowed_methods, reason = "the tests change files")]
mod tests {
    use std::fs;

    use salar_data::yaml;

    use super::*;
    use crate::beacons::built_in;

    /// Starts a beacon on a folder, and returns what polls it.
    fn watch(root: &Path, files: &str) -> impl FnMut() -> Vec<String> {
        let root = root.display().to_string();
        let options =
            yaml::load_str(&format!("{{coalesce: true, files: {}}}", files.replace('@', &root)))
                .unwrap();
        let mut watch = built_in("inotify", options.as_map().unwrap()).unwrap().unwrap();
        watch.begin().unwrap();
        move || {
            let events = watch.poll(&|| Err(error!("no job"))).unwrap();
            events
                .iter()
                .map(|it| format!("{} {}", it.raw("change"), it.raw("path")).replace(&root, ""))
                .collect()
        }
    }

    #[test]
    fn a_file_is_watched_again_after_it_is_replaced() {
        let root = tempfile::tempdir().unwrap();
        let at = |name| root.path().join(name);
        let mut poll = watch(root.path(), "{'@/a': {mask: [modify]}}");
        fs::write(at("a"), "1").unwrap();
        assert!(poll().is_empty());

        fs::write(at("b"), "2").unwrap();
        fs::rename(at("b"), at("a")).unwrap();
        assert_eq!(poll(), ["IN_IGNORED /a"]);
        fs::rename(at("a"), at("a~")).unwrap();
        fs::write(at("a"), "3").unwrap();
        assert_eq!(poll(), ["IN_IGNORED /a"]);

        fs::write(at("a~"), "4").unwrap();
        assert!(poll().is_empty());
        fs::write(at("a"), "5").unwrap();
        assert_eq!(poll(), ["IN_MODIFY /a"]);
    }

    #[test]
    fn new_and_moved_folders_are_followed_and_exclusions_hold() {
        let root = tempfile::tempdir().unwrap();
        let at = |name| root.path().join(name);
        fs::create_dir(at("old")).unwrap();
        let mut poll = watch(
            root.path(),
            r"{'@/': {mask: [create], recurse: true, auto_add: true, exclude: ['*.swp', '@/tmp', {'\d$': {regex: true}}]}}",
        );
        for folder in ["new", "tmp"] {
            fs::create_dir(at(folder)).unwrap();
        }
        for file in ["old/a", "old/a.swp", "old/a1", "new/b", "tmp/c"] {
            fs::write(at(file), "").unwrap();
        }
        assert_eq!(poll(), ["IN_CREATE|IN_ISDIR /new", "IN_CREATE /new/b", "IN_CREATE /old/a"]);

        fs::rename(at("new"), at("moved")).unwrap();
        assert!(poll().is_empty());
        fs::write(at("moved/d"), "").unwrap();
        assert_eq!(poll(), ["IN_CREATE /moved/d"]);
    }
}
