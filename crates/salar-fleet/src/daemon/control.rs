//! The Unix sockets on which a running master or minion takes orders from its own user.
//! A message is a four-byte length and a msgpack map.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use salar_config::Config;
use salar_data::{Context, Error, Result, Value, error, limits, map};

use crate::daemon::{self, Service, remove_own};
use crate::note::note;
use salar_data::pack;

/// Returns the path of a control socket. The name holds the protocol's version, so that programs of
/// different versions never meet.
pub(crate) fn path(config: &Config, name: &str) -> PathBuf {
    config.process.sock_dir.join("salar").join(format!("{name}.v1"))
}

/// Returns the path of the master's socket for the users of `publisher_acl`.
pub(crate) fn path_for_users(config: &Config) -> PathBuf {
    config.process.sock_dir.join("salar-users.v1")
}

/// Listens at `path`. The caller holds the daemon's lock, so a socket that is there is stale.
pub(crate) fn listen(path: &Path) -> Result<UnixListener> {
    daemon::private_folder(path.parent().unwrap_or(path))?;
    remove_own(path)?;
    addressed(path, |path| UnixListener::bind(path))
        .context(|| format!("cannot listen on {}", path.display()))
}

/// Calls `act` with a path that fits a socket's address of 107 bytes. A longer path is reached
/// through its folder's descriptor.
#[expect(clippy::disallowed_methods, reason = "the host opens no folders")]
fn addressed<T>(path: &Path, act: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    match path.parent().zip(path.file_name()).filter(|_| path.as_os_str().len() > 100) {
        Some((folder, name)) => {
            let folder = File::open(folder)?;
            act(&Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(name))
        }
        None => act(path),
    }
}

/// The service that accepts connections on a control socket, and gives each a thread.
pub(crate) struct ControlSocket<T> {
    listener: UnixListener,
    /// The master or the minion.
    owner: Arc<T>,
    serve_client: fn(&T, Connection) -> Result<()>,
}

impl<T> ControlSocket<T> {
    /// Listens at `path`.
    pub(crate) fn bind(
        path: &Path,
        owner: Arc<T>,
        serve_client: fn(&T, Connection) -> Result<()>,
    ) -> Result<Self> {
        Ok(Self { listener: listen(path)?, owner, serve_client })
    }
}

impl<T: Send + Sync + 'static> Service for ControlSocket<T> {
    fn name(&self) -> &'static str {
        "control"
    }

    fn run(&mut self) -> Result<()> {
        loop {
            let owner = self.owner.clone();
            let serve_client = self.serve_client;
            let accepted = self.listener.accept().context(|| "cannot accept a connection");
            let started = accepted.and_then(|(stream, _)| {
                daemon::spawn("control", move || {
                    if let Err(error) = serve_client(&owner, Connection(BufReader::new(stream))) {
                        note!(Debug, "a local client went away", cause = error);
                    }
                })
            });
            if let Err(error) = started {
                note!(Error, "a local client was turned away", cause = error);
                std::thread::sleep(Duration::from_millis(100));
            }
        }
    }
}

/// Encodes a message, with its length before it.
pub(crate) fn frame(message: &Value) -> Result<Vec<u8>> {
    let body = pack::encode(message)?;
    Ok([&(body.len() as u32).to_be_bytes()[..], &body].concat())
}

/// Decodes a message that [`frame`] encoded.
pub(crate) fn unframe(frame: &[u8]) -> Result<Value> {
    pack::decode(frame.get(size_of::<u32>()..).unwrap_or_default())
}

/// Wraps the outcome of a request as a message.
pub(crate) fn reply(outcome: Result<Value>) -> Value {
    match outcome {
        Ok(value) => map! { "reply" => value }.into(),
        Err(error) => map! { "failure" => error.to_value() }.into(),
    }
}

/// Reads what [`reply`] made, or returns `None` for another kind of message.
pub(crate) fn outcome(message: &Value) -> Option<Result<Value>> {
    let failure = message.get("failure").map(|error| Err(Error::from_value(&error)));
    failure.or_else(|| message.get("reply").map(Ok))
}

fn broken(cause: io::Error) -> Error {
    match cause.kind() {
        ErrorKind::WouldBlock => error!("it stopped in the middle of a message"),
        _ => error!("the connection was closed"),
    }
}

/// A connection to a control socket, as one of its two ends sees it.
pub(crate) struct Connection(BufReader<UnixStream>);

impl Connection {
    /// Connects to a control socket, or returns `None` if nothing listens there.
    pub(crate) fn open(path: &Path) -> Result<Option<Self>> {
        match addressed(path, |path| UnixStream::connect(path)) {
            Ok(stream) => Ok(Some(Self(BufReader::new(stream)))),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) =>
            {
                Ok(None)
            }
            Err(error) => Err(error).context(|| format!("cannot connect to {}", path.display())),
        }
    }

    /// Wraps a connection that was accepted.
    pub(crate) fn accepted(stream: UnixStream) -> Self {
        Self(BufReader::new(stream))
    }

    /// Returns the user of the process at the other end, as the kernel knows it.
    pub(crate) fn peer_uid(&self) -> Result<u32> {
        let credentials = rustix::net::sockopt::socket_peercred(self.stream());
        Ok(credentials.context(|| "cannot tell who has connected")?.uid.as_raw())
    }

    pub(crate) fn stream(&self) -> &UnixStream {
        self.0.get_ref()
    }

    /// Bounds the wait for a peer that stops in the middle of a message.
    pub(crate) fn limit_stalls(&self, limit: Duration) -> Result<()> {
        let (stream, limit) = (self.stream(), Some(limit));
        let set = stream.set_read_timeout(limit).and(stream.set_write_timeout(limit));
        set.context(|| "cannot set a time limit")
    }

    /// Sends one message.
    pub(crate) fn send(&self, message: &Value) -> Result<()> {
        self.stream().write_all(&frame(message)?).map_err(broken)
    }

    /// Tells whether a message, or the end of the connection, comes within this time.
    pub(crate) fn is_ready(&self, timeout: Duration) -> Result<bool> {
        if !self.0.buffer().is_empty() {
            return Ok(true);
        }
        let timeout = Timespec::try_from(timeout).ok();
        match poll(&mut [PollFd::new(self.stream(), PollFlags::IN)], timeout.as_ref()) {
            Err(rustix::io::Errno::INTR) => Ok(false),
            ready => ready.map(|count| count > 0).context(|| "cannot wait"),
        }
    }

    /// Tells whether the peer has closed its end, whatever it sent before.
    pub(crate) fn is_abandoned(&self) -> bool {
        let watched = &mut [PollFd::new(self.stream(), PollFlags::RDHUP)];
        poll(watched, Some(&Timespec::default())) == Ok(1)
    }

    /// Waits for one message.
    pub(crate) fn receive(&mut self) -> Result<Value> {
        let mut length = [0; 4];
        self.0.read_exact(&mut length).map_err(broken)?;
        let length = u32::from_be_bytes(length) as usize;
        limits::check_text(length)?;
        let mut body = vec![0; length];
        self.0.read_exact(&mut body).map_err(broken)?;
        pack::decode(&body)
    }
}
