//! The Unix sockets on which a running master or minion takes orders from its own user.
//! A message is a four-byte length and a msgpack map.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use salar_data::{Context, Error, Map, Result, Value, error, limits, map};

use crate::daemon::{self, host};
use crate::fields::Fields;
use crate::note::note;
use crate::wire::pack;

/// The name holds the protocol's version, so that unlike programs never meet.
pub(crate) fn path(opts: &Map, name: &str) -> Result<PathBuf> {
    Ok(opts.field::<PathBuf>("sock_dir")?.join("salar").join(format!("{name}.v1")))
}

/// The address of a socket has room for 107 bytes. Through the folder's descriptor, any path fits.
fn addressed<T>(path: &Path, act: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    match path.parent().zip(path.file_name()).filter(|_| path.as_os_str().len() > 100) {
        Some((folder, name)) => {
            let folder = File::open(folder)?;
            act(&Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(name))
        }
        None => act(path),
    }
}

/// The caller holds the daemon's lock, so a socket that is there is stale.
pub(crate) fn listen(path: &Path) -> Result<UnixListener> {
    daemon::private_folder(path.parent().unwrap_or(path))?;
    host().remove(path)?;
    addressed(path, |path| UnixListener::bind(path))
        .context(|| format!("cannot listen on {}", path.display()))
}

/// Gives each connection a thread.
pub(crate) fn serve(
    listener: &UnixListener,
    serve_client: impl Fn(Connection) -> Result<()> + Clone + Send + 'static,
) -> Result<()> {
    loop {
        let serve_client = serve_client.clone();
        let accepted = listener.accept().context(|| "cannot accept a connection");
        let started = accepted.and_then(|(stream, _)| {
            daemon::spawn("control", move || {
                if let Err(error) = serve_client(Connection(BufReader::new(stream))) {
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

pub(crate) fn frame(message: &Value) -> Result<Vec<u8>> {
    let body = pack::encode(message)?;
    Ok([&(body.len() as u32).to_be_bytes()[..], &body].concat())
}

pub(crate) fn reply(outcome: Result<Value>) -> Value {
    match outcome {
        Ok(value) => map! { "reply" => value }.into(),
        Err(error) => map! { "failure" => error.to_value() }.into(),
    }
}

/// What [`reply`] made, or `None` for another kind of message.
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

pub(crate) struct Connection(BufReader<UnixStream>);

impl Connection {
    /// `None` when nothing listens there.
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

    pub(crate) fn stream(&self) -> &UnixStream {
        self.0.get_ref()
    }

    /// Bounds the wait for a peer that stops in the middle of a message.
    pub(crate) fn limit_stalls(&self, limit: Duration) -> Result<()> {
        let (stream, limit) = (self.stream(), Some(limit));
        let set = stream.set_read_timeout(limit).and(stream.set_write_timeout(limit));
        set.context(|| "cannot set a time limit")
    }

    pub(crate) fn send(&self, message: &Value) -> Result<()> {
        self.stream().write_all(&frame(message)?).map_err(broken)
    }

    /// Whether a message, or the end, comes within this time.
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

    /// Whether the peer has closed its end, whatever it sent before.
    pub(crate) fn is_abandoned(&self) -> bool {
        let watched = &mut [PollFd::new(self.stream(), PollFlags::RDHUP)];
        poll(watched, Some(&Timespec::default())) == Ok(1)
    }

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
