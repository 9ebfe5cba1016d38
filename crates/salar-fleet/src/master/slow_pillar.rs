//! Keeps pillars that hang from holding up those of other minions.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use parking_lot::Mutex;
use salar_data::Result;

use crate::daemon::spawn;

/// How long a worker waits for a pillar before it leaves that one to its own thread.
const PATIENCE: Duration = Duration::from_secs(1);
/// How many overdue compilations one minion or resource may have, and how many all may have.
const MOST_OF_ONE: usize = 8;
const MOST: usize = 512;

/// The number of compilations that no worker waits for any more, by minion or resource.
#[derive(Clone, Default)]
pub(super) struct Overdue(Arc<Mutex<HashMap<String, usize>>>);

impl Overdue {
    /// Tells whether a minion has so many overdue compilations that it gets no further one.
    pub(super) fn is_full(&self, whose: &str) -> bool {
        self.0.lock().get(whose).is_some_and(|count| *count >= MOST_OF_ONE)
    }

    /// Runs `compile` on a thread of its own, and returns when it has ended or is overdue.
    pub(super) fn run(&self, whose: String, compile: impl FnOnce() + Send + 'static) -> Result<()> {
        let all = self.0.lock();
        let patience = match all.values().sum::<usize>() {
            total if total >= MOST => Duration::MAX,
            _ if all.contains_key(&whose) => Duration::ZERO,
            _ => PATIENCE,
        };
        drop(all);
        // The first of the two threads to get there sets this, under the lock.
        let is_decided = Arc::new(AtomicBool::new(false));
        let (running, ended) = channel::<()>();
        let (overdue, name, was_decided) = (self.clone(), whose.clone(), is_decided.clone());
        spawn("pillar", move || {
            compile();
            let mut all = overdue.0.lock();
            if was_decided.swap(true, Ordering::Relaxed) {
                all.entry(name).and_modify(|count| *count -= 1);
                all.retain(|_, count| *count > 0);
            }
            drop(running);
        })?;
        if ended.recv_timeout(patience) == Err(RecvTimeoutError::Timeout) {
            let mut all = self.0.lock();
            if !is_decided.swap(true, Ordering::Relaxed) {
                *all.entry(whose).or_default() += 1;
            }
        }
        Ok(())
    }
}
