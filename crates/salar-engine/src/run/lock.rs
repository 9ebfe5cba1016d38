//! One run at a time for a cache folder and an id.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use salar_data::{Result, Severity, error};
use salar_host::Lock;

use crate::{Event, Session};

/// What to do when another run holds the lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Waiting {
    Refuse,
    Queue,
}

#[derive(Default)]
struct Held(Mutex<Weak<Lock>>);

impl Session {
    /// Keeps other runs out until the result is dropped. A run that this one starts, in this
    /// process or through a command, shares its lock.
    pub fn lock(&self, waiting: Waiting) -> Result<Option<Arc<Lock>>> {
        let held = self.shared::<Held>();
        let mut held = held.0.lock();
        if let Some(lock) = held.upgrade() {
            return Ok(Some(lock));
        }
        let id = self.id().replace('%', "%25").replace('/', "%2F");
        let folder = self
            .setting("state_lock_dir")
            .map_or_else(|| self.cache_dir(), |folder| folder.as_str().into());
        let path = folder.join(format!("state-{id}.lock"));
        let lock = match Lock::try_acquire(&path)? {
            Some(lock) => lock,
            None => {
                let holder = Lock::holder(&path);
                if holder.is_some_and(|pid| self.host().descends_from(pid)) {
                    return Ok(None);
                }
                let process = holder.map(|pid| format!(", as process {pid}")).unwrap_or_default();
                let busy = error!("another state run for `{}` is under way{process}", self.id());
                if waiting == Waiting::Refuse {
                    return Err(busy
                        .hint("pass `queue=True`, or `--queue` to `salar apply`, to wait for it"));
                }
                self.notify(Event::Problem(Severity::Warning, &busy.hint("waiting for it to end")));
                Lock::acquire(&path)?
            }
        };
        let lock = Arc::new(lock);
        *held = Arc::downgrade(&lock);
        Ok(Some(lock))
    }
}
