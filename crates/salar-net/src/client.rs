//! Requests and websockets to one server, over connections that are kept.

use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tungstenite::client::IntoClientRequest;
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{ClientRequestBuilder, HandshakeError, WebSocket};
use ureq::http::{self, Method};
use ureq::{Agent, BodyReader, SendBody};

use crate::transport::{EndpointConnector, NoResolver};
use crate::{Endpoint, Failure, FailureKind, Socket, Timeouts};

const USER_AGENT: &str = concat!("salar/", env!("CARGO_PKG_VERSION"));
const MOST_IDLE_CONNECTIONS: usize = 32;
/// A server that has timed out gets this long to answer the health check.
const HEALTH_CHECK_TIMEOUT: Duration = Duration::from_secs(2);

/// The settings of a [`Client`].
pub struct ClientOptions {
    pub timeouts: Timeouts,
    /// A path that is quick to answer. After a timeout, requests fail until the server answers
    /// there in any way, so that each later state does not wait for the whole timeout again.
    pub health_check: Option<String>,
}

/// An HTTP client for one server. It follows no redirect, and takes no status for an error.
pub struct Client {
    agent: Agent,
    endpoint: Arc<Endpoint>,
    options: ClientOptions,
    last_timeout: LastTimeout,
}

/// The body of a request.
pub enum Body<'a> {
    Empty,
    Bytes(&'a [u8]),
    /// A body of unknown length, which is sent in chunks.
    Stream(&'a mut dyn Read),
}

/// The body of an answer, as a stream. A body that is cut short is an error, and each error
/// converts to a [`Failure`].
pub struct ResponseBody {
    reader: BodyReader<'static>,
    last_timeout: LastTimeout,
}

/// A server's answer to a request for a websocket.
pub enum Upgrade {
    /// The websocket is open. Its reads and writes have no timeout.
    Accepted(Box<WebSocket<Socket>>),
    /// The server answered with another status. `body` is what arrived along with the headers.
    Refused { status: u16, body: Vec<u8> },
}

/// The timeout after which the server has not passed a health check yet, if there was one.
#[derive(Clone, Default)]
struct LastTimeout(Arc<Mutex<Option<Failure>>>);

impl LastTimeout {
    /// Classifies `cause`, and remembers it if it is a timeout.
    fn record(&self, cause: impl Into<Failure>) -> Failure {
        let failure = cause.into();
        if failure.kind == FailureKind::Timeout {
            *self.0.lock() = Some(failure.clone());
        }
        failure
    }
}

impl Client {
    /// Makes a client. It connects when the first request is sent.
    pub fn new(endpoint: Endpoint, options: ClientOptions) -> Self {
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(USER_AGENT)
            .proxy(None)
            .max_idle_connections(MOST_IDLE_CONNECTIONS)
            .max_idle_connections_per_host(MOST_IDLE_CONNECTIONS)
            .timeout_per_read(Some(options.timeouts.read_write))
            .timeout_per_write(Some(options.timeouts.read_write));
        let endpoint = Arc::new(endpoint);
        let connector =
            EndpointConnector { endpoint: endpoint.clone(), timeouts: options.timeouts };
        let agent = Agent::with_parts(config.build(), connector, NoResolver);
        Self { agent, endpoint, options, last_timeout: LastTimeout::default() }
    }

    /// Makes this client remember a timeout that `previous` met on the same server.
    pub fn replacing(self, previous: &Self) -> Self {
        Self { last_timeout: previous.last_timeout.clone(), ..self }
    }

    /// Returns the server that this client talks to.
    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Starts a request. `target` is the path and the query, already percent-encoded.
    pub fn request(&self, method: &str, target: &str) -> http::request::Builder {
        http::Request::builder().method(method).uri(self.uri("http", target))
    }

    /// Sends a request, and returns when the headers of the answer have arrived.
    pub fn send(
        &self,
        request: http::request::Builder,
        body: Body,
    ) -> Result<http::Response<ResponseBody>, Failure> {
        self.check_health()?;
        let request = request.body(()).map_err(ureq::Error::from)?;
        let expects_body = [Method::POST, Method::PUT, Method::PATCH].contains(request.method());
        let answer = match body {
            Body::Empty if expects_body => self.agent.run(request.map(|()| "")),
            Body::Empty => self.agent.run(request),
            Body::Bytes(bytes) => self.agent.run(request.map(|()| bytes)),
            Body::Stream(content) => {
                let mut content = Content(content);
                let body = SendBody::from_reader(&mut content);
                self.agent.run(request.map(|()| body))
            }
        };
        let answer = answer.map_err(|cause| self.last_timeout.record(cause))?;
        let last_timeout = self.last_timeout.clone();
        Ok(answer.map(|body| ResponseBody { reader: body.into_reader(), last_timeout }))
    }

    /// Asks for a websocket at `target`, on a connection of its own.
    pub fn websocket(
        &self,
        target: &str,
        headers: &http::HeaderMap,
        config: WebSocketConfig,
    ) -> Result<Upgrade, Failure> {
        self.check_health()?;
        self.upgrade(target, headers, config).map_err(|cause| self.last_timeout.record(cause))
    }

    fn upgrade(
        &self,
        target: &str,
        headers: &http::HeaderMap,
        config: WebSocketConfig,
    ) -> tungstenite::Result<Upgrade> {
        let uri = self.uri("ws", target).parse()?;
        let request = ClientRequestBuilder::new(uri).with_header("User-Agent", USER_AGENT);
        let mut request = request.into_client_request()?;
        request.headers_mut().extend(headers.clone());
        let socket = self.endpoint.connect(self.options.timeouts)?;
        match tungstenite::client::client_with_config(request, socket, Some(config)) {
            Ok((mut websocket, _)) => {
                websocket.get_mut().set_timeout(None)?;
                Ok(Upgrade::Accepted(websocket.into()))
            }
            Err(HandshakeError::Failure(tungstenite::Error::Http(answer))) => {
                let status = answer.status().as_u16();
                Ok(Upgrade::Refused { status, body: answer.into_body().unwrap_or_default() })
            }
            Err(HandshakeError::Failure(cause)) => Err(cause),
            Err(HandshakeError::Interrupted(_)) => {
                Err(Failure::timeout(self.options.timeouts.read_write).into_io().into())
            }
        }
    }

    /// Returns the whole address of `target`. `scheme` gains an `s` if the endpoint uses TLS.
    fn uri(&self, scheme: &str, target: &str) -> String {
        let secure = if self.endpoint.is_tls() { "s" } else { "" };
        format!("{scheme}{secure}://{}{target}", self.endpoint.authority())
    }

    fn check_health(&self) -> Result<(), Failure> {
        let last_timeout = self.last_timeout.0.lock().clone();
        let (Some(last_timeout), Some(path)) = (last_timeout, &self.options.health_check) else {
            return Ok(());
        };
        let limit = self.options.timeouts.read_write.min(HEALTH_CHECK_TIMEOUT);
        let request = self.agent.get(self.uri("http", path));
        match request.config().timeout_global(Some(limit)).build().call().map_err(Failure::from) {
            Ok(_) => {
                *self.last_timeout.0.lock() = None;
                Ok(())
            }
            Err(failure) if failure.kind == FailureKind::Timeout => Err(last_timeout),
            Err(failure) => Err(failure),
        }
    }
}

impl Read for ResponseBody {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer).map_err(|cause| self.last_timeout.record(cause).into_io())
    }
}

/// The content of a request, whose errors are told apart from those of the connection.
struct Content<'a>(&'a mut dyn Read);

impl Read for Content<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|cause| Failure::new(FailureKind::Message, cause).into_io())
    }
}
