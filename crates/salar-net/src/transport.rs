//! The adapter that makes ureq use our sockets. Its own connections reach no Unix socket, take no
//! verifier of certificates, and cannot be handed to a websocket.

use std::collections::VecDeque;
use std::fmt;
use std::io::{self, Read, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use salar_host::interrupt;
use ureq::Error;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, Transport,
};

use crate::{Endpoint, Failure, FailureKind, Socket, Timeouts};

const BUFFER: usize = 128 << 10;
/// How long a server has to answer once this process is to stop. That is enough for tidying up.
const GRACE: Duration = Duration::from_secs(2);

/// A connector that opens every connection to one endpoint.
#[derive(Debug)]
pub struct EndpointConnector {
    pub endpoint: Arc<Endpoint>,
    pub timeouts: Timeouts,
}

impl Connector for EndpointConnector {
    type Out = Connection;

    fn connect(
        &self,
        details: &ConnectionDetails,
        _: Option<()>,
    ) -> Result<Option<Connection>, Error> {
        let timeouts = self.timeouts.at_most(limit(details.timeout).unwrap_or(Duration::MAX));
        Ok(Some(Connection {
            socket: self.endpoint.connect(timeouts)?,
            endpoint: self.endpoint.clone(),
            buffers: LazyBuffers::new(BUFFER, BUFFER),
            has_sent: false,
            refusal: None,
            interrupted: None,
        }))
    }
}

fn limit(timeout: NextTimeout) -> Option<Duration> {
    timeout.not_zero().map(|limit| *limit)
}

/// A resolver that looks nothing up. The endpoint does that, or leaves it to its proxy.
#[derive(Debug)]
pub struct NoResolver;

impl Resolver for NoResolver {
    fn resolve(&self, _: &Uri, _: &Config, _: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
        Ok(self.empty())
    }
}

/// A socket with the buffers that ureq works in.
pub struct Connection {
    socket: Socket,
    endpoint: Arc<Endpoint>,
    buffers: LazyBuffers,
    has_sent: bool,
    /// The start of an answer that refused the request before all of it was sent.
    refusal: Option<VecDeque<u8>>,
    /// When the connection first saw that this process is to stop.
    interrupted: Option<Instant>,
}

impl Connection {
    fn send(&mut self, amount: usize) -> io::Result<()> {
        let output = &self.buffers.output()[..amount];
        let is_first = !std::mem::replace(&mut self.has_sent, true);
        let Some(proxy) = self.endpoint.forwarding_proxy().filter(|_| is_first) else {
            return self.socket.write_all(output);
        };
        // A request to a proxy names the server in its first line, and carries the proxy's login.
        let mut head = output.to_vec();
        let origin = format!("http://{}", self.endpoint.authority());
        for (after, insertion) in [(b'\n', proxy.authorization()), (b' ', origin)] {
            let at = head.iter().position(|byte| *byte == after).map_or(0, |at| at + 1);
            head.splice(at..at, insertion.into_bytes());
        }
        self.socket.write_all(&head)
    }

    /// Reads the start of a waiting answer, and returns it if its status is an error.
    fn read_refusal(&mut self) -> Option<VecDeque<u8>> {
        if self.socket.is_idle() {
            return None;
        }
        let mut start = [0; "HTTP/1.1 4".len()];
        self.socket.read_exact(&mut start).ok()?;
        matches!(start, [.., b' ', b'4' | b'5']).then(|| start.into())
    }
}

/// Reads from a socket for at most `limit`, and gives up soon after this process is asked to stop.
fn read(
    socket: &mut Socket,
    space: &mut [u8],
    limit: Option<Duration>,
    interrupted: &mut Option<Instant>,
) -> io::Result<usize> {
    let (started, limit) = (Instant::now(), limit.unwrap_or(Duration::MAX));
    loop {
        if interrupt::should_give_up()
            && interrupted.get_or_insert_with(Instant::now).elapsed() > GRACE
        {
            return Err(io::Error::other("the job was interrupted"));
        }
        let left = limit.saturating_sub(started.elapsed());
        if left.is_zero() {
            return Err(Failure::timeout(limit).into_io());
        }
        socket.set_timeout(Some(left.clamp(Duration::from_millis(1), GRACE / 4)))?;
        match socket.read(space) {
            Err(cause) if is_timeout(&cause) => {}
            result => return result,
        }
    }
}

fn is_timeout(cause: &io::Error) -> bool {
    let failure = cause.get_ref().and_then(|inner| inner.downcast_ref::<Failure>());
    failure.is_some_and(|failure| failure.kind == FailureKind::Timeout)
}

impl Transport for Connection {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    /// Sends a part of a request. A server that refuses a body says why and hangs up. ureq reads
    /// an answer only after it has sent everything, so the rest of such a body is discarded.
    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        if self.refusal.is_some() {
            return Ok(());
        }
        self.socket.set_timeout(limit(timeout.for_write()))?;
        if let Err(cause) = self.send(amount) {
            self.refusal = Some(self.read_refusal().ok_or(cause)?);
        }
        Ok(())
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        let space = self.buffers.input_append_buf();
        let count = match &mut self.refusal {
            Some(start) if !start.is_empty() => start.read(space)?,
            _ => read(&mut self.socket, space, limit(timeout.for_read()), &mut self.interrupted)?,
        };
        self.buffers.input_appended(count);
        Ok(count != 0)
    }

    /// Tells whether another request may follow. None may through a forwarding proxy, because
    /// `send` could not tell where it starts.
    fn is_open(&mut self) -> bool {
        self.refusal.is_none()
            && self.endpoint.forwarding_proxy().is_none()
            && self.socket.is_idle()
    }

    fn is_tls(&self) -> bool {
        self.endpoint.is_tls()
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Connection to {}", self.endpoint)
    }
}
