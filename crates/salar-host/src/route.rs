//! The connections below ureq. Its own take no verifier, and send plain HTTP through a tunnel,
//! which proxies usually forbid.

use std::fmt;
use std::io::{Read, Write};
use std::sync::Arc;

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use salar_data::{Result, error};
use ureq::config::{Config, ConfigBuilder};
use ureq::http::Uri;
use ureq::typestate::AgentScope;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, TcpConnector, Transport,
    TransportAdapter,
};
use ureq::{Agent, Error};

use crate::failure::describe;
use crate::proxy::Protocol;
use crate::{Proxy, Url};

const BUFFER: usize = 64 << 10;

/// A TLS client, and the name that it expects of the server.
#[derive(Debug)]
pub struct Tls {
    config: Arc<ClientConfig>,
    name: ServerName<'static>,
}

impl Tls {
    pub fn new(config: ClientConfig, name: &str) -> Result<Self> {
        let parsed = ServerName::try_from(name.to_owned());
        let name = parsed.map_err(|_| error!("`{name}` is not a valid name for a server"))?;
        Ok(Self { config: config.into(), name })
    }

    fn wrap(&self, socket: TransportAdapter) -> Result<Box<dyn Transport>, Error> {
        let connection = ClientConnection::new(self.config.clone(), self.name.clone())?;
        let mut stream = StreamOwned::new(connection, socket);
        stream.conn.complete_io(&mut stream.sock)?;
        Ok(Box::new(Encrypted { stream, buffers: LazyBuffers::new(BUFFER, BUFFER) }))
    }
}

/// The way to one server.
#[derive(Debug)]
pub struct Route {
    pub url: Url,
    /// An `https` server needs this.
    pub tls: Option<Tls>,
    pub proxy: Option<Proxy>,
    /// An `https` proxy needs this.
    pub proxy_tls: Option<Tls>,
}

impl Route {
    /// A client for the server, which follows no redirect and takes no status for an error.
    pub fn agent(self, config: ConfigBuilder<AgentScope>) -> Agent {
        let config = config
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(concat!("salar/", env!("CARGO_PKG_VERSION")))
            .proxy(None);
        let resolver = FirstHop(self.proxy.clone());
        Agent::with_parts(config.build(), self, resolver)
    }
}

impl Connector for Route {
    type Out = Box<dyn Transport>;

    fn connect(
        &self,
        details: &ConnectionDetails,
        _: Option<()>,
    ) -> Result<Option<Self::Out>, Error> {
        let adapted = |transport: Box<dyn Transport>| {
            let mut socket = TransportAdapter::new(transport, details.current_time.clone());
            socket.set_timeout(details.timeout);
            socket
        };
        let first_hop = || {
            let tcp = TcpConnector::default().connect(details, None::<()>)?;
            let tcp = tcp.ok_or(Error::ConnectionFailed)?.boxed();
            match &self.proxy_tls {
                Some(tls) => tls.wrap(adapted(tcp)),
                None => Ok(tcp),
            }
        };
        let mut socket = adapted(first_hop().map_err(|cause| blame(self.proxy.as_ref(), cause))?);
        if let Some(proxy) = &self.proxy {
            if self.tls.is_none() && matches!(proxy.protocol, Protocol::Http | Protocol::Https) {
                let origin = format!("http://{}", self.url.authority);
                let unsent = Some((origin, proxy.authorization()));
                return Ok(Some(Box::new(Forwarded { socket, unsent })));
            }
            proxy.tunnel(&mut socket, self.url.host(), self.url.port_or_default())?;
        }
        match &self.tls {
            Some(tls) => tls.wrap(socket).map(Some),
            None => Ok(Some(socket.into_inner())),
        }
    }
}

fn blame(proxy: Option<&Proxy>, cause: Error) -> Error {
    match (proxy, cause) {
        (Some(proxy), Error::Io(cause)) => Error::Io(proxy.failure(&describe(&cause))),
        (Some(proxy), cause) => Error::Io(proxy.failure(&cause.to_string())),
        (None, cause) => cause,
    }
}

/// A resolver that looks up the proxy, if there is one, in place of the server.
#[derive(Debug)]
struct FirstHop(Option<Proxy>);

impl Resolver for FirstHop {
    fn resolve(
        &self,
        server: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, Error> {
        let resolver = DefaultResolver::default();
        let Some(proxy) = &self.0 else { return resolver.resolve(server, config, timeout) };
        let (host, port) = (proxy.host(), proxy.port());
        let host = if host.contains(':') { format!("[{host}]") } else { host.into() };
        let uri = format!("http://{host}:{port}").parse().map_err(|_| Error::InvalidProxyUrl)?;
        resolver.resolve(&uri, config, timeout).map_err(|cause| blame(Some(proxy), cause))
    }
}

/// One plain request to an HTTP proxy, which must name the server in its first line.
struct Forwarded {
    socket: TransportAdapter,
    /// The server's origin and the proxy's login, until the first line has gone.
    unsent: Option<(String, String)>,
}

impl fmt::Debug for Forwarded {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Forwarded")
    }
}

impl Transport for Forwarded {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.socket.get_mut().buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let Some((origin, login)) = self.unsent.take() else {
            return self.socket.get_mut().transmit_output(amount, timeout);
        };
        let mut head = self.buffers().output()[..amount].to_vec();
        for (after, insertion) in [(b'\n', login), (b' ', origin)] {
            let at = head.iter().position(|byte| *byte == after).map_or(0, |at| at + 1);
            head.splice(at..at, insertion.into_bytes());
        }
        self.socket.set_timeout(timeout);
        Ok(self.socket.write_all(&head)?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.socket.get_mut().await_input(timeout)
    }

    /// The connection is not kept, because the start of a second request could not be told.
    fn is_open(&mut self) -> bool {
        false
    }
}

struct Encrypted {
    stream: StreamOwned<ClientConnection, TransportAdapter>,
    buffers: LazyBuffers,
}

impl fmt::Debug for Encrypted {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Encrypted")
    }
}

impl Transport for Encrypted {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.stream.sock.set_timeout(timeout);
        Ok(self.stream.write_all(&self.buffers.output()[..amount])?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.stream.sock.set_timeout(timeout);
        let count = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(count);
        Ok(count != 0)
    }

    fn is_open(&mut self) -> bool {
        self.stream.sock.get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        true
    }
}
