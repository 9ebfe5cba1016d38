//! The REST API: requests, their envelopes, and updates that lose nobody's changes.

mod exec;
mod files;
mod http;
mod images;
mod instance;
mod operation;
mod remotes;
mod socket;
mod tls;

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

pub use exec::{Exec, Handle, Output, OutputStream, Process, Stdin};
pub use files::{FileInfo, FileKind};
use http::{Body, Pool, Response};
pub use instance::{Creation, Description, Instance, Status, Stop};
use parking_lot::Mutex;
pub use remotes::Flavour;
use remotes::Remote;
use salar_data::{Error, Map, Prerequisite, Result, Value, bail, error, json, limits};
use salar_engine::FromValue;
use salar_host::Host;
use salar_host::percent_encoded as encode;
use socket::Endpoint;

/// How long a server may stay silent, unless `incus:timeout` or `lxd:timeout` says otherwise.
const PATIENCE: Duration = Duration::from_secs(300);
/// How long one that has been silent for that long then gets to show that it is back.
const PROBE: Duration = Duration::from_secs(2);
/// How long an operation may take that can download or copy an image.
const LONGEST_OPERATION: Duration = Duration::from_secs(3600);
/// How long to try again while someone else is changing the same thing.
const CONTENTION: Duration = Duration::from_secs(60);

/// One project on one server.
pub struct Client {
    pub flavour: Flavour,
    pub project: String,
    host: Host,
    remote: Remote,
    pool: Arc<Pool>,
    was_silent: AtomicBool,
    /// What a state could not create, and for want of what.
    obstacles: Mutex<HashMap<Prerequisite, Prerequisite>>,
}

/// A server's answer, which may be a refusal.
pub(crate) struct Reply {
    status: u16,
    etag: Option<String>,
    envelope: Value,
}

impl Reply {
    fn metadata(&self) -> Value {
        self.envelope.get("metadata").unwrap_or(Value::None)
    }

    fn is_refusal(&self) -> bool {
        self.status >= 400 || text(&self.envelope, "type") == "error"
    }
}

/// A member of a map as text. What is absent or null is empty.
pub(crate) fn text(map: &Value, key: &str) -> String {
    map.get(key).filter(|it| !it.is_none()).map(|it| it.to_str().to_string()).unwrap_or_default()
}

/// A member that is a map, shared with its owner. What is absent or null becomes an empty one.
pub(crate) fn section(owner: &Value, key: &str) -> Map {
    owner.get(key).and_then(|it| it.as_map().cloned()).unwrap_or_else(|| {
        let empty = Map::new();
        owner.as_map().map(|owner| owner.insert(key, empty.clone()));
        empty
    })
}

/// A member that is a list. What is absent or null is empty.
pub(crate) fn items(owner: &Value, key: &str) -> Vec<Value> {
    owner.get(key).and_then(|it| Some(it.as_list()?.to_vec())).unwrap_or_default()
}

/// The path of one thing in a collection.
pub(crate) fn member(collection: &str, name: &str) -> Result<String> {
    if matches!(name, "" | "." | "..") || name.contains('/') {
        bail!("`{name}` is not a valid name");
    }
    Ok(format!("{collection}/{}", encode(name)))
}

impl Client {
    /// A state or function asks [`crate::Place`] instead, and so shares the run's connections.
    pub fn new(
        host: &Host,
        opts: &Map,
        flavour: Flavour,
        remote: Option<&str>,
        project: Option<&str>,
    ) -> Result<Self> {
        let name = flavour.name();
        let setting = opts.get(name).and_then(|settings| settings.get("timeout"));
        let patience = setting.map_or(Ok(PATIENCE), Duration::from_value);
        let patience = patience.map_err(|error| error.context(format_args!("`{name}:timeout`")))?;
        let remote = Remote::find(host, flavour, remote)?;
        Self::of(host, flavour, remote, project, patience.max(Duration::from_secs(1)))
    }

    fn of(
        host: &Host,
        flavour: Flavour,
        remote: Remote,
        project: Option<&str>,
        patience: Duration,
    ) -> Result<Self> {
        if !remote.has_api() {
            bail!("the remote `{}` only serves images", remote.name);
        }
        let pool = Arc::new(Pool::new(Endpoint::of(host, flavour, &remote)?, patience));
        let project = project.unwrap_or(&remote.project).to_owned();
        let (was_silent, obstacles) = Default::default();
        Ok(Self { flavour, project, host: host.clone(), remote, pool, was_silent, obstacles })
    }

    pub fn remote(&self) -> &str {
        &self.remote.name
    }

    /// Names something on this server, for a dry run to remember.
    pub fn prerequisite(&self, kind: &'static str, name: &str) -> Prerequisite {
        Prerequisite::other(kind, format!("{name} ({} {})", self.flavour.name(), self.remote()))
    }

    /// Its kind and its address, for messages.
    pub(crate) fn server(&self) -> String {
        format!("{} at {}", self.flavour.title(), self.pool.endpoint)
    }

    fn unreachable(&self, cause: io::Error) -> Error {
        let cause = match cause.kind() {
            io::ErrorKind::WouldBlock => {
                self.was_silent.store(true, Ordering::Relaxed);
                format!("it was silent for {:?}", self.pool.patience)
            }
            _ => cause.to_string(),
        };
        let cause = cause.split(" (os error").next().unwrap_or_default();
        let cause = cause.trim_start_matches("unexpected error: ");
        error!("cannot talk to {}: {cause}", self.server())
    }

    /// Keeps each state that follows from sitting out the whole silence again.
    fn require_life(&self) -> Result<()> {
        if self.was_silent.load(Ordering::Relaxed) {
            self.pool.probe(self.pool.patience.min(PROBE)).map_err(|it| self.unreachable(it))?;
            self.was_silent.store(false, Ordering::Relaxed);
        }
        Ok(())
    }

    fn send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: Body,
    ) -> Result<Response> {
        self.require_life()?;
        // A query may hold the secret of a websocket.
        log::debug!("{method} {}", path.split('?').next().unwrap_or_default());
        let joint = if path.contains('?') { '&' } else { '?' };
        let target = match path.starts_with("/projects") {
            true => format!("/1.0{path}"),
            false => format!("/1.0{path}{joint}project={}", encode(&self.project)),
        };
        self.pool.send(method, &target, headers, body).map_err(|cause| self.unreachable(cause))
    }

    fn reply(&self, mut response: Response) -> Result<Reply> {
        let mut body = String::new();
        let read = response.by_ref().take(limits::TEXT as u64).read_to_string(&mut body);
        read.map_err(|cause| self.unreachable(cause))?;
        let (status, etag) = (response.status, response.header("etag").map(str::to_owned));
        match json::load_str(&body).ok().filter(|envelope| envelope.get("type").is_some()) {
            Some(envelope) => Ok(Reply { status, etag, envelope }),
            None => Err(self.unreachable(io::Error::other(format!(
                "its answer, with status {status}, is not from the API"
            )))),
        }
    }

    fn ask(
        &self,
        method: &str,
        path: &str,
        etag: Option<&str>,
        body: Option<&Value>,
    ) -> Result<Reply> {
        let body = body.map(|body| json::dump(body, &json::Style::default())).transpose()?;
        let mut headers = vec![("Content-Type", "application/json")];
        headers.extend(etag.map(|etag| ("If-Match", etag)));
        let body = Body::Bytes(body.as_deref().unwrap_or_default().as_bytes());
        self.reply(self.send(method, path, &headers, body)?)
    }

    fn accepted(&self, reply: Reply) -> Result<Reply> {
        if !reply.is_refusal() {
            return Ok(reply);
        }
        let error = error!("{} answered: {}", self.flavour.title(), text(&reply.envelope, "error"));
        Err(match (reply.status, &self.pool.endpoint) {
            (403, Endpoint::Tls { .. }) => error.hint("does it trust this client's certificate?"),
            _ => error,
        })
    }

    /// The servers answer for a project that does not exist as for an empty one.
    pub(crate) fn require_project(&self) -> Result<()> {
        let project = &self.project;
        if project == "default" || self.find(&member("/projects", project)?)?.is_some() {
            return Ok(());
        }
        Err(self.absence("project", project))
    }

    pub(crate) fn absence(&self, kind: &'static str, name: &str) -> Error {
        error!("the {kind} `{name}` does not exist")
            .missing(self.awaited(self.prerequisite(kind, name)))
    }

    /// Notes that `thing` waits for whatever `error` misses, so that a dry run that forgives the
    /// one forgives the other.
    pub(crate) fn hinder(&self, thing: Prerequisite, error: &Error) {
        error.prerequisite().map(|obstacle| self.obstacles.lock().insert(thing, obstacle.clone()));
    }

    fn awaited(&self, thing: Prerequisite) -> Prerequisite {
        self.obstacles.lock().get(&thing).cloned().unwrap_or(thing)
    }

    /// What is at a path below `/1.0`, or `None` when the server says that nothing is.
    pub(crate) fn find(&self, path: &str) -> Result<Option<Value>> {
        let reply = self.ask("GET", path, None, None)?;
        if reply.is_refusal() && !path.starts_with("/projects") && reply.status != 403 {
            self.require_project()?;
        }
        if reply.status == 404 { Ok(None) } else { Ok(Some(self.accepted(reply)?.metadata())) }
    }

    pub(crate) fn get(&self, path: &str) -> Result<Value> {
        Ok(self.accepted(self.ask("GET", path, None, None)?)?.metadata())
    }

    /// Makes a change and waits for its end. Returns what the operation has to say.
    pub(crate) fn change(&self, method: &str, path: &str, body: Option<Map>) -> Result<Value> {
        self.change_within(LONGEST_OPERATION, method, path, body)
    }

    fn change_within(
        &self,
        limit: Duration,
        method: &str,
        path: &str,
        body: Option<Map>,
    ) -> Result<Value> {
        let body = body.map(Value::from);
        persist(|| self.conclude(self.ask(method, path, None, body.as_ref())?, limit).map(Some))
    }

    /// Reads, edits and writes back in one request, starting over if someone else got in between.
    pub(crate) fn update(&self, path: &str, edit: impl Fn(&Value) -> Result<()>) -> Result<()> {
        persist(|| {
            let read = self.accepted(self.ask("GET", path, None, None)?)?;
            let record = read.metadata();
            edit(&record)?;
            match self.ask("PUT", path, read.etag.as_deref(), Some(&record))? {
                Reply { status: 412, .. } => Ok(None),
                reply => self.conclude(reply, LONGEST_OPERATION).map(|_| Some(())),
            }
        })
    }

    /// The names of the project's instances, sorted.
    pub fn instances(&self) -> Result<Vec<String>> {
        self.require_project()?;
        let paths = self.get("/instances")?.one_or_many();
        let name =
            |path: &Value| Some(path.as_str()?.split('?').next()?.rsplit('/').next()?.into());
        let mut names: Vec<String> = paths.iter().filter_map(name).collect();
        names.sort_unstable();
        Ok(names)
    }
}

/// How the servers word the failures that pass: an instance has another operation under way, or
/// some interface vanished while Incus was listing them all. Their status codes do not tell.
const PASSING: [&str; 2] = ["is busy running", "bridge children interfaces"];

/// Tries again while `attempt` gives `None` or a failure that passes.
fn persist<T>(mut attempt: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let deadline = Instant::now() + CONTENTION;
    let mut pause = 10;
    loop {
        let error = match attempt() {
            Ok(Some(done)) => return Ok(done),
            Ok(None) => error!("someone else kept changing it for {CONTENTION:?}"),
            Err(error) if PASSING.iter().any(|words| error.message().contains(words)) => error,
            Err(error) => return Err(error),
        };
        if Instant::now() > deadline {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(fastrand::u64(pause / 2..pause)));
        pause = (pause * 2).min(1000);
    }
}
