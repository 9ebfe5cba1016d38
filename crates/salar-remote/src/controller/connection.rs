//! The pipe to an agent, on which nothing waits for ever.

use std::io::{BufRead, BufReader, Read, Write};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use salar_data::{Context, Error, ErrorKind, Result, bail, error};
use salar_host::Cancel;
use salar_host::interrupt::TICK;

use crate::Process;
use crate::message::{GREETING, Message};
use crate::ssh::shell::{FOUND, WANTED};

/// How much a login script may print before the agent's greeting.
const LONGEST_BANNER: u64 = 64 << 10;
/// How much of the agent's standard error is kept for a message.
const LAST_WORDS: usize = 2000;

/// The controller's end of the connection to an agent.
pub(super) struct Connection {
    stdin: Arc<Mutex<Box<dyn Write + Send>>>,
    stdout: BufReader<Box<dyn Read + Send>>,
    abort: Arc<dyn Fn() + Send + Sync>,
    shared: Arc<Shared>,
    pub timeout: Duration,
}

/// The first thing that a target says.
pub(super) enum Opening {
    Hello(Message),
    /// The binary is not there. This is the system and its architecture.
    Wanted(String),
    /// The binary is on the target, and does not start.
    Damaged,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// When the read or write that is under way must have ended.
    deadline: Option<Instant>,
    expired: bool,
    /// The switch of the job, until the agent has been told that it was set.
    cancel: Option<Cancel>,
    closed: bool,
    stderr: Vec<u8>,
    stderr_ended: bool,
}

impl Connection {
    /// Opens the connection. An agent that is silent for `timeout` counts as dead. A live one
    /// speaks every few seconds.
    pub(super) fn new(
        Process { stdin, stdout, mut stderr, abort }: Process,
        timeout: Duration,
    ) -> Result<Self> {
        let stdin = Arc::new(Mutex::new(stdin));
        let connection = Self {
            stdin: stdin.clone(),
            stdout: BufReader::new(stdout),
            abort: abort.clone(),
            shared: Arc::default(),
            timeout,
        };
        let (shared, watched) = (connection.shared.clone(), connection.shared.clone());
        let drain = move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = stderr.read(&mut buffer) {
                let kept = &mut shared.state.lock().stderr;
                kept.extend(&buffer[..count]);
                kept.drain(..kept.len().saturating_sub(LAST_WORDS));
            }
            shared.state.lock().stderr_ended = true;
            shared.changed.notify_all();
        };
        let watch = move || {
            let mut state = watched.state.lock();
            while !state.closed && !state.expired {
                watched.changed.wait_for(&mut state, TICK);
                if state.cancel.take_if(|cancel| cancel.is_cancelled()).is_some() {
                    let stdin = stdin.clone();
                    // The write may block, and this thread must still see the deadline. If it fails, the
                    // connection has ended, which stops the agent too.
                    let _ = thread::Builder::new()
                        .spawn(move || Message::bare("cancel").send(&mut *stdin.lock()));
                }
                state.expired = state.deadline.is_some_and(|deadline| deadline < Instant::now());
            }
            if state.expired {
                drop(state);
                abort();
            }
        };
        thread::Builder::new()
            .spawn(drain)
            .and(thread::Builder::new().spawn(watch))
            .context(|| "cannot start a thread")?;
        Ok(connection)
    }

    /// Has the agent told when a job is cancelled.
    pub(super) fn follow(&self, cancel: &Cancel) {
        self.shared.state.lock().cancel = Some(cancel.clone());
    }

    fn timed<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.shared.state.lock().deadline = Some(Instant::now() + self.timeout);
        let result = work(self);
        let mut state = self.shared.state.lock();
        state.deadline = None;
        if state.expired {
            bail!("it has been silent for {} s", self.timeout.as_secs_f64());
        }
        result
    }

    pub(super) fn send(&mut self, message: &Message) -> Result<()> {
        self.timed(|connection| message.send(&mut *connection.stdin.lock()))
    }

    /// Bytes for the shell that starts the agent.
    pub(super) fn feed(&mut self, bytes: &[u8]) -> Result<()> {
        self.timed(|connection| {
            connection.stdin.lock().write_all(bytes).context(|| "the connection broke")
        })
    }

    pub(super) fn receive(&mut self) -> Result<Message> {
        self.timed(|connection| Message::receive(&mut connection.stdout))
    }

    /// Passes over what comes before the greeting, and gives the message after it.
    pub(super) fn opening(&mut self) -> Result<Opening> {
        self.timed(|connection| {
            let (mut banner, mut line) =
                (connection.stdout.by_ref().take(LONGEST_BANNER), Vec::new());
            while !line.ends_with(GREETING) {
                let start = line.len();
                if banner.read_until(b'\n', &mut line).context(|| "the connection broke")? == 0 {
                    if line.ends_with(FOUND) {
                        return Ok(Opening::Damaged);
                    }
                    return Err(if line.is_empty() {
                        error!("it did not start")
                    } else {
                        error!("what it printed is not salar's protocol")
                    });
                }
                let last = &line[start..];
                if let Some(at) = last.windows(WANTED.len()).position(|words| words == WANTED) {
                    let system = String::from_utf8_lossy(&last[at + WANTED.len()..]);
                    return Ok(Opening::Wanted(system.trim().into()));
                }
            }
            Message::receive(&mut connection.stdout).map(Opening::Hello)
        })
    }

    /// Adds what the agent said on standard error to a fault that ended the connection.
    pub(super) fn explain(&self, error: Error) -> Error {
        let mut state = self.shared.state.lock();
        self.shared.changed.wait_while_for(
            &mut state,
            |state| !state.stderr_ended,
            Duration::from_millis(300),
        );
        let said = String::from_utf8_lossy(&state.stderr).trim().replace('\r', "");
        if said.is_empty() {
            return error.or_kind(ErrorKind::Unreachable);
        }
        let error = error!("{}; it said: {said}", error.message());
        if said.contains("Host key verification failed") {
            let error = error.with_kind(ErrorKind::Denied);
            return error.hint("check the host's key, and add it to the known hosts");
        }
        error.with_kind(ErrorKind::Unreachable)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.shared.state.lock().closed = true;
        self.shared.changed.notify_all();
        (self.abort)();
    }
}
