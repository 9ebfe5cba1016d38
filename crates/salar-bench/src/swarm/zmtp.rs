//! Just enough of ZeroMQ's framing for a minion that costs two descriptors and no thread.

use std::io::{self, Read, Write};
use std::net::TcpStream;

const MORE: u8 = 1;
const LONG: u8 = 2;
const COMMAND: u8 = 4;
const GREETING: usize = 64;

pub struct Socket {
    pub stream: TcpStream,
    unread: Vec<u8>,
    greeted: bool,
    /// The peer has said that it is ready.
    pub ready: bool,
}

fn frame(flags: u8, body: &[u8]) -> Vec<u8> {
    [&[flags | LONG][..], &(body.len() as u64).to_be_bytes(), body].concat()
}

impl Socket {
    /// `kind` is `REQ` or `SUB`.
    pub fn connect(port: u16, kind: &str) -> io::Result<Self> {
        let mut greeting = b"\xff\0\0\0\0\0\0\0\0\x7f\x03\0NULL".to_vec();
        greeting.resize(GREETING, 0);
        let mut stream = TcpStream::connect(("127.0.0.1", port))?;
        stream.set_nodelay(true)?;
        stream.write_all(&greeting)?;
        stream.write_all(&frame(
            COMMAND,
            &[b"\x05READY\x0bSocket-Type\0\0\0\x03", kind.as_bytes()].concat(),
        ))?;
        Ok(Self { stream, unread: Vec::new(), greeted: false, ready: false })
    }

    pub fn subscribe(&mut self) -> io::Result<()> {
        self.stream.write_all(&frame(0, &[1]))
    }

    pub fn request(&mut self, body: &[u8]) -> io::Result<()> {
        self.stream.write_all(&[frame(MORE, &[]), frame(0, body)].concat())
    }

    /// Reads once, and gives the last frame of each message that is whole.
    pub fn receive(&mut self) -> io::Result<Vec<Vec<u8>>> {
        let (mut piece, mut messages) = ([0; 8192], Vec::new());
        match self.stream.read(&mut piece)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => self.unread.extend(&piece[..count]),
        }
        if !self.greeted && self.unread.len() >= GREETING {
            self.unread.drain(..GREETING);
            self.greeted = true;
        }
        while let Some((flags, body)) = self.greeted.then(|| self.next_frame()).flatten() {
            match (flags & (COMMAND | MORE), body.strip_prefix(b"\x04PING")) {
                (0, _) => messages.push(body),
                (COMMAND, Some(rest)) => self.stream.write_all(&frame(
                    COMMAND,
                    &[b"\x04PONG", rest.get(2..).unwrap_or_default()].concat(),
                ))?,
                _ => self.ready = true,
            }
        }
        Ok(messages)
    }

    fn next_frame(&mut self) -> Option<(u8, Vec<u8>)> {
        let flags = *self.unread.first()?;
        let start = if flags & LONG == 0 { 2 } else { 9 };
        let length = self
            .unread
            .get(1..start)?
            .iter()
            .fold(0, |length, byte| length << 8 | usize::from(*byte));
        let body = self.unread.get(start..start + length)?.to_vec();
        self.unread.drain(..start + length);
        Some((flags, body))
    }
}
