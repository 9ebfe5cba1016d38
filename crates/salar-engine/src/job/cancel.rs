//! Stopping a job early.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use salar_data::{Error, ErrorKind, Result, error};

/// The switch that stops a job. A run looks at it between states and while it waits. Clones share
/// it.
#[derive(Clone, Default)]
pub struct Cancel(Arc<(Mutex<bool>, Condvar)>);

impl Cancel {
    /// Asks the job to stop.
    pub fn cancel(&self) {
        let (is_cancelled, changed) = &*self.0;
        *is_cancelled.lock() = true;
        changed.notify_all();
    }

    /// Tells whether the job has been asked to stop.
    pub fn is_cancelled(&self) -> bool {
        *self.0.0.lock()
    }

    /// Waits for this long, and fails as soon as the job is asked to stop.
    pub fn sleep(&self, time: Duration) -> Result<()> {
        let (is_cancelled, changed) = &*self.0;
        let mut is_cancelled = is_cancelled.lock();
        changed.wait_while_for(&mut is_cancelled, |is_cancelled| !*is_cancelled, time);
        if *is_cancelled { Err(Self::error()) } else { Ok(()) }
    }

    pub(crate) fn error() -> Error {
        error!("the job was cancelled").with_kind(ErrorKind::Cancelled)
    }
}
