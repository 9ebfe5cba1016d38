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
use salar_host::{Host, Url};

use super::remotes::{Flavour, Remote};

const CONNECTING: Duration = Duration::from_secs(10);
/// Between probes of a quiet TCP connection. Three that go unanswered end it.
const PROBING: Duration = Duration::from_secs(15);

pub enum Endpoint {
    Unix(PathBuf),
    Tls { authority: String, name: ServerName<'static>, config: Arc<ClientConfig> },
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
        let split = url.authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']'));
        let (machine, port) = split.unwrap_or((&url.authority, "443"));
        let name = ServerName::try_from(machine.trim_matches(['[', ']']).to_owned());
        Ok(Self::Tls {
            name: name.map_err(|_| error!("`{machine}` is not a host name"))?,
            authority: format!("{machine}:{port}"),
            config: Arc::new(super::tls::configure(host, remote)?),
        })
    }

    pub fn authority(&self) -> &str {
        match self {
            Self::Unix(_) => "unix.socket",
            Self::Tls { authority, .. } => authority,
        }
    }

    pub fn connect(&self) -> io::Result<Socket> {
        let (authority, name, config) = match self {
            Self::Unix(path) => return UnixStream::connect(path).map(Socket::Unix),
            Self::Tls { authority, name, config } => (authority, name, config),
        };
        let mut connected = Err(io::Error::other("the name has no address"));
        for address in authority.to_socket_addrs()? {
            connected = connected.or_else(|_| TcpStream::connect_timeout(&address, CONNECTING));
        }
        let tcp = connected?;
        tcp.set_nodelay(true)?;
        sockopt::set_socket_keepalive(&tcp, true)?;
        sockopt::set_tcp_keepidle(&tcp, PROBING)?;
        sockopt::set_tcp_keepintvl(&tcp, PROBING)?;
        sockopt::set_tcp_keepcnt(&tcp, 3)?;
        let tls = ClientConnection::new(config.clone(), name.clone()).map_err(io::Error::other)?;
        Ok(Socket::Tls(Box::new(StreamOwned::new(tls, tcp))))
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unix(path) => path.display().fmt(f),
            Self::Tls { authority, .. } => write!(f, "https://{authority}"),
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
