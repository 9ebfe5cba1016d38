//! The client of a master that runs on this machine: jobs, events and key rotation.

mod follow;
mod probes;
mod request;
mod step;
mod transport;

use std::sync::Arc;
use std::time::Duration;

pub use follow::{Batch, NoReturn, Options, Report, Returned};
pub use request::Published;
pub(crate) use request::{Publication, Purpose, Relay, Request};
use salar_data::{Error, Map, Result, Str, Value, error};
pub use step::Step;

use salar_config::Config;
use transport::{InProcess, Socket, Transport};

use crate::access::Principal;
use crate::daemon::{Event, control, host};
use crate::job::{Target, Work};
use crate::master::Master;
use crate::returners::Route;

/// A job that a client wants published.
#[derive(Clone)]
pub struct Order {
    pub target: Target,
    pub work: Work,
    /// The name under which an operator's job is recorded. Other principals use their own.
    pub user: String,
    /// A value that the minions hand back with each return.
    pub metadata: Option<Value>,
    /// The decrypted values among the arguments, which the master and the minions must hide too.
    pub secrets: Vec<Str>,
    pub reveal: Reveal,
    /// The returners that each minion gives its return to.
    pub route: Route,
    pub handling: Handling,
}

/// What a job asks for beyond being sent once and answered.
#[derive(Clone, Copy, Default)]
pub struct Handling {
    /// The minions tell of each state as it starts and ends.
    pub progress: bool,
    /// The job waits this long for the minions that are offline.
    pub queue_for: Option<Duration>,
}

/// How much of the returns the client that sent a job gets to see. What is stored, and what others
/// see, is always masked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reveal {
    /// The client gets the masked copy, because it puts the returns in a report of its own.
    #[default]
    Nothing,
    /// The client gets true data, and the results of states with their secrets hidden.
    Data,
    /// The client gets everything as it is.
    Everything,
}

impl Order {
    /// Makes an order in the name of the user who runs this process.
    pub fn new(target: Target, work: Work) -> Self {
        Self {
            target,
            work,
            user: operator(),
            metadata: None,
            secrets: Vec::new(),
            reveal: Reveal::Nothing,
            handling: Handling::default(),
            route: Route::default(),
        }
    }
}

/// Returns the name of the user who runs this process, as Salt records it.
pub fn operator() -> String {
    let host = host();
    host.env("SUDO_USER").map_or_else(|| host.own_user_name(), |name| format!("sudo_{name}"))
}

/// Returns how long the master may be silent or away.
fn master_timeout(config: &Config) -> Duration {
    config.master.master_timeout.max(Duration::from_secs(1))
}

/// Returns the error for a master that does not run.
pub(crate) fn no_master(config: &Config) -> Error {
    error!("no salar master runs on {}", config.process.sock_dir.display())
        .hint("start `salar master`, or name its configuration with -c")
}

/// A connection to a running master, on behalf of one principal.
pub struct Client {
    transport: Box<dyn Transport>,
    timeout: Duration,
}

impl Client {
    /// Connects to the master's control socket, or returns `None` if the master does not run.
    pub fn try_connect(config: &Config) -> Result<Option<Self>> {
        let timeout = master_timeout(config);
        let transport = Socket::open(control::path(config, "master"), timeout)?;
        Ok(transport.map(|transport| Self { transport, timeout }))
    }

    /// Connects to the master's control socket, and fails if the master does not run.
    pub fn connect(config: &Config) -> Result<Self> {
        Self::try_connect(config)?.ok_or_else(|| no_master(config))
    }

    /// Connects as the user who runs this process. One who is not the master's own gets the rights of
    /// `publisher_acl`.
    pub fn connect_as_user(config: &Config) -> Result<Self> {
        let refusal = match Self::try_connect(config) {
            Ok(client) => return client.ok_or_else(|| no_master(config)),
            Err(refusal) => refusal,
        };
        let timeout = master_timeout(config);
        let transport = Socket::open(control::path_for_users(config), timeout)?;
        transport.map(|transport| Self { transport, timeout }).ok_or_else(|| {
            refusal.hint("run this as root, or have the master's `publisher_acl` name you")
        })
    }

    /// Connects to the master that runs in this process.
    pub fn in_process(master: &Arc<Master>, principal: Principal) -> Result<Self> {
        let timeout = master_timeout(master.config());
        Ok(Self { transport: InProcess::open(master.clone(), principal), timeout })
    }

    /// Subscribes to the events whose tags match a glob.
    pub fn watch(&mut self, pattern: &str) -> Result<()> {
        self.transport.ask(Request::Watch { pattern: pattern.into() }).map(drop)
    }

    /// Fails unless the master answers. No tag is empty, so the request changes nothing.
    fn check_alive(&mut self) -> Result<()> {
        self.watch("")
    }

    /// Waits for an event, and returns `None` if none comes in time or a signal ends the wait.
    pub fn next_event(&mut self, timeout: Duration) -> Result<Option<Event>> {
        self.transport.next_event(timeout)
    }

    /// Puts an event on the master's bus.
    pub fn fire(&mut self, tag: &str, data: Map) -> Result<()> {
        self.transport.ask(Request::Fire { tag: tag.into(), data }).map(drop)
    }

    /// Has the master's reactor do what one of the runners of `reactor` asks.
    pub(crate) fn manage_reactor(&mut self, function: &str, arguments: Map) -> Result<Value> {
        self.transport.ask(Request::Reactor { function: function.into(), arguments })
    }

    /// Has the master do what one of the runners of `rollout` asks.
    pub fn manage_rollout(&mut self, function: &str, arguments: Map) -> Result<Value> {
        self.transport.ask(Request::Rollout { function: function.into(), arguments })
    }

    /// Returns what minions have returned for a job so far, by their ids.
    pub fn returns_of(&mut self, jid: &str) -> Result<Value> {
        self.transport.ask(Request::Follow { jid: jid.into() })
    }

    /// Changes the key that jobs are published under.
    pub fn rotate(&mut self) -> Result<()> {
        self.transport.ask(Request::Rotate).map(drop)
    }

    /// Asks whom a job would go to.
    pub fn preview(&mut self, order: &Order) -> Result<Published> {
        Published::read(&self.transport.ask(Request::Preview(Publication::new(order.clone())))?)
    }

    /// Sends a job, and does not wait for its returns.
    pub fn publish(&mut self, order: &Order) -> Result<Published> {
        Published::read(&self.transport.ask(Request::Publish(Publication::new(order.clone())))?)
    }

    /// Sends a job of a higher master under the id that it has there.
    pub(crate) fn relay(
        &mut self,
        order: Order,
        purpose: Purpose,
        relay: Relay,
    ) -> Result<Published> {
        let publication = Publication { purpose, relay: Some(relay), ..Publication::new(order) };
        Published::read(&self.transport.ask(Request::Publish(publication))?)
    }

    /// Subscribes to every event, and to the true value of each return beside the masked one.
    pub(crate) fn watch_as_syndic(&mut self) -> Result<()> {
        self.transport.ask(Request::WatchAsSyndic).map(drop)
    }

    /// Sends a job, and subscribes to its returns.
    fn publish_watched(&mut self, order: &Order, purpose: Purpose) -> Result<Published> {
        let publication = Publication { purpose, watch: true, ..Publication::new(order.clone()) };
        Published::read(&self.transport.ask(Request::Publish(publication))?)
    }
}
