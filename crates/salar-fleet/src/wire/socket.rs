//! ZeroMQ sockets, set up as both ends need them.

use std::fmt;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use salar_data::{Context, Result, bail, error};
use zmq::SocketEvent;

use super::LARGEST;

static CONTEXT: LazyLock<zmq::Context> = LazyLock::new(zmq::Context::new);

/// How often a connection is probed, and how long its peer may then stay silent, in milliseconds.
const HEARTBEAT: (i32, i32) = (10_000, 30_000);

/// The host and the port of a master.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

impl Address {
    /// Reads `host`, `host:port`, an IPv6 address or `[address]:port`.
    pub fn parse(text: &str, usual_port: u16) -> Result<Self> {
        let split =
            text.rsplit_once(':').filter(|(host, _)| host.ends_with(']') || !host.contains(':'));
        let (host, port) = match split {
            Some((host, port)) => (host, port.parse().context(|| format!("the port of `{text}`"))?),
            None => (text, usual_port),
        };
        let host = host.trim_matches(['[', ']']);
        if host.is_empty()
            || !host.chars().all(|c| c.is_ascii_alphanumeric() || ".:-_%".contains(c))
        {
            bail!("`{text}` is not a host's name or address");
        }
        Ok(Self { host: host.into(), port })
    }

    pub(crate) fn endpoint(&self) -> String {
        format!("tcp://{self}")
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

pub(crate) fn plain(kind: zmq::SocketType) -> zmq::Result<zmq::Socket> {
    let socket = CONTEXT.socket(kind)?;
    socket.set_linger(0)?;
    Ok(socket)
}

/// Makes a socket for the network. With `ipv6`, a name may stand for an address of either kind.
pub(crate) fn networked(
    kind: zmq::SocketType,
    address: &Address,
    ipv6: bool,
) -> zmq::Result<zmq::Socket> {
    let socket = plain(kind)?;
    socket.set_ipv6(ipv6 || address.host.contains(':'))?;
    socket.set_maxmsgsize(LARGEST as i64)?;
    socket.set_tcp_keepalive(1)?;
    socket.set_tcp_keepalive_idle(300)?;
    Ok(socket)
}

/// Has a publishing socket wait for a subscriber whose queue is full, where it would drop the message.
#[expect(unsafe_code, reason = "the zmq crate has no setter for this option")]
pub(crate) fn set_lossless(socket: &mut zmq::Socket, is_on: bool) -> zmq::Result<()> {
    use std::ffi::{c_int, c_void};
    const ZMQ_XPUB_NODROP: c_int = 69;
    unsafe extern "C" {
        fn zmq_setsockopt(
            socket: *mut c_void,
            option: c_int,
            value: *const c_void,
            size: usize,
        ) -> c_int;
    }
    let value = c_int::from(is_on);
    // SAFETY: the socket is open and borrowed alone, and libzmq copies the `int` during the call.
    let status = unsafe {
        zmq_setsockopt(
            socket.as_mut_ptr(),
            ZMQ_XPUB_NODROP,
            (&raw const value).cast(),
            size_of::<c_int>(),
        )
    };
    if status == 0 { Ok(()) } else { Err(zmq::Error::EINVAL) }
}

pub(crate) fn inproc() -> String {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    format!("inproc://{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

/// Repeats a call that a signal cut short.
pub(crate) fn uninterrupted<T>(mut call: impl FnMut() -> zmq::Result<T>) -> zmq::Result<T> {
    loop {
        match call() {
            Err(zmq::Error::EINTR) => {}
            result => return result,
        }
    }
}

/// The activity that a [`MonitoredSocket`] reports next.
pub(crate) enum Activity {
    /// The last frame of a message.
    Message(Vec<u8>),
    Connected,
    Disconnected,
    Nothing,
}

/// A minion's socket. It reconnects by itself, and says when it does.
pub(crate) struct MonitoredSocket {
    socket: zmq::Socket,
    monitor: zmq::Socket,
    connected: bool,
}

impl MonitoredSocket {
    pub(crate) fn open(kind: zmq::SocketType, address: &Address, ipv6: bool) -> Result<Self> {
        let open = || {
            let (socket, monitor, name) =
                (networked(kind, address, ipv6)?, plain(zmq::PAIR)?, inproc());
            socket.set_heartbeat_ivl(HEARTBEAT.0)?;
            socket.set_heartbeat_timeout(HEARTBEAT.1)?;
            socket.set_reconnect_ivl(100)?;
            socket.set_reconnect_ivl_max(2000)?;
            if kind == zmq::SUB {
                socket.set_subscribe(b"")?;
            }
            let wanted =
                SocketEvent::HANDSHAKE_SUCCEEDED.to_raw() | SocketEvent::DISCONNECTED.to_raw();
            socket.monitor(&name, wanted.into())?;
            monitor.connect(&name)?;
            socket.connect(&address.endpoint())?;
            Ok::<_, zmq::Error>(Self { socket, monitor, connected: false })
        };
        open().context(|| format!("cannot open a connection to {address}"))
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.connected
    }

    /// Waits for a message or a change of the connection. Messages come first, so none is missed
    /// for a connection that ended after it.
    pub(crate) fn next(&mut self, timeout: Duration) -> Result<Activity> {
        let mut next = || {
            let mut items =
                [&self.socket, &self.monitor].map(|socket| socket.as_poll_item(zmq::POLLIN));
            zmq::poll(&mut items, timeout.as_millis().try_into().unwrap_or(-1))?;
            if items[0].is_readable() {
                return Ok(Activity::Message(
                    self.socket.recv_multipart(0)?.pop().unwrap_or_default(),
                ));
            }
            if !items[1].is_readable() {
                return Ok(Activity::Nothing);
            }
            let event = SocketEvent::HANDSHAKE_SUCCEEDED.to_raw().to_ne_bytes();
            self.connected = self
                .monitor
                .recv_multipart(0)?
                .first()
                .is_some_and(|frame| frame.starts_with(&event));
            Ok(if self.connected { Activity::Connected } else { Activity::Disconnected })
        };
        uninterrupted(&mut next).context(|| "the connection failed")
    }

    /// Waits until the socket is connected, and returns false if the time runs out first.
    pub(crate) fn await_connection(&mut self, timeout: Duration) -> Result<bool> {
        let end = Instant::now() + timeout;
        loop {
            let left = if self.connected {
                Duration::ZERO
            } else {
                end.saturating_duration_since(Instant::now())
            };
            if let Activity::Nothing = self.next(left)? {
                return Ok(self.connected);
            }
        }
    }
}

/// A socket that sends one request at a time to a master, and waits for the reply.
pub struct Requester {
    address: Address,
    ipv6: bool,
    /// A socket that missed a reply is of no more use.
    line: Option<MonitoredSocket>,
}

impl Requester {
    /// How long a master may take to accept a connection.
    const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

    pub fn new(address: Address, ipv6: bool) -> Self {
        Self { address, ipv6, line: None }
    }

    /// Sends a request, and returns the reply.
    pub fn exchange(&mut self, request: &[u8], timeout: Duration) -> Result<Vec<u8>> {
        let address = &self.address;
        let mut line = match self.line.take() {
            Some(line) => line,
            None => MonitoredSocket::open(zmq::REQ, address, self.ipv6)?,
        };
        if !line.await_connection(Self::CONNECT_TIMEOUT.min(timeout))? {
            bail!("the master at {address} cannot be reached");
        }
        uninterrupted(|| line.socket.send(request, 0)).context(|| "cannot send")?;
        match line.next(timeout)? {
            Activity::Message(reply) => {
                self.line = Some(line);
                Ok(reply)
            }
            Activity::Nothing => {
                Err(error!("the master at {address} did not answer in {timeout:?}"))
            }
            _ => Err(error!("the master at {address} closed the connection")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn addresses_are_read_in_salts_forms() {
        let read = |text| Address::parse(text, 4506).map(|address| address.to_string()).ok();
        assert_eq!(read("m.example").unwrap(), "m.example:4506");
        assert_eq!(read("10.0.0.1:99").unwrap(), "10.0.0.1:99");
        assert_eq!(read("::1").unwrap(), "[::1]:4506");
        assert_eq!(read("[::1]:99").unwrap(), "[::1]:99");
        assert_eq!(["a:b", "", "eth0;host"].map(read), [None, None, None]);
    }
}
