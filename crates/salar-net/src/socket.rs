//! A byte stream to a server: a Unix or TCP socket, below any layers of TLS.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::SendFlags;
use rustix::net::sockopt::{self, Timeout};
use rustls::ClientConnection;

use crate::{Failure, Tls};

/// The system takes a timeout of zero for none at all.
const SHORTEST_TIMEOUT: Duration = Duration::from_millis(1);
/// A TCP connection ends after this many keepalive probes have gone unanswered.
const KEEPALIVE_PROBES: u32 = 3;

/// An open connection to a server. Another thread can end it by shutting its descriptor down.
pub struct Socket(Layer);

/// The outermost layer of a socket: the descriptor itself, or TLS over another socket.
enum Layer {
    Plain { descriptor: OwnedFd, timeout: Option<Duration> },
    Tls { session: Box<ClientConnection>, below: Box<Socket> },
}

impl Socket {
    fn plain(descriptor: impl Into<OwnedFd>) -> Self {
        Self(Layer::Plain { descriptor: descriptor.into(), timeout: None })
    }

    pub(crate) fn connect_unix(path: &Path) -> io::Result<Self> {
        UnixStream::connect(path).map(Self::plain)
    }

    /// Connects to the first address of `host` that answers. Each address but the last may take
    /// half of what is left of `timeout`.
    pub(crate) fn connect_tcp(host: &str, port: u16, timeout: Duration) -> io::Result<Self> {
        let mut addresses = (host, port).to_socket_addrs()?.peekable();
        let started = Instant::now();
        let mut last_error = io::Error::other("the name has no address");
        while let Some(address) = addresses.next() {
            let left = timeout.saturating_sub(started.elapsed());
            let share = if addresses.peek().is_some() { left / 2 } else { left };
            last_error = match TcpStream::connect_timeout(&address, share.max(SHORTEST_TIMEOUT)) {
                Ok(stream) => {
                    stream.set_nodelay(true)?;
                    return Ok(Self::plain(stream));
                }
                Err(cause) if cause.kind() == io::ErrorKind::TimedOut => {
                    Failure::timeout(timeout).into_io()
                }
                Err(cause) => cause,
            };
        }
        Err(last_error)
    }

    /// Makes the system probe a TCP connection that has been quiet for `interval`.
    pub(crate) fn set_keepalive(&self, interval: Duration) -> io::Result<()> {
        sockopt::set_socket_keepalive(self, true)?;
        sockopt::set_tcp_keepidle(self, interval)?;
        sockopt::set_tcp_keepintvl(self, interval)?;
        Ok(sockopt::set_tcp_keepcnt(self, KEEPALIVE_PROBES)?)
    }

    /// Makes a TLS handshake over this socket, and returns the encrypted one.
    pub(crate) fn start_tls(mut self, tls: &Tls) -> io::Result<Self> {
        let mut session = tls.session().map_err(io::Error::other)?;
        session.complete_io(&mut self)?;
        Ok(Self(Layer::Tls { session: session.into(), below: self.into() }))
    }

    /// Limits how long one read or one write may block.
    pub fn set_timeout(&mut self, limit: Option<Duration>) -> io::Result<()> {
        match &mut self.0 {
            Layer::Tls { below, .. } => below.set_timeout(limit),
            Layer::Plain { timeout, .. } if *timeout == limit => Ok(()),
            Layer::Plain { descriptor, timeout } => {
                for direction in [Timeout::Recv, Timeout::Send] {
                    let limit = limit.map(|limit| limit.max(SHORTEST_TIMEOUT));
                    sockopt::set_socket_timeout(&*descriptor, direction, limit)?;
                }
                *timeout = limit;
                Ok(())
            }
        }
    }

    /// Tells whether the server has sent nothing that is unread, and has not hung up.
    pub fn is_idle(&self) -> bool {
        poll(&mut [PollFd::new(self, PollFlags::IN)], Some(&Timespec::default())) == Ok(0)
    }
}

/// Makes a system call on a socket that has `timeout`. The system does not restart such a call
/// after a signal, and reports the timeout as "would block".
fn blocking(
    timeout: Option<Duration>,
    call: impl FnMut() -> rustix::io::Result<usize>,
) -> io::Result<usize> {
    match (retry_on_intr(call), timeout) {
        (Err(Errno::WOULDBLOCK), Some(timeout)) => Err(Failure::timeout(timeout).into_io()),
        (result, _) => Ok(result?),
    }
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match &self.0 {
            Layer::Plain { descriptor, .. } => descriptor.as_fd(),
            Layer::Tls { below, .. } => below.as_fd(),
        }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.0 {
            Layer::Plain { descriptor, timeout } => {
                blocking(*timeout, || rustix::io::read(&*descriptor, &mut *buffer))
            }
            // The stream of rustls first writes what is pending, which fails when the server has
            // answered and hung up.
            Layer::Tls { session, below } => loop {
                match session.reader().read(buffer) {
                    Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {}
                    result => return result,
                }
                session.read_tls(below)?;
                session.process_new_packets().map_err(io::Error::other)?;
            },
        }
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.0 {
            Layer::Plain { descriptor, timeout } => {
                blocking(*timeout, || rustix::net::send(&*descriptor, bytes, SendFlags::NOSIGNAL))
            }
            // The stream of rustls hides a timeout, which the next call would wait for again.
            Layer::Tls { session, below } => {
                let count = session.writer().write(bytes)?;
                while session.wants_write() {
                    session.write_tls(below)?;
                }
                Ok(count)
            }
        }
    }

    /// Does nothing, because every write is sent at once.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
