//! The folder of a machine's history: a log for each run, named by its number, and a few small files.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use salar_data::{Context, Result, error};
use salar_host::{Attributes, OwnFiles, failure};

use crate::Scope;
use crate::run::Places;

const DAY: Duration = Duration::from_secs(24 * 3600);
const MOST_RUNS: usize = 10_000;
/// This link holds a number that has been used, so that the next one is found without a listing.
const LAST: &str = "last";
/// The time of this file is when old runs were last removed.
const TIDIED: &str = "tidied";
const KEY: &str = "plan.key";
const KEY_LENGTH: usize = 32;

/// The numbers of the runs that a job has recorded.
#[derive(Default)]
struct Recorded(Mutex<Vec<u64>>);

/// The history of the machine that a scope is about.
#[derive(Clone)]
pub struct History {
    pub(crate) scope: Scope,
    pub(crate) files: OwnFiles,
}

impl History {
    /// Finds the history. Nothing need be in it.
    pub fn of(scope: &Scope) -> Result<Self> {
        let folder = Places::of(scope).history;
        let folder = folder.ok_or_else(|| {
            error!("only a machine keeps a history, and `{}` is none", scope.id())
        })?;
        Ok(Self { scope: scope.clone(), files: OwnFiles::new(scope.host(), folder) })
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.files.root().join(name)
    }

    pub(super) fn log_of(&self, number: u64) -> PathBuf {
        self.path(format!("{number}.run"))
    }

    /// Makes the folder, which only its owner can enter.
    pub(crate) fn prepare(&self) -> Result<()> {
        self.files.make_folder(self.files.root(), Attributes::mode(0o700))
    }

    /// Returns the numbers of the runs, the oldest first.
    pub(crate) fn numbers(&self) -> Result<Vec<u64>> {
        if self.files.stat(self.files.root())?.is_none() {
            return Ok(Vec::new());
        }
        let entries = self.files.read_dir(self.files.root())?;
        let mut numbers: Vec<u64> =
            entries.iter().filter_map(|it| it.name().strip_suffix(".run")?.parse().ok()).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }

    /// Creates the log of a new run, and returns it with its number.
    pub(super) fn create(&self) -> Result<(u64, File)> {
        self.prepare()?;
        let last = self.files.read_link(self.path(LAST))?.and_then(|it| it.to_str()?.parse().ok());
        let mut number: u64 =
            last.map_or_else(|| self.numbers().map(|all| all.last().copied().unwrap_or(0)), Ok)?;
        loop {
            number += 1;
            let path = self.log_of(number);
            match File::options().append(true).create_new(true).mode(0o600).open(&path) {
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
                created => {
                    return created
                        .map(|file| (number, file))
                        .map_err(|it| failure("create", &path, it));
                }
            }
        }
    }

    /// Notes that a run has ended, and keeps its log.
    pub(super) fn keep(&self, number: u64) {
        self.scope.cache::<Recorded>().0.lock().push(number);
        // Without the link, the next run only looks a little further.
        let _ = self.files.symlink(number.to_string(), self.path(LAST));
    }

    /// Removes what this job has recorded, for a machine on which salar is to leave no trace.
    pub fn forget_job(&self) -> Result<()> {
        for number in self.scope.cache::<Recorded>().0.lock().drain(..) {
            self.files.remove(self.log_of(number))?;
        }
        if self.numbers()?.is_empty() {
            self.files.remove(self.files.root())?;
        }
        Ok(())
    }

    /// Removes the runs that are too old or too many, unless that was done within `interval`.
    pub(super) fn tidy(&self, interval: Duration) -> Result<()> {
        let age = |found: &std::fs::Metadata| {
            found.modified().ok().and_then(|it| it.elapsed().ok()).unwrap_or_default()
        };
        match self.files.stat(self.path(TIDIED))? {
            Some(found) if age(&found) < interval => return Ok(()),
            Some(_) => self.files.touch(self.path(TIDIED))?,
            None if !self.files.is_dir(self.files.root()) => return Ok(()),
            None => self.files.write_transient(self.path(TIDIED), b"")?,
        }
        let settings = &self.scope.settings().run;
        let mut size = 0;
        for (newer, number) in self.numbers()?.into_iter().rev().enumerate() {
            let Some(found) = self.files.stat(self.log_of(number))? else { continue };
            size += found.len().max(found.blocks() * 512);
            let is_surplus = newer > 0 && (newer >= MOST_RUNS || size > self.largest());
            if is_surplus || age(&found) > DAY * settings.state_history_days.max(1) {
                self.files.remove(self.log_of(number))?;
            }
        }
        Ok(())
    }

    /// Does [`History::tidy`] once a day, so that old secrets go on a machine where nothing changes too.
    pub(super) fn tidy_daily(&self) -> Result<()> {
        self.tidy(DAY)
    }

    /// Returns how many bytes the logs may take.
    pub(super) fn largest(&self) -> u64 {
        u64::from(self.scope.settings().run.state_history_size) << 20
    }

    /// Returns the machine's own key, without which the digests in a saved plan tell nothing.
    pub(crate) fn key(&self) -> Result<Vec<u8>> {
        if let Some(key) = self.files.read(self.path(KEY))?.filter(|key| key.len() == KEY_LENGTH) {
            return Ok(key);
        }
        let mut key = vec![0; KEY_LENGTH];
        self.files.open("/dev/urandom")?.read_exact(&mut key).context(|| "cannot make a key")?;
        self.prepare()?;
        self.files.write_with_mode(self.path(KEY), &key, 0o600).map(|()| key)
    }
}

/// Returns the seconds from 1970.
pub(crate) fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}
