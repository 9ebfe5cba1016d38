//! One run at a time on a machine.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use salar_data::{Result, Severity, error};
use salar_host::Lock;

use super::places::Places;
use super::salt_jobs;
use crate::{Event, Scope};

/// How often a run that waits tries the lock.
const PAUSE: Duration = Duration::from_millis(50);

/// A process that repairs drift puts its id in the file beside the lock that has this extension.
const REPAIR: &str = "repair";

/// The choice of what to do when another run holds the lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Waiting {
    Refuse,
    Queue,
    /// The run is a repair of drift. It waits, and other runs wait for it and are not refused.
    Repair,
}

/// All that keeps other runs out.
struct Claim {
    _entries: Vec<salt_jobs::Entry>,
    _lock: Lock,
    _repair: Option<Lock>,
}

/// The claim that a job holds, for its inner runs to share.
#[derive(Default)]
struct Held(Mutex<Weak<Claim>>);

/// The result of one try at the lock.
enum Attempt {
    Won(Claim),
    /// Another run is under way. This says whose it is, and which process has it.
    Lost(&'static str, Option<u32>),
}

/// A run lock keeps other runs out until it is dropped.
pub struct RunLock {
    _claim: Arc<Claim>,
}

impl RunLock {
    /// Returns the process of a run that is under way, in salar or in Salt, unless this job is a part of it.
    pub fn holder(scope: &Scope) -> Option<u32> {
        let (host, places) = (scope.host(), Places::of(scope));
        if scope.cache::<Held>().0.lock().upgrade().is_some() {
            return None;
        }
        let holder = places.locks.iter().find_map(Lock::holder);
        holder
            .or_else(|| salt_jobs::state_run(host, &places.salt_jobs))
            .filter(|pid| !host.descends_from(*pid))
    }

    /// Returns the files of which a run on the scope's machine locks one.
    pub fn files(scope: &Scope) -> Vec<PathBuf> {
        Places::of(scope).locks
    }

    /// Takes the lock. A run that another one starts, in its process or through a command, shares
    /// it.
    pub fn acquire(scope: &Scope, waiting: Waiting) -> Result<Self> {
        let held = scope.cache::<Held>();
        let mut held = held.0.lock();
        if let Some(claim) = held.upgrade() {
            return Ok(Self { _claim: claim });
        }
        let places = Places::of(scope);
        let mut has_retried = false;
        let mut has_warned = waiting == Waiting::Repair;
        let sign = |path: &PathBuf| Lock::acquire(path.with_extension(REPAIR)).ok();
        let mut repair =
            (waiting == Waiting::Repair).then(|| places.locks.iter().find_map(sign)).flatten();
        loop {
            let (whose, holder) = match attempt(scope, &places)? {
                Attempt::Won(claim) => {
                    let claim = Arc::new(Claim { _repair: repair.take(), ..claim });
                    *held = Arc::downgrade(&claim);
                    return Ok(Self { _claim: claim });
                }
                Attempt::Lost(whose, holder) => (whose, holder),
            };

            let repairs = |path: &PathBuf| {
                holder.is_some() && Lock::holder(path.with_extension(REPAIR)) == holder
            };
            // A run that has only just taken the lock has yet to put its name there.
            if places.locks.iter().any(repairs)
                || (holder.is_none() && !std::mem::replace(&mut has_retried, true))
            {
                scope.cancel().sleep(PAUSE)?;
                continue;
            }
            let process = holder.map(|pid| format!(", as process {pid}")).unwrap_or_default();
            let busy =
                error!("another state run{whose} for `{}` is under way{process}", scope.id());
            if waiting == Waiting::Refuse {
                let hint = "pass `queue=True`, or `--queue` to `salar apply`, to wait for it";
                return Err(busy.hint(hint));
            }
            if !std::mem::replace(&mut has_warned, true) {
                let waits = busy.hint("waiting for it to end");
                scope.events().notify(Event::Problem(Severity::Warning, &waits));
            }
            scope.cancel().sleep(PAUSE)?;
        }
    }
}

fn attempt(scope: &Scope, places: &Places) -> Result<Attempt> {
    let host = scope.host();
    let (path, lock) = first_usable(&places.locks)?;
    // A run inside another holds this one, which keeps others out should it outlive the outer run.
    let inner = path.with_extension("inner");
    let Some(lock) = lock else {
        return Ok(match Lock::holder(path) {
            Some(pid) if host.descends_from(pid) => Attempt::Won(Claim {
                _entries: Vec::new(),
                _lock: Lock::share(inner)?,
                _repair: None,
            }),
            holder => Attempt::Lost("", holder),
        });
    };
    if host.exists(&inner) && Lock::try_acquire(&inner)?.is_none() {
        return Ok(Attempt::Lost("", None));
    }
    let salt_run = || salt_jobs::state_run(host, &places.salt_jobs);
    let folders: Vec<_> = places.salt_jobs.iter().filter(|folder| host.is_dir(folder)).collect();
    let mut entries = Vec::new();
    if !folders.is_empty() {
        match salt_run() {
            Some(pid) if !host.descends_from(pid) => {
                return Ok(Attempt::Lost(" of Salt's", Some(pid)));
            }
            _ => {}
        }
        for folder in folders {
            let entry = salt_jobs::Entry::add(host, folder.clone());
            entries.extend(entry.inspect_err(|it| log::info!("Salt is not kept out: {it}")).ok());
        }
        // One that started before the entry was there has not seen it.
        if let Some(pid) = salt_run().filter(|pid| !host.descends_from(*pid)) {
            return Ok(Attempt::Lost(" of Salt's", Some(pid)));
        }
    }
    Ok(Attempt::Won(Claim { _entries: entries, _lock: lock, _repair: None }))
}

/// Tries the first lock that can be created. `/run` may be read-only in a container.
fn first_usable(paths: &[PathBuf]) -> Result<(&Path, Option<Lock>)> {
    let mut outcome = Err(error!("there is no place for the lock"));
    for path in paths {
        outcome = outcome.or_else(|_| Lock::try_acquire(path).map(|lock| (path.as_path(), lock)));
    }
    outcome
}
