//! A command inside an instance, with a websocket for each of its streams and one for signals.

use salar_host::{Cancel, interrupt};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rustix::net::{Shutdown, shutdown};
use salar_data::{Map, Result, Value, bail, error, limits, map};
use salar_net::{Failure, Socket, Upgrade};
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Bytes, Message};

use super::{Client, Instance, Reply, encode, member, operation, section, text};

type WebSocket = tungstenite::WebSocket<Socket>;

const LARGEST_FRAME: usize = 128 << 10;

/// A command to run. Root runs it in its home unless told otherwise.
#[derive(Default)]
pub struct Exec {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<String>,
    pub uid: Option<u32>,
    pub gid: Option<u32>,
}

/// A running command. It is killed once every part of this has been dropped.
///
/// Its outputs act as pipes do: it blocks on one that is not read, and gets `SIGPIPE` from one
/// that was dropped.
pub struct Process {
    pub stdin: Stdin,
    pub stdout: OutputStream,
    pub stderr: OutputStream,
    pub handle: Handle,
}

/// The exit code and the output of a command that has ended.
pub struct Output {
    pub code: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// A command's standard input. Each write is sent at once. Dropping it sends end-of-file.
pub struct Stdin {
    socket: WebSocket,
    handle: Handle,
}

/// A command's output. It ends with an error when the server dies or after an abort. When only
/// the instance dies, the server ends the stream as usual, and [`Handle::wait`] tells.
pub struct OutputStream {
    socket: WebSocket,
    unread: Bytes,
    has_ended: bool,
    handle: Handle,
}

/// A handle with which to signal, abort or wait for a running command.
#[derive(Clone)]
pub struct Handle(Arc<Shared>);

/// The state that all handles of one command share.
struct Shared {
    server: String,
    control: Mutex<WebSocket>,
    /// Copies of all four sockets. They also keep that of the input open: closing it with the
    /// server's pings unread would reset it, and lose what was still on its way.
    sockets: Vec<OwnedFd>,
    ending: Mutex<Option<Result<i32>>>,
    ended: Condvar,
}

impl Instance {
    /// Starts a command as root, with these arguments and variables.
    pub fn exec(&self, argv: &[&str], env: &[(&str, &str)]) -> Result<Process> {
        self.spawn(&Exec {
            argv: argv.iter().map(|word| (*word).into()).collect(),
            env: env.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect(),
            ..Exec::default()
        })
    }

    /// Starts a command in the instance, and connects to its streams.
    pub fn spawn(&self, exec: &Exec) -> Result<Process> {
        if exec.argv.is_empty() {
            bail!("there is no command to run");
        }
        let environment = Map::new();
        exec.env.iter().for_each(|(name, value)| drop(environment.insert(name, value)));
        let request = map! {
            "command" => exec.argv.clone(),
            "environment" => environment,
            "cwd" => exec.cwd.clone(),
            "user" => exec.uid,
            "group" => exec.gid,
            "wait-for-websocket" => true,
        };
        let client = &self.client;
        let reply =
            client.ask("POST", &format!("{}/exec", self.path), None, Some(&request.into()))?;
        if reply.is_refusal() {
            self.require_running()?;
        }
        let attached = client.accepted(reply).and_then(|it| attach(client, &it.metadata()));
        self.doing("run a command in", attached)
    }
}

fn attach(client: &Arc<Client>, operation: &Value) -> Result<Process> {
    let path = member("/operations", &text(operation, "id"))?;
    let secrets = section(&section(operation, "metadata").into(), "fds").into();
    let open = |stream: &str| websocket(client, &path, &text(&secrets, stream));
    // The command starts, and may end, as soon as its three streams are open.
    let control = open("control")?;
    let (stdin, stdout, stderr) = thread::scope(|scope| {
        let [stdout, stderr] = ["1", "2"].map(|stream| scope.spawn(move || open(stream)));
        (open("0"), joined(stdout), joined(stderr))
    });
    let stdin = stdin?;
    let stdout = stdout?;
    let stderr = stderr?;
    let copy = |socket: &WebSocket| socket.get_ref().as_fd().try_clone_to_owned();
    let sockets = [&control, &stdin, &stdout, &stderr].into_iter().map(copy);
    let sockets = sockets.collect::<io::Result<_>>().map_err(|cause| client.unreachable(cause))?;
    let handle = Handle(Arc::new(Shared {
        server: client.server(),
        control: Mutex::new(control),
        sockets,
        ending: Mutex::default(),
        ended: Condvar::new(),
    }));

    // A server forgets an operation seconds after its end, so the wait cannot be left until later.
    let client = client.clone();
    let shared = Arc::downgrade(&handle.0);
    let watcher = thread::Builder::new().spawn(move || watch(&client, &path, &shared));
    watcher.map_err(|cause| error!("cannot start a thread: {cause}"))?;

    let output = |socket| OutputStream {
        socket,
        unread: Bytes::new(),
        has_ended: false,
        handle: handle.clone(),
    };
    let stdout = output(stdout);
    let stderr = output(stderr);
    Ok(Process { stdin: Stdin { socket: stdin, handle: handle.clone() }, stdout, stderr, handle })
}

fn joined<T>(thread: thread::ScopedJoinHandle<Result<T>>) -> Result<T> {
    thread.join().unwrap_or_else(|_| Err(error!("a thread crashed")))
}

fn websocket(client: &Client, operation: &str, secret: &str) -> Result<WebSocket> {
    log::debug!("GET {operation}/websocket");
    let target = client.target(&format!("{operation}/websocket?secret={}", encode(secret)));
    let config = WebSocketConfig::default().read_buffer_size(32 << 10).write_buffer_size(0);
    match client
        .http
        .websocket(&target, &Default::default(), config)
        .map_err(|cause| client.unreachable(cause))?
    {
        Upgrade::Accepted(websocket) => Ok(*websocket),
        Upgrade::Refused { status, body } => {
            if let Ok(envelope) = client.envelope(status, &body) {
                client.accepted(Reply { status, etag: None, envelope })?;
            }
            bail!("the server opened no websocket: it answered with status {status}")
        }
    }
}

fn watch(client: &Client, path: &str, shared: &Weak<Shared>) {
    salar_host::interrupt::keep_waiting();
    let Some(operation) = client.await_operation(path, || shared.strong_count() > 0).transpose()
    else {
        return;
    };
    // The codes 126 and 127 fail the operation, but are reported all the same.
    let ending = operation.and_then(|operation| {
        let code = operation.get("metadata").and_then(|it| it.get("return")?.as_int());
        let code = code.and_then(|code| i32::try_from(code).ok()).filter(|code| *code >= 0);
        code.ok_or_else(|| error!("the command was lost: {}", operation::failure(&operation)))
    });
    if let Some(shared) = shared.upgrade() {
        Handle(shared).end(ending);
    }
}

impl Handle {
    pub fn signal(&self, number: i32) -> Result<()> {
        let order = format!(r#"{{"command": "signal", "signal": {number}}}"#);
        let sent = self.0.control.lock().send(Message::text(order));
        match sent {
            Err(cause) if self.0.ending.lock().is_none() => bail!("cannot send a signal: {cause}"),
            _ => Ok(()),
        }
    }

    /// Makes every read, write and wait fail, also those under way. The server kills the command.
    pub fn abort(&self) {
        self.end(Err(error!("the command was aborted")));
    }

    /// Returns the exit code, or 128 plus the number of the signal that ended it.
    pub fn wait(&self) -> Result<i32> {
        let mut ending = self.0.ending.lock();
        loop {
            match &*ending {
                Some(ending) => return ending.clone(),
                None => self.0.ended.wait(&mut ending),
            }
        }
    }

    /// Waits as [`Handle::wait`] does, but returns `None` if the command still runs after `limit`.
    pub fn wait_for(&self, limit: Duration) -> Option<Result<i32>> {
        let deadline = Instant::now() + limit;
        let mut ending = self.0.ending.lock();
        self.0.ended.wait_while_until(&mut ending, |ending| ending.is_none(), deadline);
        ending.clone()
    }

    /// Explains a broken stream. If this end closed it, the reason for that says more than `cause`.
    fn broken(&self, cause: tungstenite::Error) -> io::Error {
        let reason = match &*self.0.ending.lock() {
            Some(Err(loss)) => loss.to_string(),
            _ => format!("cannot talk to {}: {}", self.0.server, Failure::from(cause)),
        };
        io::Error::new(io::ErrorKind::BrokenPipe, reason)
    }

    fn end(&self, ending: Result<i32>) {
        let is_lost = ending.is_err();
        self.0.ending.lock().get_or_insert(ending);
        self.0.ended.notify_all();
        if is_lost {
            self.0.sockets.iter().for_each(|socket| _ = shutdown(socket, Shutdown::Both));
        }
    }
}

impl Process {
    /// Closes the input, discards the output, and returns the exit code.
    pub fn wait(self) -> Result<i32> {
        let Self { stdin, stdout, stderr, handle } = self;
        drop(stdin);
        thread::scope(|scope| {
            for mut stream in [stdout, stderr] {
                scope.spawn(move || io::copy(&mut stream, &mut io::sink()));
            }
            handle.wait()
        })
    }

    /// Feeds the command `input`, and collects what it prints. The command is killed if it outlasts
    /// `limit`.
    pub fn finish(self, input: &[u8], limit: Duration) -> Result<Output> {
        let Self { mut stdin, stdout, stderr, handle } = self;
        let collect = |stream: OutputStream| {
            let mut bytes = Vec::new();
            let read = stream.take(limits::TEXT as u64 + 1).read_to_end(&mut bytes);
            let read = read.map_err(|cause| error!("{cause}")).and_then(limits::check_text);
            read.inspect_err(|error| handle.end(Err(error.clone()))).map(|()| bytes)
        };
        thread::scope(|scope| {
            // A command is free not to read its input.
            scope.spawn(move || stdin.write_all(input));
            let [stdout, stderr] = [stdout, stderr].map(|it| scope.spawn(move || collect(it)));
            let started = Instant::now();
            while handle
                .wait_for(limit.saturating_sub(started.elapsed()).min(interrupt::TICK))
                .is_none()
            {
                if interrupt::is_requested() {
                    handle.end(Err(Cancel::error()));
                } else if started.elapsed() >= limit {
                    handle.end(Err(error!("the command was killed after {limit:?}")));
                }
            }
            let code = handle.wait();
            let stdout = joined(stdout);
            let stderr = joined(stderr);
            // Frees a write that is still blocked.
            handle.abort();
            Ok(Output { code: code?, stdout: stdout?, stderr: stderr? })
        })
    }
}

impl Write for Stdin {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(LARGEST_FRAME)];
        if !bytes.is_empty() {
            self.socket
                .send(Message::binary(bytes.to_vec()))
                .map_err(|it| self.handle.broken(it))?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Stdin {
    fn drop(&mut self) {
        // Failure means that the command has ended already.
        let _ = self.socket.send(Message::text(""));
    }
}

impl Read for OutputStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() && !self.has_ended {
            match self.socket.read() {
                Ok(Message::Binary(bytes)) => self.unread = bytes,
                Ok(Message::Text(_) | Message::Close(_)) => self.has_ended = true,
                Ok(_) => {}
                // Only the answer to a ping has failed. The server hangs up when the command ends,
                // and what it sent before that can still be read.
                Err(tungstenite::Error::Io(cause)) if cause.kind() == io::ErrorKind::BrokenPipe => {
                }
                Err(cause) => return Err(self.handle.broken(cause)),
            }
        }
        let count = buffer.len().min(self.unread.len());
        buffer[..count].copy_from_slice(&self.unread.split_to(count));
        Ok(count)
    }
}

impl Drop for OutputStream {
    fn drop(&mut self) {
        // The copy in `Shared` would keep the socket open, and the server waiting to write to it.
        if !self.has_ended {
            let _ = shutdown(self.socket.get_ref(), Shutdown::Both);
        }
    }
}
