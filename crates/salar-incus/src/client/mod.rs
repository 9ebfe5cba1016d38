//! The REST API: requests, their envelopes, and updates that lose nobody's changes.

mod connect;
mod exec;
mod files;
mod images;
mod instance;
mod operation;
mod remotes;

use std::io::Read;
use std::sync::OnceLock;
use std::time::Duration;

pub use exec::{Exec, Handle, Output, OutputStream, Process, Stdin};
pub use files::{FileInfo, FileKind};
pub(crate) use images::alias_path;
pub use instance::{Creation, Description, Instance, Status, Stop};

pub use remotes::Flavour;
use remotes::Remote;
use salar_data::{Error, ErrorKind, Map, Prerequisite, Result, Value, bail, error, json, limits};
use salar_host::Host;
use salar_net::{
    Body, Failure, ResponseBody, Retry, http, kind_of_status, percent_encoded as encode,
};

/// A server may stay silent for this long, unless `incus:timeout` or `lxd:timeout` says otherwise.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
/// An operation that can download or copy an image may take this long.
const LONGEST_OPERATION: Duration = Duration::from_secs(3600);
/// A change is tried again for this long while someone else is changing the same thing.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

type Response = http::Response<ResponseBody>;

/// A client for one project on one server.
pub struct Client {
    pub flavour: Flavour,
    pub project: String,
    pub(crate) host: Host,
    remote: Remote,
    http: salar_net::Client,
    /// The server may stay silent for this long.
    timeout: Duration,
    /// The names of the members, once they have been asked for. A server that is no cluster has none.
    members: OnceLock<Vec<String>>,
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

/// Returns a member of a map as text. What is absent or null is empty.
pub(crate) fn text(map: &Value, key: &str) -> String {
    map.get(key).filter(|it| !it.is_none()).map(|it| it.to_str().to_string()).unwrap_or_default()
}

/// Returns a member that is a map, shared with its owner. What is absent or null becomes an empty one.
pub(crate) fn section(owner: &Value, key: &str) -> Map {
    owner.get(key).and_then(|it| it.as_map().cloned()).unwrap_or_else(|| {
        let empty = Map::new();
        if let Some(owner) = owner.as_map() {
            owner.insert(key, empty.clone());
        }
        empty
    })
}

/// Returns a member that is a list. What is absent or null is empty.
pub(crate) fn items(owner: &Value, key: &str) -> Vec<Value> {
    owner.get(key).and_then(|it| Some(it.as_list()?.to_vec())).unwrap_or_default()
}

/// Returns a path whose request is for one member of a cluster, if one is named.
pub(crate) fn on_member(path: &str, member: Option<&str>) -> String {
    member.map_or_else(|| path.into(), |member| format!("{path}?target={}", encode(member)))
}

/// Returns the path of one thing in a collection.
pub(crate) fn member(collection: &str, name: &str) -> Result<String> {
    if matches!(name, "" | "." | "..") || name.contains('/') {
        bail!("`{name}` is not a valid name");
    }
    Ok(format!("{collection}/{}", encode(name)))
}

impl Client {
    /// Makes a client. States and functions ask [`crate::Place`] instead, to share connections.
    pub fn new(
        host: &Host,
        timeout: Option<Duration>,
        flavour: Flavour,
        remote: Option<&str>,
        project: Option<&str>,
    ) -> Result<Self> {
        let timeout = timeout.unwrap_or(DEFAULT_TIMEOUT);
        let mut remote = Remote::find(host, flavour, remote)?;
        loop {
            let client =
                Self::of(host, flavour, remote, project, timeout.max(Duration::from_secs(1)))?;
            let is_down = || {
                client
                    .send("GET", "", &[], Body::Empty)
                    .is_err_and(|it| *it.kind() == ErrorKind::Unreachable)
            };
            if client.remote.other_addresses.is_empty() || !is_down() {
                return Ok(client);
            }
            remote = client.remote;
            remote.address = remote.other_addresses.remove(0);
        }
    }

    fn of(
        host: &Host,
        flavour: Flavour,
        remote: Remote,
        project: Option<&str>,
        timeout: Duration,
    ) -> Result<Self> {
        if !remote.has_api() {
            bail!("the remote `{}` only serves images", remote.name);
        }
        Ok(Self {
            flavour,
            project: project.unwrap_or(&remote.project).to_owned(),
            host: host.clone(),
            http: connect::http_client(host, flavour, &remote, timeout)?,
            remote,
            timeout,
            members: OnceLock::new(),
        })
    }

    pub fn remote(&self) -> &str {
        &self.remote.name
    }

    /// Names something on this server, for a dry run to remember.
    pub fn prerequisite(&self, kind: &'static str, name: &str) -> Prerequisite {
        Prerequisite::other(kind, format!("{name} ({} {})", self.flavour.name(), self.remote()))
    }

    /// Returns the server's kind and address, for messages.
    pub(crate) fn server(&self) -> String {
        format!("{} at {}", self.flavour.title(), self.http.endpoint())
    }

    fn unreachable(&self, cause: impl Into<Failure>) -> Error {
        cause.into().into_error().context(format_args!("cannot talk to {}", self.server()))
    }

    /// Returns the path and the query that ask for `path`, which is below `/1.0`, in the project.
    fn target(&self, path: &str) -> String {
        if path.starts_with("/projects") {
            return format!("/1.0{path}");
        }
        if path.contains("?project=")
            || path.contains("&project=")
            || path.contains("all-projects=")
        {
            return format!("/1.0{path}");
        }
        let separator = if path.contains('?') { '&' } else { '?' };
        format!("/1.0{path}{separator}project={}", encode(&self.project))
    }

    fn send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: Body,
    ) -> Result<Response> {
        log::debug!("{method} {}", path.split('?').next().unwrap_or_default());
        let mut request = self.http.request(method, &self.target(path));
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        self.http.send(request, body).map_err(|cause| self.unreachable(cause))
    }

    fn reply(&self, response: Response) -> Result<Reply> {
        let status = response.status().as_u16();
        let etag = header(&response, "etag").map(str::to_owned);
        let mut body = Vec::new();
        let read = response.into_body().take(limits::TEXT as u64).read_to_end(&mut body);
        read.map_err(|cause| self.unreachable(cause))?;
        Ok(Reply { status, etag, envelope: self.envelope(status, &body)? })
    }

    /// Parses the JSON object in which the API wraps each answer.
    fn envelope(&self, status: u16, body: &[u8]) -> Result<Value> {
        let parsed = str::from_utf8(body).ok().and_then(|body| json::load_str(body).ok());
        parsed.filter(|envelope| envelope.get("type").is_some()).ok_or_else(|| {
            let server = self.server();
            error!("cannot talk to {server}: its answer, with status {status}, is not from the API")
        })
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
        let body = body.as_ref().map_or(Body::Empty, |body| Body::Bytes(body.as_bytes()));
        self.reply(self.send(method, path, &headers, body)?)
    }

    fn accepted(&self, reply: Reply) -> Result<Reply> {
        if reply.is_refusal() { Err(self.refusal(&reply)) } else { Ok(reply) }
    }

    fn refusal(&self, reply: &Reply) -> Error {
        let error =
            self.answered(&text(&reply.envelope, "error")).with_kind(kind_of_status(reply.status));
        if reply.status == 403 && self.http.endpoint().is_tls() {
            return error.hint("does it trust this client's certificate?");
        }
        error
    }

    /// Makes the error for what the server said. The server puts each step that failed before the reason,
    /// and here the reason comes first.
    fn answered(&self, said: &str) -> Error {
        let mut reason = said;
        while let Some((_, rest)) =
            reason.split_once(": ").filter(|_| reason.starts_with("Failed "))
        {
            reason = rest;
        }
        let title = self.flavour.title();
        match said[..said.len() - reason.len()].strip_suffix(": ") {
            Some(steps) => error!("{title} answered: {reason} ({steps})"),
            None => error!("{title} answered: {reason}"),
        }
    }

    /// Fails if the project does not exist. The servers answer for such a project as for an empty one.
    pub(crate) fn require_project(&self) -> Result<()> {
        let project = &self.project;
        if project == "default" || self.find(&member("/projects", project)?)?.is_some() {
            return Ok(());
        }
        Err(self.absence("project", project))
    }

    /// Makes the error that says that something does not exist on this server.
    pub(crate) fn absence(&self, kind: &'static str, name: &str) -> Error {
        error!("the {kind} `{name}` does not exist").missing(self.prerequisite(kind, name))
    }

    /// Fails, in a way that a dry run can forgive, unless something is at a path below `/1.0`.
    pub(crate) fn require(&self, kind: &'static str, name: &str, path: &str) -> Result<()> {
        self.find(path)?.map(drop).ok_or_else(|| self.absence(kind, name))
    }

    /// Returns the names of the cluster's members, or none if the server is no cluster.
    pub(crate) fn members(&self) -> Result<&[String]> {
        if let Some(known) = self.members.get() {
            return Ok(known);
        }
        let mut names = Vec::new();
        if self.get("/cluster")?.get("enabled").is_some_and(|it| it.is_truthy()) {
            let members = self.get("/cluster/members?recursion=1")?.one_or_many();
            names.extend(members.iter().map(|member| text(member, "server_name")));
        }
        Ok(self.members.get_or_init(|| names))
    }

    /// Returns what is at a path below `/1.0`, or `None` when the server says that nothing is.
    pub(crate) fn find(&self, path: &str) -> Result<Option<Value>> {
        let reply = self.ask("GET", path, None, None)?;
        if reply.is_refusal() && !path.starts_with("/projects") && reply.status != 403 {
            self.require_project()?;
        }
        if reply.status == 404 { Ok(None) } else { Ok(Some(self.accepted(reply)?.metadata())) }
    }

    /// Returns what is at a path below `/1.0`, and fails if the server refuses.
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
        retry_while_busy(|| self.conclude(self.ask(method, path, None, body.as_ref())?, limit))
    }

    /// Sends a file as the body of a request, and waits for the end of what that starts.
    pub(crate) fn upload(&self, path: &str, content: &mut dyn Read) -> Result<Value> {
        let headers = [("Content-Type", "application/octet-stream")];
        let reply = self.reply(self.send("POST", path, &headers, Body::Stream(content))?)?;
        match self.conclude(reply, LONGEST_OPERATION)? {
            Attempt::Done(metadata) => Ok(metadata),
            Attempt::Busy(error) => Err(error),
        }
    }

    /// Reads, edits and writes back in one request, starting over if someone else got in between.
    pub(crate) fn update(&self, path: &str, edit: impl Fn(&Value) -> Result<()>) -> Result<()> {
        retry_while_busy(|| {
            let read = self.accepted(self.ask("GET", path, None, None)?)?;
            let record = read.metadata();
            edit(&record)?;
            match self.ask("PUT", path, read.etag.as_deref(), Some(&record))? {
                Reply { status: 412, .. } => {
                    Ok(Attempt::Busy(error!("someone else kept changing it for {BUSY_TIMEOUT:?}")))
                }
                reply => self.conclude(reply, LONGEST_OPERATION),
            }
        })
        .map(drop)
    }

    /// Returns the names of the project's instances, sorted.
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

/// Returns the value of a header, if it is text.
fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// The result of one attempt at a change, unless it failed for good.
enum Attempt {
    /// The change was made, and this is what its operation has to say.
    Done(Value),
    /// The server could not make the change now, and may be able to later.
    Busy(Error),
}

/// Repeats `attempt` until the change is made or fails for good, or [`BUSY_TIMEOUT`] has passed.
fn retry_while_busy(attempt: impl Fn() -> Result<Attempt>) -> Result<Value> {
    let mut retry =
        Retry::with_backoff(BUSY_TIMEOUT, Duration::from_millis(10), Duration::from_secs(1));
    loop {
        let error = match attempt()? {
            Attempt::Done(metadata) => return Ok(metadata),
            Attempt::Busy(error) => error,
        };
        if !retry.wait() {
            return Err(error);
        }
    }
}
