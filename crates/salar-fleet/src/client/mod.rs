//! The way to a master that runs on this machine: jobs, events and rotation.

mod follow;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use follow::{Batch, NoReturn, Options, Report, Returned};
use salar_data::secrets::KNOWN;
use salar_data::{Context, Map, Result, Value, bail, error, map};
use salar_host::Host;

use crate::control::{self, Connection};
use crate::fields::Fields;
use crate::job::{Target, Work};

/// How long the master may be silent or away, unless `master_timeout` says otherwise.
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Order {
    pub target: Target,
    pub work: Work,
    pub user: String,
    /// Handed back with each return.
    pub metadata: Option<Value>,
}

impl Order {
    /// In the name of whoever runs this process.
    pub fn new(target: Target, work: Work) -> Self {
        Self { target, work, user: operator(), metadata: None }
    }

    fn to_map(&self, command: &str) -> Map {
        let Self { target, work, user, metadata } = self;
        let load = target.to_map();
        load.update(&map! { "cmd" => command, "fun" => &work.function, "arg" => &work.arguments, "user" => user });
        metadata.as_ref().map(|metadata| load.insert("metadata", metadata));
        load.insert("secrets", KNOWN.within(&work.arguments));
        load
    }
}

/// The user's name as Salt records it.
pub fn operator() -> String {
    let host = Host::new();
    let own =
        || host.user_by_id(host.uid()).map_or(host.uid().to_string(), |user| user.name.clone());
    host.env("SUDO_USER").map_or_else(own, |name| format!("sudo_{name}"))
}

pub struct Published {
    /// `None` when nothing matched, and so nothing was sent.
    pub jid: Option<String>,
    /// Whose returns to await.
    pub minions: Vec<String>,
    /// The ids of a list that the master does not know.
    pub missing: Vec<String>,
    /// The minion that answers for each resource.
    managers: Map,
}

pub struct Event {
    pub tag: String,
    pub data: Value,
}

pub struct Client {
    path: PathBuf,
    timeout: Duration,
    connection: Connection,
    /// Those that came while a reply was awaited.
    events: VecDeque<Event>,
}

impl Client {
    /// `None` when the master does not run.
    pub fn try_connect(opts: &Map) -> Result<Option<Self>> {
        let timeout = opts.field_or("master_timeout", TIMEOUT)?.max(Duration::from_secs(1));
        Self::open(control::path(opts, "master")?, timeout)
    }

    fn open(path: PathBuf, timeout: Duration) -> Result<Option<Self>> {
        let Some(connection) = Connection::open(&path)? else { return Ok(None) };
        connection.limit_stalls(timeout)?;
        Ok(Some(Self { path, timeout, connection, events: VecDeque::new() }))
    }

    fn lost(&self) -> String {
        format!("lost the master at {}", self.path.display())
    }

    pub fn connect(opts: &Map) -> Result<Self> {
        Self::try_connect(opts)?.ok_or_else(|| {
            error!("no salar master runs on {}", opts.raw("sock_dir"))
                .hint("start `salar master`, or name its configuration with -c")
        })
    }

    fn ask(&mut self, request: Map) -> Result<Value> {
        self.connection.send(&request.into()).context(|| self.lost())?;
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

    /// A reply. An event is kept for later.
    fn receive(&mut self) -> Result<Option<Result<Value>>> {
        let message = self.connection.receive().context(|| self.lost())?;
        let outcome = control::outcome(&message);
        if outcome.is_none() {
            self.events.push_back(Event { tag: message.field("tag")?, data: message.raw("data") });
        }
        Ok(outcome)
    }

    /// From now on, events whose tags match come here.
    pub fn watch(&mut self, pattern: &str) -> Result<()> {
        self.ask(map! { "cmd" => "watch", "pattern" => pattern }).map(drop)
    }

    /// Fails unless the master is at work. No tag is empty, so this order changes nothing.
    fn check_alive(&mut self) -> Result<()> {
        self.watch("")
    }

    /// `None` when none comes in this time, or a signal cuts the wait short.
    pub fn next_event(&mut self, timeout: Duration) -> Result<Option<Event>> {
        if self.events.is_empty() && self.connection.is_ready(timeout)? {
            self.receive()?;
        }
        Ok(self.events.pop_front())
    }

    pub fn fire(&mut self, tag: &str, data: Map) -> Result<()> {
        self.ask(map! { "cmd" => "fire", "tag" => tag, "data" => data }).map(drop)
    }

    /// Changes the key that jobs are published under.
    pub fn rotate(&mut self) -> Result<()> {
        self.ask(map! { "cmd" => "rotate" }).map(drop)
    }

    /// Whom the job would go to.
    pub fn preview(&mut self, order: &Order) -> Result<Published> {
        self.send(order.to_map("preview"))
    }

    /// Sends a job, and does not wait for it.
    pub fn publish(&mut self, order: &Order) -> Result<Published> {
        self.send(order.to_map("publish"))
    }

    fn send(&mut self, request: Map) -> Result<Published> {
        let reply = self.ask(request)?;
        Ok(Published {
            jid: reply.field("jid")?,
            minions: reply.field("minions")?,
            missing: reply.field("missing")?,
            managers: reply.map("managers"),
        })
    }
}
