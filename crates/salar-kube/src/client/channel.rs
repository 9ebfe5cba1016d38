//! Kept connections to one server, with credentials that hold for a while.

use std::io::Read;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use salar_data::{Error, Result, error, limits};
use salar_host::Host;
use salar_net::http::{HeaderMap, HeaderValue};
use salar_net::{
    Body, ClientOptions, Endpoint, Failure, FailureKind, Proxy, Socket, Timeouts, Trust, Upgrade,
    Url,
};
use tungstenite::WebSocket;

use super::{Request, tls};
use crate::connection::{self, Connection};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// The server itself gives up on a request after 60 s.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(90);
/// A Pod's token is replaced on disk long before it expires.
const TOKEN_FILE_AGE: SignedDuration = SignedDuration::from_secs(60);

/// An HTTP client for one API server, with the credentials that it sends until they expire.
pub struct Channel {
    http: salar_net::Client,
    /// The API is below this path, which is empty unless a gateway stands in front of it.
    prefix: String,
    headers: HeaderMap,
    expires: Option<Timestamp>,
}

/// An answer of the API server, read whole.
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Answer {
    /// Returns the body, which must be UTF-8. The error names `server`, and quotes nothing.
    pub fn text(&self, server: &Url) -> Result<&str> {
        str::from_utf8(&self.body).map_err(|_| error!("the answer of {server} is not UTF-8"))
    }

    /// Returns how long a busy server asks to be left alone.
    pub fn retry_after(&self) -> Duration {
        let seconds = self.headers.get("retry-after").and_then(|it| it.to_str().ok()?.parse().ok());
        Duration::from_secs(seconds.unwrap_or(0))
    }
}

impl Channel {
    /// Makes this channel remember a timeout that `previous` met, because fresh credentials do not
    /// bring a server back.
    pub fn replacing(self, previous: &Self) -> Self {
        Self { http: self.http.replacing(&previous.http), ..self }
    }

    /// Gets the user's credentials, which may run a plugin. The server is not asked yet.
    pub fn open(host: &Host, connection: &Connection, url: &Url) -> Result<Self> {
        let user = &connection.user;
        let mut authorization = user.authorization.clone();
        let mut identity = user.identity.clone();
        let mut expires = None;
        if let Some(path) = &user.token_file {
            let token = connection::read(host, path, "token file")?;
            let token = str::from_utf8(&token)
                .map_err(|_| error!("the token file {} is not UTF-8", path.display()))?;
            authorization = Some(connection::bearer(token));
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
            address => Proxy::select(host, url, address, connection.no_proxy.as_deref())?,
        };
        let tls = || tls::settings(host, connection, url, identity.as_ref());
        // A proxy's certificate is checked against the machine's authorities, and not the cluster's.
        let endpoint = Endpoint::tcp(url, tls, proxy, || Trust::system(host))?;
        let connect = connection.timeout.unwrap_or(CONNECT_TIMEOUT);
        let read_write = connection.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let prefix = url.path.trim_end_matches('/').to_owned();
        let options = ClientOptions {
            timeouts: Timeouts { connect, handshake: connect, read_write, keepalive: None },
            health_check: Some(format!("{prefix}/livez")),
        };
        Ok(Self { http: salar_net::Client::new(endpoint, options), prefix, headers, expires })
    }

    /// Tells whether the credentials must be fetched again.
    pub fn has_expired(&self) -> bool {
        self.expires.is_some_and(|time| time <= Timestamp::now())
    }

    /// Sends a request once. Only a failure to get a whole answer is an error.
    pub fn send(&self, request: &Request, body: Option<&str>) -> Result<Answer> {
        let target = format!("{}{}", self.prefix, request.target);
        let mut message =
            self.http.request(request.method, &target).header("accept", request.accept);
        for (name, value) in &self.headers {
            message = message.header(name, value);
        }
        if body.is_some() {
            message = message.header("content-type", request.content_type);
        }
        let body = body.map_or(Body::Empty, |body| Body::Bytes(body.as_bytes()));
        let answer = self.http.send(message, body).map_err(|failure| self.unreachable(failure))?;
        let (head, body) = answer.into_parts();
        let mut bytes = Vec::new();
        let read = body.take(limits::TEXT as u64 + 1).read_to_end(&mut bytes);
        limits::check_text(read.map_err(|cause| self.unreachable(cause.into()))?)?;
        Ok(Answer { status: head.status.as_u16(), headers: head.headers, body: bytes })
    }

    /// Asks for a websocket that speaks `protocol`. The inner error is the server's refusal.
    pub fn websocket(
        &self,
        target: &str,
        protocol: &'static str,
    ) -> Result<Result<WebSocket<Socket>, Answer>> {
        let mut headers = self.headers.clone();
        headers.insert("sec-websocket-protocol", HeaderValue::from_static(protocol));
        let upgrade =
            self.http.websocket(&format!("{}{target}", self.prefix), &headers, Default::default());
        Ok(match upgrade.map_err(|failure| self.unreachable(failure))? {
            Upgrade::Accepted(websocket) => Ok(*websocket),
            Upgrade::Refused { status, body } => {
                Err(Answer { status, headers: HeaderMap::new(), body })
            }
        })
    }

    fn unreachable(&self, failure: Failure) -> Error {
        let kind = failure.kind;
        let address = format!("{}{}", self.http.endpoint(), self.prefix);
        let error = failure
            .into_error()
            .context(format_args!("cannot reach the Kubernetes API at {address}"));
        if kind == FailureKind::UnknownIssuer {
            return error.hint("set `ca_cert` to the cluster's authority");
        }
        error
    }
}
