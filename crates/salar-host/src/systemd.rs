//! Reading a unit's properties from systemd's own socket, in a tenth of the time that `systemctl`
//! takes, and hearing when units change. It is the little of D-Bus that this needs: one method, which
//! returns one plain value, and the paths of signals.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use bstr::ByteSlice;

use crate::{Host, footprint};

const SOCKET: &str = "/run/systemd/private";
const TIMEOUT: Duration = Duration::from_secs(2);
const LARGEST_MESSAGE: usize = 1 << 20;
const MOST_REMEMBERED: usize = 512;
const CALL: u8 = 1;
const RETURN: u8 = 2;
const SIGNAL: u8 = 4;

impl Host {
    fn connect_to_systemd(&self) -> Option<BufReader<UnixStream>> {
        let mut socket = UnixStream::connect(SOCKET).ok()?;
        socket.set_read_timeout(Some(TIMEOUT)).ok()?;
        let uid: String = self.uid().to_string().bytes().map(|it| format!("{it:02x}")).collect();
        socket.write_all(format!("\0AUTH EXTERNAL {uid}\r\nBEGIN\r\n").as_bytes()).ok()?;
        let (mut reader, mut verdict) = (BufReader::new(socket), String::new());
        reader.read_line(&mut verdict).ok().filter(|_| verdict.starts_with("OK "))?;
        Some(reader)
    }

    /// Lines of `NAME=VALUE`, as `systemctl show` prints them, but a time is in microseconds.
    /// `None` on any trouble, such as not being root: then `systemctl` has the answer, or the
    /// better message.
    pub fn unit_properties(&self, unit: &str, names: &[&str]) -> Option<String> {
        let mut reader = self.connect_to_systemd()?;
        let escape = |byte: u8| {
            if byte.is_ascii_alphanumeric() {
                char::from(byte).to_string()
            } else {
                format!("_{byte:02x}")
            }
        };
        let path: String = unit.bytes().map(escape).collect();
        let path = format!("/org/freedesktop/systemd1/unit/{path}");
        let calls = names.iter().zip(1..).flat_map(|(name, serial)| request(serial, &path, name));
        reader.get_mut().write_all(&calls.collect::<Vec<_>>()).ok()?;
        // systemd answers in the order of the calls.
        let line = |name: &&str| {
            let value = answer(&mut reader)?;
            if *name == "Id" {
                footprint::note(|footprint| footprint.units.push(value.clone()));
            }
            Some(format!("{name}={value}\n"))
        };
        names.iter().map(line).collect()
    }
}

/// A connection on which systemd tells of every change to a unit, as it does unasked on its own socket.
pub(crate) struct Signals {
    pub reader: BufReader<UnixStream>,
    /// The last news of each unit. A question about a unit that is not loaded has that sent again.
    last: HashMap<String, Vec<u8>>,
}

impl Signals {
    pub(crate) fn open(host: &Host) -> Option<Self> {
        let mut reader = host.connect_to_systemd()?;
        // systemd may leave the end of the greeting unread until a call comes.
        reader
            .get_mut()
            .write_all(&request(1, "/org/freedesktop/systemd1/unit/init_2escope", "Id"))
            .ok()?;
        Some(Self { reader, last: HashMap::new() })
    }

    /// Reads what has come, and returns the units that have changed. An empty name stands for any unit.
    /// Returns `None` if the connection has ended.
    pub(crate) fn read(&mut self) -> Option<Vec<String>> {
        let mut units = Vec::new();
        loop {
            let (kind, fields, body) = message(&mut self.reader)?;
            let path =
                fields.split_once_str("/systemd1/unit/").and_then(|it| it.1.split_str("\0").next());
            if kind == SIGNAL && fields.contains_str("UnitFilesChanged") {
                units.push(String::new());
            } else if let Some(path) =
                path.filter(|_| kind == SIGNAL && body.contains_str("ActiveState"))
            {
                let escaped = path.replace("_", "%");
                let unit =
                    percent_encoding::percent_decode(&escaped).decode_utf8_lossy().into_owned();
                // Sessions and commands make scopes and mounts without end.
                if self.last.len() > MOST_REMEMBERED {
                    self.last.clear();
                }
                if self.last.insert(unit.clone(), body.clone()) != Some(body) {
                    units.push(unit);
                }
            }
            if self.reader.buffer().is_empty() {
                return Some(units);
            }
        }
    }
}

fn align(bytes: &mut Vec<u8>, boundary: usize) {
    bytes.resize(bytes.len().next_multiple_of(boundary), 0);
}

fn put_text(bytes: &mut Vec<u8>, text: &str) {
    align(bytes, 4);
    bytes.extend((text.len() as u32).to_le_bytes());
    bytes.extend(text.bytes().chain([0]));
}

fn request(serial: u32, path: &str, property: &str) -> Vec<u8> {
    let (mut fields, mut body) = (Vec::new(), Vec::new());
    // The object, the interface and the method, each with its code and its type.
    let interface = "org.freedesktop.DBus.Properties";
    for (code, kind, text) in [(1, b'o', path), (2, b's', interface), (3, b's', "Get")] {
        fields.extend([code, 1, kind, 0]);
        put_text(&mut fields, text);
        align(&mut fields, 8);
    }
    // The signature of the body: two texts.
    fields.extend(b"\x08\x01g\0\x02ss\0");
    put_text(&mut body, "org.freedesktop.systemd1.Unit");
    put_text(&mut body, property);
    let numbers = [body.len() as u32, serial, fields.len() as u32].map(u32::to_le_bytes);
    [&[b'l', CALL, 0, 1], numbers.as_flattened(), &fields, &body].concat()
}

fn number(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?) as usize)
}

/// Reads one message, and returns its kind, the fields of its header and its body.
fn message(reader: &mut impl Read) -> Option<(u8, Vec<u8>, Vec<u8>)> {
    let mut head = [0; 16];
    reader.read_exact(&mut head).ok().filter(|()| head[0] == b'l')?;
    let length = |offset| number(&head, offset).filter(|length| *length < LARGEST_MESSAGE);
    let (mut fields, mut body) = (vec![0; length(12)?.next_multiple_of(8)], vec![0; length(4)?]);
    reader.read_exact(&mut fields).and_then(|()| reader.read_exact(&mut body)).ok()?;
    Some((head[1], fields, body))
}

fn answer(reader: &mut impl Read) -> Option<String> {
    loop {
        let (kind, _, body) = message(reader)?;
        let body = &body[..];
        return match (kind, body) {
            (SIGNAL, _) => continue,
            (RETURN, [1, b'b', 0, ..]) => {
                Some(if number(body, 4)? == 0 { "no" } else { "yes" }.into())
            }
            (RETURN, [1, b't', 0, ..]) => {
                Some(u64::from_le_bytes(*body.get(8..)?.first_chunk()?).to_string())
            }
            (RETURN, [1, b's', 0, ..]) => {
                String::from_utf8(body.get(8..)?.get(..number(body, 4)?)?.into()).ok()
            }
            _ => None,
        };
    }
}
