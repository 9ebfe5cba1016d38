//! Reading a unit's properties from systemd's own socket, in a tenth of the time that `systemctl`
//! takes. It is the little of D-Bus that this needs: one method, which returns one plain value.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use crate::Host;

const SOCKET: &str = "/run/systemd/private";
const TIMEOUT: Duration = Duration::from_secs(2);
const LARGEST_MESSAGE: usize = 1 << 20;
const CALL: u8 = 1;
const RETURN: u8 = 2;
const SIGNAL: u8 = 4;

impl Host {
    /// Lines of `NAME=VALUE`, as `systemctl show` prints them, but a time is in microseconds.
    /// `None` on any trouble, such as not being root: then `systemctl` has the answer, or the
    /// better message.
    pub fn unit_properties(&self, unit: &str, names: &[&str]) -> Option<String> {
        let mut socket = UnixStream::connect(SOCKET).ok()?;
        socket.set_read_timeout(Some(TIMEOUT)).ok()?;
        let uid: String = self.uid().to_string().bytes().map(|it| format!("{it:02x}")).collect();
        socket.write_all(format!("\0AUTH EXTERNAL {uid}\r\nBEGIN\r\n").as_bytes()).ok()?;
        let (mut reader, mut verdict) = (BufReader::new(&socket), String::new());
        reader.read_line(&mut verdict).ok().filter(|_| verdict.starts_with("OK "))?;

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
        (&socket).write_all(&calls.collect::<Vec<_>>()).ok()?;
        // systemd answers in the order of the calls.
        names.iter().map(|name| Some(format!("{name}={}\n", answer(&mut reader)?))).collect()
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

fn answer(reader: &mut impl Read) -> Option<String> {
    loop {
        let mut head = [0; 16];
        reader.read_exact(&mut head).ok().filter(|()| head[0] == b'l')?;
        let length = |offset| number(&head, offset).filter(|length| *length < LARGEST_MESSAGE);
        let fields = length(12)?.next_multiple_of(8);
        let mut rest = vec![0; fields + length(4)?];
        reader.read_exact(&mut rest).ok()?;
        let body = rest.get(fields..)?;
        return match (head[1], body) {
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
