//! Kept connections to one server, with credentials that hold for a while.

use std::io::ErrorKind;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use salar_data::{Error, Result, error, limits};
use salar_host::{Host, Route, Url};
use ureq::Agent;
use ureq::http::{self, HeaderMap, HeaderValue};

use super::{Request, WORKERS, tls};
use crate::connection::{self, Connection};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// The server itself gives up on a request after 60 s.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(90);
/// How long a server that has been silent then gets to show that it is back.
const PROBE: Duration = Duration::from_secs(2);
/// A Pod's token is replaced on disk long before it expires.
const TOKEN_FILE_AGE: SignedDuration = SignedDuration::from_secs(60);

pub struct Channel {
    agent: Agent,
    base: String,
    headers: HeaderMap,
    expires: Option<Timestamp>,
    patience: Duration,
    /// The last request met silence.
    was_silent: AtomicBool,
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Channel {
    /// Fresh credentials do not bring a silent server back.
    pub fn after(self, old: Option<&Self>) -> Self {
        let was_silent = old.is_some_and(|old| old.was_silent.load(Ordering::Relaxed));
        Self { was_silent: was_silent.into(), ..self }
    }

    pub fn open(host: &Host, connection: &Connection, url: &Url) -> Result<Self> {
        let user = &connection.user;
        let (mut authorization, mut identity, mut expires) =
            (user.authorization.clone(), user.identity.clone(), None);
        if let Some(path) = &user.token_file {
            let token = connection::read(host, path, "token file")?;
            authorization = Some(connection::bearer(&String::from_utf8_lossy(&token)));
            expires = Timestamp::now().checked_add(TOKEN_FILE_AGE).ok();
        } else if let (Some(plugin), None) = (&user.plugin, &authorization) {
            let grant = plugin.run(host, connection)?;
            (authorization, identity, expires) =
                (grant.authorization, grant.identity.or(identity), grant.expires);
        }
        let mut headers = HeaderMap::new();
        for (name, value) in
            authorization.map(|it| ("authorization", it)).iter().chain(&user.impersonation)
        {
            let value = HeaderValue::from_str(value)
                .map_err(|_| error!("the credentials hold a line break or a control character"))?;
            headers.append(*name, value);
        }

        // As with kubectl, the environment's proxy is not for this machine's own addresses.
        let proxy = match connection.proxy.as_deref() {
            None if url.is_loopback() => None,
            address => host.proxy(url, address, connection.no_proxy.as_deref())?,
        };
        let patience = connection.patience.unwrap_or(SILENCE_TIMEOUT);
        let config = Agent::config_builder()
            .max_idle_connections(WORKERS)
            .max_idle_connections_per_host(WORKERS)
            .timeout_connect(Some(connection.patience.unwrap_or(CONNECT_TIMEOUT)))
            .timeout_per_read(Some(patience))
            .timeout_per_write(Some(patience));
        let tls = if url.scheme == "https" {
            Some(tls::to_server(host, connection, url, identity.as_ref())?)
        } else {
            None
        };
        let secure_proxy = proxy.as_ref().filter(|proxy| proxy.needs_tls());
        let proxy_tls = secure_proxy.map(|proxy| tls::to_proxy(host, proxy)).transpose()?;
        let agent = Route { url: url.clone(), tls, proxy, proxy_tls }.agent(config);
        let base = url.to_string().trim_end_matches('/').into();
        Ok(Self { agent, base, headers, expires, patience, was_silent: AtomicBool::new(false) })
    }

    pub fn has_expired(&self) -> bool {
        self.expires.is_some_and(|time| time <= Timestamp::now())
    }

    pub fn exchange(&self, request: &Request, body: Option<&str>) -> Result<Answer> {
        self.require_life()?;
        let started = Instant::now();
        let mut message = http::Request::builder()
            .method(request.method)
            .uri(format!("{}{}", self.base, request.target))
            .header("accept", request.accept);
        for (name, value) in &self.headers {
            message = message.header(name, value);
        }
        let answer = match body {
            Some(body) => message
                .header("content-type", request.content_type)
                .body(body)
                .map(|it| self.agent.run(it)),
            None => message.body(()).map(|it| self.agent.run(it)),
        };
        let answer = answer.map_err(ureq::Error::from).flatten().and_then(|answer| {
            let (head, body) = answer.into_parts();
            let body = body
                .into_with_config()
                .limit(limits::TEXT as u64)
                .lossy_utf8(true)
                .read_to_string()?;
            Ok(Answer { status: head.status.as_u16(), headers: head.headers, body })
        });
        answer.map_err(|cause| self.unreachable(cause, started))
    }

    /// Keeps each state that follows from sitting out the whole silence again. Any answer will do.
    fn require_life(&self) -> Result<()> {
        if self.was_silent.load(Ordering::Relaxed) {
            let (probe, started) = (self.agent.get(format!("{}/livez", self.base)), Instant::now());
            let probe = probe.config().timeout_global(Some(self.patience.min(PROBE))).build();
            probe.call().map_err(|cause| self.unreachable(cause, started))?;
            self.was_silent.store(false, Ordering::Relaxed);
        }
        Ok(())
    }

    fn unreachable(&self, cause: ureq::Error, since: Instant) -> Error {
        let cause = match cause {
            ureq::Error::Timeout(_) => {
                self.was_silent.store(true, Ordering::Relaxed);
                format!("it was silent for {:.0} s", since.elapsed().as_secs_f64())
            }
            ureq::Error::Io(cause) if cause.kind() == ErrorKind::UnexpectedEof => {
                "it closed the connection".into()
            }
            ureq::Error::Io(cause) => cause.to_string(),
            cause => cause.to_string(),
        };
        let error = error!("cannot reach the Kubernetes API at {}: {cause}", self.base);
        if cause.contains("UnknownIssuer") {
            error.hint("set `ca_cert` to the cluster's authority")
        } else {
            error
        }
    }
}
