//! The two ways to a master: its control socket, and a call inside its own process.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use salar_data::{Context, Result, Value, bail};

use super::Request;
use crate::access::Principal;
use crate::daemon::control::{self, Connection};
use crate::daemon::{Event, Subscription};
use crate::master::Master;

/// A connection that carries a client's requests to a master, and the master's events back.
pub(super) trait Transport: Send {
    /// Sends a request and waits for its reply.
    fn ask(&mut self, request: Request) -> Result<Value>;

    /// Waits for an event, and returns `None` if none comes in time.
    fn next_event(&mut self, timeout: Duration) -> Result<Option<Event>>;

    /// Tells whether an event that came before the last reply is still unread.
    fn has_events(&self) -> bool;

    /// Opens a new connection to the same master, or returns `None` if the master is away.
    fn reopen(&self) -> Result<Option<Box<dyn Transport>>>;
}

/// The transport of another process, which the master treats as its operator.
pub(super) struct Socket {
    path: PathBuf,
    timeout: Duration,
    connection: Connection,
    /// The events that came while a reply was awaited.
    events: VecDeque<Event>,
}

impl Socket {
    /// Connects to a control socket, or returns `None` if nothing listens there.
    pub(super) fn open(path: PathBuf, timeout: Duration) -> Result<Option<Box<dyn Transport>>> {
        let Some(connection) = Connection::open(&path)? else { return Ok(None) };
        connection.limit_stalls(timeout)?;
        Ok(Some(Box::new(Self { path, timeout, connection, events: VecDeque::new() })))
    }

    fn lost(&self) -> String {
        format!("lost the master at {}", self.path.display())
    }

    /// Reads one message. A reply is returned, and an event is kept for later.
    fn receive(&mut self) -> Result<Option<Result<Value>>> {
        let message = self.connection.receive().context(|| self.lost())?;
        let outcome = control::outcome(&message);
        if outcome.is_none() {
            self.events.push_back(Event::read(&message)?);
        }
        Ok(outcome)
    }
}

impl Transport for Socket {
    fn ask(&mut self, request: Request) -> Result<Value> {
        self.connection.send(&request.to_map().into()).context(|| self.lost())?;
        let end = Instant::now() + self.timeout;
        while Instant::now() < end {
            if self.connection.is_ready(end.saturating_duration_since(Instant::now()))?
                && let Some(outcome) = self.receive()?
            {
                return outcome;
            }
        }
        bail!("{}: it was silent for {:?}", self.lost(), self.timeout)
    }

    fn next_event(&mut self, timeout: Duration) -> Result<Option<Event>> {
        if self.events.is_empty() && self.connection.is_ready(timeout)? {
            self.receive()?;
        }
        Ok(self.events.pop_front())
    }

    fn has_events(&self) -> bool {
        !self.events.is_empty()
    }

    fn reopen(&self) -> Result<Option<Box<dyn Transport>>> {
        Self::open(self.path.clone(), self.timeout)
    }
}

/// The transport of the API, the reactor and the runners that run inside the master.
pub(super) struct InProcess {
    master: Arc<Master>,
    principal: Principal,
    subscription: Arc<Subscription>,
}

impl InProcess {
    /// Joins the master's bus on behalf of a principal.
    pub(super) fn open(master: Arc<Master>, principal: Principal) -> Box<dyn Transport> {
        let subscription = master.bus().subscribe(Vec::new());
        Box::new(Self { master, principal, subscription })
    }
}

impl Transport for InProcess {
    fn ask(&mut self, request: Request) -> Result<Value> {
        self.master.execute(&self.principal, request, &self.subscription)
    }

    fn next_event(&mut self, timeout: Duration) -> Result<Option<Event>> {
        self.subscription.next_event(timeout)
    }

    fn has_events(&self) -> bool {
        self.subscription.has_events()
    }

    fn reopen(&self) -> Result<Option<Box<dyn Transport>>> {
        Ok(Some(Self::open(self.master.clone(), self.principal.clone())))
    }
}
