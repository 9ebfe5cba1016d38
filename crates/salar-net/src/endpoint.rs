//! Where a server is, and how a connection to it is opened.

use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, io};

use salar_data::Result;

use crate::{Proxy, Socket, Tls, Trust, Url};

/// The limits on each stage of a connection.
#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    /// The limit on connecting over TCP, and on each answer of a proxy.
    pub connect: Duration,
    /// The limit on each answer in the server's TLS handshake.
    pub handshake: Duration,
    /// The limit on each later read or write. A transfer that keeps moving has no deadline.
    pub read_write: Duration,
    /// The time between keepalive probes of a quiet TCP connection, if it is to be probed.
    pub keepalive: Option<Duration>,
}

impl Timeouts {
    /// Returns these timeouts, cut down to `limit`.
    pub(crate) fn at_most(self, limit: Duration) -> Self {
        Self {
            connect: self.connect.min(limit),
            handshake: self.handshake.min(limit),
            read_write: self.read_write.min(limit),
            ..self
        }
    }
}

/// The address of one server, with the TLS settings and the proxy that are needed to reach it.
/// It prints as the socket's path or the server's origin.
#[derive(Debug)]
pub struct Endpoint(Address);

#[derive(Debug)]
enum Address {
    Unix(PathBuf),
    Tcp(Box<Route>),
}

/// The URL, the proxy and the TLS settings of a server that is reached over TCP.
#[derive(Debug)]
struct Route {
    url: Url,
    tls: Option<Tls>,
    proxy: Option<Proxy>,
    proxy_tls: Option<Tls>,
}

impl Endpoint {
    /// Describes a server that speaks plain HTTP on a Unix socket.
    pub fn unix(path: PathBuf) -> Self {
        Self(Address::Unix(path))
    }

    /// Describes the server at `url`. `server_tls` is called only for an `https` server, and
    /// `proxy_trust` only for an `https` proxy.
    pub fn tcp(
        url: &Url,
        server_tls: impl FnOnce() -> Result<Tls>,
        proxy: Option<Proxy>,
        proxy_trust: impl FnOnce() -> Result<Trust>,
    ) -> Result<Self> {
        let tls = if url.scheme == "https" { Some(server_tls()?) } else { None };
        let proxy_tls = match &proxy {
            Some(proxy) if proxy.needs_tls() => Some(Tls::new(proxy.host(), proxy_trust()?, None)?),
            _ => None,
        };
        Ok(Self(Address::Tcp(Box::new(Route { url: url.clone(), tls, proxy, proxy_tls }))))
    }

    /// Tells whether requests to the server are encrypted.
    pub fn is_tls(&self) -> bool {
        matches!(&self.0, Address::Tcp(route) if route.tls.is_some())
    }

    /// Returns the value of a request's `Host` header.
    pub(crate) fn authority(&self) -> &str {
        match &self.0 {
            Address::Unix(_) => "unix.socket",
            Address::Tcp(route) => &route.url.authority,
        }
    }

    /// Returns the proxy that is given each request to forward, and is asked for no tunnel.
    /// HTTP proxies usually forbid a tunnel for plain HTTP.
    pub(crate) fn forwarding_proxy(&self) -> Option<&Proxy> {
        let Address::Tcp(route) = &self.0 else { return None };
        route.proxy.as_ref().filter(|proxy| route.tls.is_none() && proxy.speaks_http())
    }

    /// Opens a connection that is ready for a request.
    pub(crate) fn connect(&self, timeouts: Timeouts) -> io::Result<Socket> {
        let mut socket = match &self.0 {
            Address::Unix(path) => Socket::connect_unix(path)?,
            Address::Tcp(route) => self.connect_tcp(route, timeouts)?,
        };
        socket.set_timeout(Some(timeouts.read_write))?;
        Ok(socket)
    }

    fn connect_tcp(&self, route: &Route, timeouts: Timeouts) -> io::Result<Socket> {
        let mut socket = match &route.proxy {
            Some(proxy) => self
                .connect_through(proxy, route, timeouts.connect)
                .map_err(|cause| proxy.failure(cause).into_io())?,
            None => Socket::connect_tcp(
                route.url.host(),
                route.url.port_or_default(),
                timeouts.connect,
            )?,
        };
        if let Some(interval) = timeouts.keepalive {
            socket.set_keepalive(interval)?;
        }
        if let Some(tls) = &route.tls {
            socket.set_timeout(Some(timeouts.handshake))?;
            socket = socket.start_tls(tls)?;
        }
        Ok(socket)
    }

    fn connect_through(
        &self,
        proxy: &Proxy,
        route: &Route,
        timeout: Duration,
    ) -> io::Result<Socket> {
        let mut socket = Socket::connect_tcp(proxy.host(), proxy.port(), timeout)?;
        socket.set_timeout(Some(timeout))?;
        if let Some(tls) = &route.proxy_tls {
            socket = socket.start_tls(tls)?;
        }
        if self.forwarding_proxy().is_none() {
            proxy.tunnel(&mut socket, route.url.host(), route.url.port_or_default())?;
        }
        Ok(socket)
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Address::Unix(path) => path.display().fmt(f),
            Address::Tcp(route) => write!(f, "{}://{}", route.url.scheme, route.url.authority),
        }
    }
}
