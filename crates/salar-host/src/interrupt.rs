//! Stopping work early: for a signal, for a controller that has gone, or for a deadline.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use salar_data::{Error, ErrorKind, Result, ahead, error};

use crate::sys;

/// How often a wait looks whether it should stop.
pub const TICK: Duration = Duration::from_millis(50);
/// A signal that comes again sooner is an echo, as `timeout` sends one to a process and its group.
const ECHO: Duration = Duration::from_secs(1);

/// The signal that has asked this process to stop, or zero.
static SIGNAL: AtomicI32 = AtomicI32::new(0);
/// The milliseconds on the monotonic clock at which it came.
static ARRIVED: AtomicU64 = AtomicU64::new(0);
/// How many [`Deferral`]s are alive.
static DEFERRALS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static KEEPS_WAITING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Has SIGINT, SIGTERM and SIGHUP stop this process's work in order while a [`Deferral`] is alive.
/// At any other time, and when one is sent again, they end the process at once.
pub fn catch_signals() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        sys::handle_signal(signal, on_signal);
    }
}

/// Handles a signal. It touches only atomics, and makes only calls that a handler may make.
extern "C" fn on_signal(signal: i32) {
    let now = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
    let now = now.tv_sec as u64 * 1000 + now.tv_nsec as u64 / 1_000_000;
    let ends_now = match SIGNAL.compare_exchange(0, signal, Ordering::SeqCst, Ordering::SeqCst) {
        Ok(_) => {
            ARRIVED.store(now, Ordering::SeqCst);
            DEFERRALS.load(Ordering::SeqCst) == 0
        }
        Err(first) => {
            let arrived = ARRIVED.load(Ordering::SeqCst);
            first == signal && arrived != 0 && now.saturating_sub(arrived) > ECHO.as_millis() as u64
        }
    };
    if ends_now {
        sys::die_of(signal);
    }
}

/// Stops this process's work as a hang-up would, for an agent that its controller tells to stop.
pub fn request() {
    let _ = SIGNAL.compare_exchange(0, libc::SIGHUP, Ordering::SeqCst, Ordering::SeqCst);
}

/// Tells whether this process has been asked to stop.
pub fn is_requested() -> bool {
    SIGNAL.load(Ordering::SeqCst) != 0
}

/// Ends the process with the signal that it has put off, if any, so that a script's loop stops too.
pub fn end_if_signalled() {
    if is_requested() {
        sys::die_of(SIGNAL.load(Ordering::SeqCst));
    }
}

/// Tells whether this thread should give up a wait for a server. See [`keep_waiting`].
pub fn should_give_up() -> bool {
    is_requested() && !KEEPS_WAITING.get()
}

/// Has this thread go on waiting for servers after a signal, because others depend on it to end in
/// order.
pub fn keep_waiting() {
    KEEPS_WAITING.set(true);
}

/// Moves this process to a session of its own, where no terminal and no end of a login reaches it.
pub fn leave_session() {
    // This fails only for a process that leads a group already.
    let _ = rustix::process::setsid();
}

/// Waits for this long, and fails as soon as this process is asked to stop.
pub fn sleep(time: Duration) -> Result<()> {
    Cancel::default().sleep(time)
}

/// A deferral puts a signal off for as long as there is something to stop, remove or report.
#[derive(Debug)]
pub struct Deferral(());

impl Deferral {
    /// Starts to put signals off.
    pub fn begin() -> Self {
        DEFERRALS.fetch_add(1, Ordering::SeqCst);
        Self(())
    }
}

impl Drop for Deferral {
    fn drop(&mut self) {
        DEFERRALS.fetch_sub(1, Ordering::SeqCst);
    }
}

/// The switch that stops one job. A signal to the process sets it too. Clones share it.
#[derive(Clone, Default)]
pub struct Cancel(Arc<Switch>);

#[derive(Default)]
struct Switch {
    is_set: AtomicBool,
    deadline: Option<Instant>,
}

impl Cancel {
    /// Makes a switch that sets itself after this long.
    pub fn after(time: Duration) -> Self {
        Self(Arc::new(Switch { deadline: Instant::now().checked_add(time), ..Switch::default() }))
    }

    /// Asks the job to stop.
    pub fn cancel(&self) {
        self.0.is_set.store(true, Ordering::Relaxed);
    }

    /// Tells whether the job has been asked to stop.
    pub fn is_cancelled(&self) -> bool {
        is_requested()
            || self.0.is_set.load(Ordering::Relaxed)
            || self.0.deadline.is_some_and(|deadline| deadline <= Instant::now())
    }

    /// Fails if the job has been asked to stop.
    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Self::error()) } else { Ok(()) }
    }

    /// Waits for this long, and fails as soon as the job is asked to stop.
    pub fn sleep(&self, time: Duration) -> Result<()> {
        ahead::effect();
        let started = Instant::now();
        loop {
            self.check()?;
            match time.saturating_sub(started.elapsed()) {
                Duration::ZERO => return Ok(()),
                left => std::thread::sleep(left.min(TICK)),
            }
        }
    }

    /// Returns the error of work that was stopped.
    pub fn error() -> Error {
        error!("the job was interrupted").with_kind(ErrorKind::Cancelled)
    }
}
