//! A byte stream to a server, over a Unix socket or TLS.

use std::fmt;
use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::sockopt::{self, Timeout};
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use salar_data::{Result, bail, error};
use salar_host::{Host, Proxy, Url};

use super::remotes::{Flavour, Remote};

const CONNECTING: Duration = Duration::from_secs(10);
/// Between probes of a quiet TCP connection. Three that go unanswered end it.
const PROBING: Duration = Duration::from_secs(15);

pub enum Endpoint {
    Unix(PathBuf),
    Tls {
        url: Url,
        name: ServerName<'static>,
        config: Arc<ClientConfig>,
        proxy: Option<Box<Proxy>>,
    },
}

impl Endpoint {
    pub fn of(host: &Host, flavour: Flavour, remote: &Remote) -> Result<Self> {
        if let Some(path) = remote.address.strip_prefix("unix:") {
            let path = path.strip_prefix("//").unwrap_or(path);
            return Ok(Self::Unix(if path.is_empty() {
                flavour.socket(host)
            } else {
                path.into()
            }));
        }
        let url = Url::parse(&remote.address).ok();
        let Some(url) = url.filter(|url| url.scheme == "https" && url.path == "/") else {
            bail!(
                "the address of the remote `{}` is not unix:// or https://HOST:PORT",
                remote.name
            );
        };
        // As with `incus`, the environment's proxy is not for this machine's own addresses.
        let proxy = if url.is_loopback() { None } else { host.proxy(&url, None, None)? };
        if let Some(proxy) = proxy.as_ref().filter(|proxy| proxy.needs_tls()) {
            return Err(error!("the remote `{}` cannot be reached through {proxy}", remote.name)
                .hint("use an http:// or SOCKS proxy, or name the server in no_proxy"));
        }
        let name = ServerName::try_from(url.host().to_owned());
        Ok(Self::Tls {
            name: name.map_err(|_| error!("`{}` is not a host name", url.host()))?,
            url,
            proxy: proxy.map(Box::new),
            config: Arc::new(super::tls::configure(host, remote)?),
        })
    }

    pub fn authority(&self) -> &str {
        match self {
            Self::Unix(_) => "unix.socket",
            Self::Tls { url, .. } => &url.authority,
        }
    }

    pub fn connect(&self) -> io::Result<Socket> {
        let (url, name, config, proxy) = match self {
            Self::Unix(path) => return UnixStream::connect(path).map(Socket::Unix),
            Self::Tls { url, name, config, proxy } => (url, name, config, proxy),
        };
        let tcp = match proxy {
            Some(proxy) => {
                let mut tcp = connect(proxy.host(), proxy.port())
                    .map_err(|cause| proxy.failure(&cause.to_string()))?;
                tcp.set_read_timeout(Some(CONNECTING))?;
                proxy.tunnel(&mut tcp, url.host(), url.port_or_default())?;
                tcp.set_read_timeout(None)?;
                tcp
            }
            None => connect(url.host(), url.port_or_default())?,
        };
        tcp.set_nodelay(true)?;
        sockopt::set_socket_keepalive(&tcp, true)?;
        sockopt::set_tcp_keepidle(&tcp, PROBING)?;
        sockopt::set_tcp_keepintvl(&tcp, PROBING)?;
        sockopt::set_tcp_keepcnt(&tcp, 3)?;
        let tls = ClientConnection::new(config.clone(), name.clone()).map_err(io::Error::other)?;
        Ok(Socket::Tls(Box::new(StreamOwned::new(tls, tcp))))
    }
}

fn connect(host: &str, port: u16) -> io::Result<TcpStream> {
    let mut connected = Err(io::Error::other("the name has no address"));
    for address in (host, port).to_socket_addrs()? {
        connected = connected.or_else(|_| TcpStream::connect_timeout(&address, CONNECTING));
    }
    connected
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unix(path) => path.display().fmt(f),
            Self::Tls { url, .. } => write!(f, "https://{}", url.authority),
        }
    }
}

pub enum Socket {
    Unix(UnixStream),
    Tls(Box<StreamOwned<ClientConnection, TcpStream>>),
}

impl Socket {
    /// Limits how long one read or write may block.
    pub fn set_patience(&self, limit: Option<Duration>) -> io::Result<()> {
        sockopt::set_socket_timeout(self, Timeout::Recv, limit)?;
        Ok(sockopt::set_socket_timeout(self, Timeout::Send, limit)?)
    }

    /// An idle connection that has something to say has been closed.
    pub fn is_quiet(&self) -> bool {
        poll(&mut [PollFd::new(self, PollFlags::IN)], Some(&Timespec::default())) == Ok(0)
    }
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Self::Unix(stream) => stream.as_fd(),
            Self::Tls(stream) => stream.sock.as_fd(),
        }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let result = match self {
                Self::Unix(stream) => stream.read(buffer),
                Self::Tls(stream) => stream.read(buffer),
            };
            // The system does not restart a read that has a time limit.
            if !result.as_ref().is_err_and(|cause| cause.kind() == io::ErrorKind::Interrupted) {
                return result;
            }
        }
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Unix(stream) => stream.write(bytes),
            Self::Tls(stream) => stream.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Unix(_) => Ok(()),
            Self::Tls(stream) => stream.flush(),
        }
    }
}
