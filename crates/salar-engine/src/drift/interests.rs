//! Which states depend on which folders' entries and on which units.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use salar_data::Result;
use salar_host::footprint::Footprint;
use salar_host::{News, Watch, Watcher};

use super::news::Reporter;
use crate::history::History;

/// A file that is being written is left alone for this long, unless it is closed first.
const WRITING: Duration = Duration::from_millis(200);
/// A unit gets this long to end what it is doing, such as a restart.
const SETTLING: Duration = Duration::from_millis(500);

/// What one chunk looks at.
#[derive(Default)]
struct Subjects {
    paths: BTreeSet<PathBuf>,
    folders: BTreeSet<PathBuf>,
    units: BTreeSet<String>,
}

/// The watches of a machine, with the chunks that each concerns.
pub(super) struct Interests {
    history: History,
    watcher: Watcher,
    subjects: BTreeMap<usize, Subjects>,
    /// The chunks by the name of an entry. An empty name stands for every entry of its folder.
    watches: HashMap<Watch, HashMap<OsString, BTreeSet<usize>>>,
    has_warned: bool,
}

impl Interests {
    pub(super) fn new(history: &History) -> Result<Self> {
        let (subjects, watches) = Default::default();
        Ok(Self {
            history: history.clone(),
            watcher: Watcher::new()?,
            subjects,
            watches,
            has_warned: false,
        })
    }

    /// Notes what a chunk has looked at.
    pub(super) fn learn(&mut self, chunk: usize, footprint: Footprint) {
        let (host, cache) = (&self.history.files, &self.history.scope.settings().process.cachedir);
        let is_own = |path: &Path| {
            path.starts_with(cache)
                || path.starts_with(host.root())
                || salar_host::Host::is_temporary(path)
        };
        let is_watchable = |path: &PathBuf| {
            !["/proc", "/sys", "/dev"].iter().any(|it| path.starts_with(it))
                || path.starts_with("/dev/shm")
        };
        let places = |paths: Vec<PathBuf>| {
            let named: BTreeSet<_> = paths.into_iter().filter(|it| !is_own(it)).collect();
            // A link may be what changes, or what it leads to.
            let both =
                |path: PathBuf| [host.real_path(&path), std::path::absolute(&path).unwrap_or(path)];
            named.into_iter().flat_map(both).filter(is_watchable).collect::<Vec<_>>()
        };
        let subjects = self.subjects.entry(chunk).or_default();
        subjects.paths = places(footprint.paths).into_iter().chain(footprint.target).collect();
        subjects.folders = places(footprint.folders).into_iter().collect();
        subjects.units = footprint.units.into_iter().collect();
    }

    /// Watches all that these chunks look at, and returns those that have gained a watch.
    pub(super) fn renew(
        &mut self,
        chunks: impl Iterator<Item = usize>,
        reporter: &Reporter,
    ) -> BTreeSet<usize> {
        let (mut added, mut gained, mut has_units) = (HashMap::default(), BTreeSet::new(), false);
        for (chunk, subjects) in chunks.filter_map(|it| Some((it, self.subjects.get(&it)?))) {
            has_units |= !subjects.units.is_empty();
            let whole =
                subjects.folders.iter().map(|folder| (folder.as_path(), OsString::new(), true));
            // Each folder on the way is watched for the next, which may be moved away or not be there yet.
            let steps = subjects
                .paths
                .iter()
                .chain(&subjects.folders)
                .flat_map(|path| path.ancestors().enumerate());
            let named = steps.filter_map(|(depth, it)| {
                Some((it.parent()?, it.file_name()?.to_owned(), depth == 0))
            });
            for (folder, name, for_writes) in whole.chain(named) {
                let watch = *added.entry((folder, for_writes)).or_insert_with(|| {
                    self.watcher.add(folder, for_writes).unwrap_or_else(|error| {
                        if !std::mem::replace(&mut self.has_warned, true) {
                            reporter.warn(&error.context("some drift is found only at intervals"));
                        }
                        None
                    })
                });
                if watch.is_some_and(|it| {
                    self.watches.entry(it).or_default().entry(name).or_default().insert(chunk)
                }) {
                    gained.insert(chunk);
                }
            }
        }
        if has_units {
            self.watcher.listen_to_units(&self.history.files);
        }
        gained
    }

    /// Waits for news, for at most this long, and makes the chunks due that it concerns.
    pub(super) fn wait(&mut self, limit: Duration, due: &mut BTreeMap<usize, Instant>) {
        let (all, now) = (self.watcher.wait(limit), Instant::now());
        let mut mark = |chunk: &usize, delay| {
            _ = due
                .entry(*chunk)
                .and_modify(|it| *it = (now + delay).min(*it))
                .or_insert(now + delay)
        };
        for news in all {
            match news {
                News::Entry { folder, name, is_unfinished } => {
                    let Some(entries) = self
                        .watches
                        .get(&folder)
                        .filter(|_| !salar_host::Host::is_temporary(name.as_ref()))
                    else {
                        continue;
                    };
                    let chunks = [name, OsString::new()]
                        .into_iter()
                        .filter_map(|name| entries.get(&name))
                        .flatten();
                    chunks.for_each(|it| {
                        mark(it, if is_unfinished { WRITING } else { Duration::ZERO })
                    });
                }
                News::Gone(folder) => self
                    .watches
                    .remove(&folder)
                    .unwrap_or_default()
                    .values()
                    .flatten()
                    .for_each(|it| mark(it, WRITING)),
                News::Unit(unit) => {
                    let concerns = |it: &Subjects| {
                        it.units.contains(&unit) || (unit.is_empty() && !it.units.is_empty())
                    };
                    self.subjects
                        .iter()
                        .filter(|(_, it)| concerns(it))
                        .for_each(|(it, _)| mark(it, SETTLING));
                }
                News::Lost => self.subjects.keys().for_each(|it| mark(it, WRITING)),
            }
        }
    }
}
