//! Ctrl-C, which Terraform passes on as a request to stop, and waits that it cuts short.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use salar_data::{Context, ErrorKind, Result, bail, error, limits};

const TICK: Duration = Duration::from_millis(25);

/// A flag that Terraform raises to stop the plugin's waits.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Fails if the flag has been raised.
    pub fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) {
            return Err(error!("interrupted").with_kind(ErrorKind::Cancelled));
        }
        Ok(())
    }

    /// Sleeps until `end`, or fails as soon as the flag is raised.
    pub fn sleep_until(&self, end: Instant) -> Result<()> {
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            self.check()?;
            std::thread::sleep(left.min(TICK));
        }
        self.check()
    }

    /// Does blocking work on a thread, which is left behind if the wait is interrupted.
    pub fn during<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.during_within(None, work)
    }

    /// Does blocking work on a thread, which is left behind if the wait is interrupted or its time
    /// runs out.
    pub fn during_within<T: Send + 'static>(
        &self,
        deadline: Option<Instant>,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.check()?;
        let (sender, receiver) = mpsc::channel();
        let thread = std::thread::Builder::new().stack_size(limits::STACK);
        thread.spawn(move || drop(sender.send(work()))).context(|| "cannot start a thread")?;
        loop {
            match receiver.recv_timeout(TICK) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Disconnected) => bail!("the work ended without a result"),
                Err(RecvTimeoutError::Timeout) => self.check()?,
            }
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                bail!("the time ran out");
            }
        }
    }
}
