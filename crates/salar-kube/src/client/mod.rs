//! Requests to an API server: one client for each cluster and user, for a whole job.

mod channel;
mod discovery;
mod fault;
mod history;
mod notes;
mod objects;
mod pods;
mod target;
mod tls;
mod workers;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use channel::{Answer, Channel};
use discovery::Catalogue;
pub use discovery::{Resource, group_of, unknown_kind};
pub use fault::{Cause, Fault, Plain};
pub use objects::{Applying, Deleting, Selection};
use parking_lot::Mutex;
pub use pods::{Ended, Execution};
use salar_data::{Error, Result, Value, bail, error, json};
use salar_engine::{Event, Scope};
use salar_host::Host;
use salar_net::{Failure, FailureKind, Retry, Url, percent_encoded as encoded};
pub use target::{Id, Target};

use crate::connection::{Connect, Connection};
use crate::secret;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// A request that is safe to repeat is sent again this often when its connection breaks.
const RECONNECTS: usize = 2;

/// The clients of a job, one for each distinct connection.
#[derive(Default)]
struct Clients(Mutex<HashMap<Connection, Arc<Client>>>);

/// The channel and the discovered kinds that a job keeps for one server and user.
struct Client {
    host: Host,
    connection: Connection,
    url: Url,
    channel: Mutex<Option<Arc<Channel>>>,
    catalogue: Catalogue,
}

/// A cluster as one state or function uses it. The client behind it is shared by the whole job.
pub struct Cluster {
    client: Arc<Client>,
    /// No request is repeated after this.
    deadline: Option<Instant>,
    /// What the server warned of. It is logged by the state's own thread, where `no_log` holds.
    warnings: Mutex<BTreeSet<String>>,
    notes: Option<notes::Notes>,
}

/// A request to the API server.
struct Request {
    method: &'static str,
    /// The path and the query, encoded.
    target: String,
    accept: &'static str,
    content_type: &'static str,
    body: Option<Value>,
    /// It is about a Secret, whose values the answer may quote.
    is_secret: bool,
}

/// Writes JSON that means the same when it is read as YAML, which is how the server reads an apply.
/// In YAML a surrogate pair is an error, and some characters are forbidden or count as line breaks
/// unless they are escaped.
fn serialised(body: &Value) -> Result<String> {
    let text = json::dump(body, &json::Style { ensure_ascii: false, ..Default::default() })?;
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\u{7f}'..='\u{9f}'
            | '\u{2028}'
            | '\u{2029}'
            | '\u{feff}'
            | '\u{fffe}'
            | '\u{ffff}' => safe += &format!("\\u{:04x}", u32::from(c)),
            _ => safe.push(c),
        }
    }
    Ok(safe)
}

impl Request {
    fn get(target: String) -> Self {
        let json = "application/json";
        Self {
            method: "GET",
            target,
            accept: json,
            content_type: json,
            body: None,
            is_secret: false,
        }
    }

    fn query<'a>(mut self, name: &str, value: impl Into<Option<&'a str>>) -> Self {
        if let Some(value) = value.into() {
            let mark = if self.target.contains('?') { '&' } else { '?' };
            self.target += &format!("{mark}{name}={}", encoded(value));
        }
        self
    }

    /// Tells whether sending the request twice does no more than sending it once.
    fn can_be_repeated(&self) -> bool {
        self.method == "GET" || (self.method == "PATCH" && self.content_type != crate::patch::JSON)
    }

    /// Returns what the server said, without the values of a Secret.
    fn redact(&self, said: &str) -> String {
        if self.is_secret { secret::conceal(said, self.body.as_ref()) } else { said.into() }
    }
}

impl Connect {
    /// Works like [`Connect::cluster`], for a state, whose changes can then be undone.
    pub fn cluster_of_state(&self, cx: &salar_engine::Step) -> Result<Cluster> {
        Ok(self.cluster(cx)?.recorded_by(cx.host, self.arguments()))
    }

    /// Returns the cluster that these settings name. The server is not asked yet.
    pub fn cluster(&self, scope: &Scope) -> Result<Cluster> {
        let connection = self.resolve(scope)?;
        let clients = scope.cache::<Clients>();
        let mut clients = clients.0.lock();
        if let Some(client) = clients.get(&connection) {
            return Ok(Cluster::of(client, None));
        }
        let scheme = if connection.server.contains("://") { "" } else { "https://" };
        let url = Url::parse(&format!("{scheme}{}", connection.server))
            .map_err(|it| it.context("the Kubernetes server"))?;
        if !matches!(url.scheme.as_str(), "http" | "https") {
            bail!("the Kubernetes server must have an https:// or http:// address");
        }
        if connection.is_guessed {
            scope.events().notify(Event::Notice(&format!(
                "Kubernetes: {url}, from the context `{}` of ~/.kube/config",
                connection.context.as_deref().unwrap_or_default()
            )));
        }
        let host = scope.host().clone();
        let channel = Mutex::default();
        let catalogue = Catalogue::default();
        let client =
            Arc::new(Client { host, connection: connection.clone(), url, channel, catalogue });
        Ok(Cluster::of(clients.entry(connection).or_insert(client), None))
    }
}

/// Drops every client of the job, with its credentials and what it has discovered.
pub fn forget_clients(scope: &Scope) {
    scope.cache::<Clients>().0.lock().clear();
}

impl Client {
    /// Returns a channel with current credentials. It holds the lock, so a plugin runs once for all threads.
    fn channel(&self, refused: Option<&Arc<Channel>>) -> Result<Arc<Channel>> {
        let mut current = self.channel.lock();
        let is_good = |it: &&Arc<Channel>| {
            !it.has_expired() && !refused.is_some_and(|bad| Arc::ptr_eq(it, bad))
        };
        if let Some(channel) = current.as_ref().filter(is_good) {
            return Ok(channel.clone());
        }
        let mut fresh = Channel::open(&self.host, &self.connection, &self.url)?;
        if let Some(previous) = current.as_deref() {
            fresh = fresh.replacing(previous);
        }
        Ok(current.insert(fresh.into()).clone())
    }
}

impl Cluster {
    fn of(client: &Arc<Client>, deadline: Option<Instant>) -> Self {
        Self { client: client.clone(), deadline, warnings: Mutex::default(), notes: None }
    }

    /// Returns a handle on this cluster that repeats no request after `deadline`.
    pub fn until(&self, deadline: Instant) -> Self {
        Self::of(&self.client, Some(deadline))
    }

    pub fn host(&self) -> &Host {
        &self.client.host
    }

    pub fn connection(&self) -> &Connection {
        &self.client.connection
    }

    /// Returns the JSON at a path of the server, such as `/version`.
    pub fn document(&self, path: &str) -> Result<Value, Fault> {
        self.send(&Request::get(path.into()))
    }

    /// Returns the text at a path of the server, such as `/healthz`.
    pub fn text(&self, path: &str) -> Result<String, Fault> {
        self.plain_text(Request::get(path.into()))
    }

    fn plain_text(&self, request: Request) -> Result<String, Fault> {
        let request = Request { accept: "*/*", ..request };
        let answer = self
            .send_with_retry(&request)
            .map_err(|error| Fault { cause: Cause::Outage, error })?;
        if answer.status != 200 {
            return Err(Fault::of(&answer, &request));
        }
        Ok(String::from_utf8_lossy(&answer.body).into_owned())
    }

    pub fn address(&self) -> String {
        self.client.url.to_string()
    }

    /// Fails unless the server answers and accepts the credentials.
    pub fn ping(&self) -> Result<(), Fault> {
        self.send(&Request::get("/api".into())).map(drop)
    }

    fn send(&self, request: &Request) -> Result<Value, Fault> {
        let answer =
            self.send_with_retry(request).map_err(|error| Fault { cause: Cause::Outage, error })?;
        let warnings = answer
            .headers
            .get_all("warning")
            .iter()
            .filter_map(|it| it.to_str().ok()?.split_once('"'));
        for (_, warning) in warnings {
            self.warnings
                .lock()
                .insert(request.redact(&warning.trim_end_matches('"').replace("\\\"", "\"")));
        }
        if !(200..300).contains(&answer.status) {
            return Err(Fault::of(&answer, request));
        }
        let text = answer.text(&self.client.url)?;
        let value = json::load_str(text).ok().filter(|it| it.as_map().is_some());
        Ok(value.ok_or_else(|| {
            error!("the answer of {} is not the Kubernetes API's JSON", self.address())
        })?)
    }

    /// Repeats a request while the server is busy, after a broken connection, and once more with fresh credentials.
    fn send_with_retry(&self, request: &Request) -> Result<Answer> {
        let Connection { user, retry_timeout, .. } = &self.client.connection;
        let body = request.body.as_ref().map(serialised).transpose()?;
        let timeout = match self.deadline {
            Some(deadline) => {
                deadline.saturating_duration_since(Instant::now()).min(*retry_timeout)
            }
            None => *retry_timeout,
        };
        let mut retry = Retry::with_backoff(timeout, FIRST_PAUSE, LONGEST_PAUSE);
        let can_renew = user.plugin.is_some() || user.token_file.is_some();
        let (mut refused, mut reconnects) = (None, 0);
        loop {
            let channel = self.client.channel(refused.as_ref())?;
            let answer = match channel.send(request, body.as_deref()) {
                Err(error)
                    if is_broken(&error)
                        && request.can_be_repeated()
                        && reconnects < RECONNECTS =>
                {
                    reconnects += 1;
                    salar_host::interrupt::sleep(FIRST_PAUSE / 4)?;
                    continue;
                }
                answer => answer?,
            };
            let is_busy = matches!(answer.status, 429 | 503)
                || (answer.status >= 500 && answer.headers.contains_key("retry-after"));
            match answer.status {
                401 if can_renew && refused.is_none() => refused = Some(channel),
                _ if is_busy => {
                    if !retry.wait_at_least(answer.retry_after()) {
                        let said = Fault::of(&answer, request).error;
                        let seconds = retry.elapsed().as_secs_f64();
                        return Err(said.context(format_args!("gave up after {seconds:.0} s")));
                    }
                }
                _ => return Ok(answer),
            }
        }
    }
}

/// Tells whether a connection could not be made, or broke.
pub fn is_broken(error: &Error) -> bool {
    error.cause::<Failure>().is_some_and(|it| it.kind == FailureKind::Connection)
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.warnings
            .get_mut()
            .iter()
            .for_each(|warning| log::warn!("Kubernetes warns: {warning}"));
    }
}
