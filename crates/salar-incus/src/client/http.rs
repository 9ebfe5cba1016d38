//! HTTP/1.1 on connections that are kept, and that can be handed over to a websocket.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::socket::{Endpoint, Socket};

const BUFFER: usize = 64 << 10;
const LONGEST_HEAD: u64 = 64 << 10;

type Connection = BufReader<Socket>;

pub struct Pool {
    pub endpoint: Endpoint,
    /// How long the server may stay silent.
    pub patience: Duration,
    idle: Mutex<Vec<Connection>>,
}

pub enum Body<'a> {
    Bytes(&'a [u8]),
    Stream(&'a mut dyn Read),
}

pub struct Response {
    pub status: u16,
    headers: Vec<(String, String)>,
    connection: Option<Connection>,
    framing: Framing,
    /// What is left of the body, or of its current chunk.
    left: u64,
    pool: Arc<Pool>,
}

#[derive(PartialEq)]
enum Framing {
    Length,
    Chunks,
    UntilClosed,
}

fn garbled() -> io::Error {
    io::Error::other("its answer is not HTTP")
}

fn cut_short() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "it closed the connection")
}

impl Pool {
    pub fn new(endpoint: Endpoint, patience: Duration) -> Self {
        Self { endpoint, patience, idle: Mutex::default() }
    }

    /// `target` must be percent-encoded already.
    pub fn send(
        self: &Arc<Self>,
        method: &str,
        target: &str,
        headers: &[(&str, &str)],
        body: Body,
    ) -> io::Result<Response> {
        let host = self.endpoint.authority();
        let mut head = format!("{method} {target} HTTP/1.1\r\nHost: {host}\r\n");
        head.push_str(concat!("User-Agent: salar/", env!("CARGO_PKG_VERSION"), "\r\n"));
        for (name, value) in headers {
            head.extend([name, ": ", value, "\r\n"]);
        }
        let mut connection = self.connection()?;
        let socket = connection.get_mut();
        let sent = match body {
            Body::Bytes(bytes) => {
                head.push_str(&format!("Content-Length: {}\r\n\r\n", bytes.len()));
                socket.write_all(&[head.as_bytes(), bytes].concat())
            }
            Body::Stream(content) => {
                socket.write_all(format!("{head}Transfer-Encoding: chunked\r\n\r\n").as_bytes())?;
                send_chunks(socket, content)?
            }
        };
        match sent.and_then(|()| socket.flush()) {
            Ok(()) => self.receive(connection, method),
            // A server that refuses a body hangs up on it, having said why.
            Err(cause) if !connection.get_ref().is_quiet() => {
                self.receive(connection, method).ok().filter(|it| it.status >= 400).ok_or(cause)
            }
            Err(cause) => Err(cause),
        }
    }

    /// Fails unless the server answers, in any way, within `limit`.
    pub fn probe(&self, limit: Duration) -> io::Result<()> {
        let (mut socket, host) = (self.endpoint.connect()?, self.endpoint.authority());
        socket.set_patience(Some(limit))?;
        socket.write_all(format!("GET / HTTP/1.1\r\nHost: {host}\r\n\r\n").as_bytes())?;
        socket.read_exact(&mut [0])
    }

    fn connection(&self) -> io::Result<Connection> {
        while let Some(idle) = self.idle.lock().pop() {
            if idle.buffer().is_empty() && idle.get_ref().is_quiet() {
                return Ok(idle);
            }
        }
        let socket = self.endpoint.connect()?;
        socket.set_patience(Some(self.patience))?;
        Ok(BufReader::with_capacity(BUFFER, socket))
    }

    fn receive(self: &Arc<Self>, mut connection: Connection, method: &str) -> io::Result<Response> {
        let mut head = Vec::new();
        let mut limited = connection.by_ref().take(LONGEST_HEAD);
        while !head.ends_with(b"\r\n\r\n") {
            if limited.read_until(b'\n', &mut head)? == 0 {
                return Err(if head.is_empty() { cut_short() } else { garbled() });
            }
        }
        let mut fields = [httparse::EMPTY_HEADER; 100];
        let mut parsed = httparse::Response::new(&mut fields);
        parsed.parse(&head).map_err(|_| garbled())?;
        let field = |it: &httparse::Header| {
            (it.name.to_owned(), String::from_utf8_lossy(it.value).into_owned())
        };
        let mut response = Response {
            status: parsed.code.ok_or_else(garbled)?,
            headers: parsed.headers.iter().map(field).collect(),
            connection: Some(connection),
            framing: Framing::Length,
            left: 0,
            pool: self.clone(),
        };
        (response.framing, response.left) = match response.header("content-length") {
            _ if method == "HEAD" || matches!(response.status, 101 | 204) => (Framing::Length, 0),
            _ if response.header("transfer-encoding").is_some() => (Framing::Chunks, 0),
            Some(length) => (Framing::Length, length.parse().map_err(|_| garbled())?),
            None => (Framing::UntilClosed, u64::MAX),
        };
        Ok(response)
    }
}

/// The outer error is the content's, and the inner one the socket's.
fn send_chunks(socket: &mut Socket, content: &mut dyn Read) -> io::Result<io::Result<()>> {
    let (mut piece, mut chunk) = (Vec::new(), Vec::new());
    loop {
        piece.clear();
        chunk.clear();
        let count = content.take(4 * BUFFER as u64).read_to_end(&mut piece)?;
        write!(chunk, "{count:x}\r\n")?;
        chunk.extend_from_slice(&piece);
        chunk.extend_from_slice(b"\r\n");
        let written = socket.write_all(&chunk);
        if count == 0 || written.is_err() {
            return Ok(written);
        }
    }
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// After a change of protocol: the socket, and what has been read from it beyond the head.
    pub fn into_socket(mut self) -> Option<(Socket, Vec<u8>)> {
        let connection = self.connection.take()?;
        let unread = connection.buffer().to_vec();
        Some((connection.into_inner(), unread))
    }
}

/// The next line that is not empty, or with `may_be_empty`, the very next.
fn line(connection: &mut Connection, may_be_empty: bool) -> io::Result<String> {
    let mut text = String::new();
    while text.is_empty() || text.trim().is_empty() && !may_be_empty {
        if connection.by_ref().take(LONGEST_HEAD).read_line(&mut text)? == 0 {
            return Err(cut_short());
        }
    }
    Ok(text.trim().into())
}

impl Read for Response {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(connection) = &mut self.connection else { return Ok(0) };
        if self.framing == Framing::Chunks && self.left == 0 {
            let size = line(connection, false)?;
            let size = size.split(';').next().unwrap_or_default();
            self.left = u64::from_str_radix(size, 16).map_err(|_| garbled())?;
            if self.left == 0 {
                while !line(connection, true)?.is_empty() {}
                self.framing = Framing::Length;
            }
        }
        if self.left == 0 || buffer.is_empty() {
            return Ok(0);
        }
        let count = connection.by_ref().take(self.left).read(buffer)?;
        if count == 0 && self.framing != Framing::UntilClosed {
            return Err(cut_short());
        }
        self.left -= count as u64;
        Ok(count)
    }
}

impl Drop for Response {
    fn drop(&mut self) {
        let is_spent = self.framing == Framing::Length && self.left == 0;
        let closes = self.header("connection").is_some_and(|it| it.eq_ignore_ascii_case("close"));
        if is_spent && !closes && self.status != 101 {
            self.pool.idle.lock().extend(self.connection.take());
        }
    }
}
