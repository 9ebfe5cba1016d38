//! One run at a time for a cache folder and an id.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use salar_data::{Result, Severity, error};
use salar_host::Lock;

use crate::{Event, Scope};

/// How often a run that waits tries the lock.
const PAUSE: Duration = Duration::from_millis(50);

/// The choice of what to do when another run holds the lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Waiting {
    Refuse,
    Queue,
}

/// The lock that a job holds, for its inner runs to share.
#[derive(Default)]
struct Held(Mutex<Weak<Lock>>);

/// A run lock keeps other runs out until it is dropped.
pub struct RunLock {
    _lock: Option<Arc<Lock>>,
}

impl RunLock {
    /// Takes the lock. A run that another one starts, in its process or through a command, shares
    /// it.
    pub fn acquire(scope: &Scope, waiting: Waiting) -> Result<Self> {
        let held = scope.cache::<Held>();
        let mut held = held.0.lock();
        if let Some(lock) = held.upgrade() {
            return Ok(Self { _lock: Some(lock) });
        }
        let (id, folders) = (scope.id(), &scope.settings().process);
        let name = format!("state-{}.lock", id.replace('%', "%25").replace('/', "%2F"));
        let path = folders.state_lock_dir.as_ref().unwrap_or(&folders.cachedir).join(name);
        let mut lock = Lock::try_acquire(&path)?;
        if lock.is_none() {
            let holder = Lock::holder(&path);
            if holder.is_some_and(|pid| scope.host().descends_from(pid)) {
                return Ok(Self { _lock: None });
            }
            let process = holder.map(|pid| format!(", as process {pid}")).unwrap_or_default();
            let busy = error!("another state run for `{id}` is under way{process}");
            if waiting == Waiting::Refuse {
                return Err(
                    busy.hint("pass `queue=True`, or `--queue` to `salar apply`, to wait for it")
                );
            }
            let waits = busy.hint("waiting for it to end");
            scope.events().notify(Event::Problem(Severity::Warning, &waits));
        }
        while lock.is_none() {
            scope.cancel().sleep(PAUSE)?;
            lock = Lock::try_acquire(&path)?;
        }
        let lock = lock.map(Arc::new);
        *held = lock.as_ref().map(Arc::downgrade).unwrap_or_default();
        Ok(Self { _lock: lock })
    }
}
