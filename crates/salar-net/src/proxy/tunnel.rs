//! Asking a proxy for a connection to a server. A websocket needs the socket itself
//! afterwards, which ureq's own tunnels do not give.

use std::io::{self, Read, Write};
use std::net::{IpAddr, ToSocketAddrs};

use super::{Protocol, Proxy};

const LONGEST_HEAD: usize = 64 << 10;
const CONNECT: u8 = 1;
const NO_LOGIN: u8 = 0;
const PASSWORD: u8 = 2;

impl Proxy {
    /// Turns a stream to the proxy into one to the server. It reads nothing that the server sends.
    pub(crate) fn tunnel(
        &self,
        stream: &mut (impl Read + Write),
        host: &str,
        port: u16,
    ) -> io::Result<()> {
        match self.protocol {
            Protocol::Http | Protocol::Https => self.connect(stream, host, port),
            Protocol::Socks4 { resolves } => self.socks4(stream, host, port, resolves),
            Protocol::Socks5 { resolves } => self.socks5(stream, host, port, resolves),
        }
    }

    fn connect(&self, stream: &mut (impl Read + Write), host: &str, port: u16) -> io::Result<()> {
        let server =
            if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
        let login = self.authorization();
        let request = format!("CONNECT {server} HTTP/1.1\r\nHost: {server}\r\n{login}\r\n");
        stream.write_all(request.as_bytes())?;
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") && !head.ends_with(b"\n\n") {
            if head.len() == LONGEST_HEAD {
                return Err(io::Error::other("its answer is not HTTP"));
            }
            head.extend(read::<1>(stream)?);
        }
        match head.split(u8::is_ascii_whitespace).nth(1) {
            Some([b'2', _, _]) => Ok(()),
            Some(status @ [_, _, _]) => {
                Err(io::Error::other(format!("it answered {}", status.escape_ascii())))
            }
            _ => Err(io::Error::other("its answer is not HTTP")),
        }
    }

    /// Returns the user and the password.
    fn login(&self) -> Option<(Vec<u8>, Vec<u8>)> {
        let login = self.url.credentials()?;
        let colon = login.iter().position(|byte| *byte == b':')?;
        Some((login[..colon].to_vec(), login[colon + 1..].to_vec()))
    }

    fn socks4(
        &self,
        stream: &mut (impl Read + Write),
        host: &str,
        port: u16,
        resolves: bool,
    ) -> io::Result<()> {
        let (octets, name) = match address(host, resolves)? {
            Some(IpAddr::V4(address)) => (address.octets(), String::new()),
            Some(IpAddr::V6(_)) => return Err(io::Error::other("SOCKS4 cannot reach IPv6")),
            None => ([0, 0, 0, 1], format!("{host}\0")),
        };
        let (user, _) = self.login().unwrap_or_default();
        let request =
            [&[4, CONNECT][..], &port.to_be_bytes(), &octets, &user, &[0], name.as_bytes()];
        stream.write_all(&request.concat())?;
        match read::<8>(stream)? {
            [0, 90, ..] => Ok(()),
            _ => Err(io::Error::other("it refused the connection")),
        }
    }

    fn socks5(
        &self,
        stream: &mut (impl Read + Write),
        host: &str,
        port: u16,
        resolves: bool,
    ) -> io::Result<()> {
        let login = self.login();
        stream.write_all(if login.is_some() {
            &[5, 2, NO_LOGIN, PASSWORD]
        } else {
            &[5, 1, NO_LOGIN]
        })?;
        match (read::<2>(stream)?, login) {
            ([5, NO_LOGIN], _) => {}
            ([5, PASSWORD], Some((user, password))) => {
                stream
                    .write_all(&[vec![1], with_length(&user)?, with_length(&password)?].concat())?;
                if read::<2>(stream)?[1] != 0 {
                    return Err(io::Error::other("it refused the login"));
                }
            }
            ([5, _], _) => return Err(io::Error::other("it wants another kind of login")),
            _ => return Err(io::Error::other("its answer is not SOCKS5")),
        }
        let (kind, server) = match address(host, resolves)? {
            Some(IpAddr::V4(address)) => (1, address.octets().to_vec()),
            Some(IpAddr::V6(address)) => (4, address.octets().to_vec()),
            None => (3, with_length(host.as_bytes())?),
        };
        stream.write_all(&[&[5, CONNECT, 0, kind][..], &server, &port.to_be_bytes()].concat())?;
        let bound_address = match read::<4>(stream)? {
            [5, 0, _, 1] => 4,
            [5, 0, _, 4] => 16,
            [5, 0, _, 3] => read::<1>(stream)?[0].into(),
            [5, 2, ..] => return Err(io::Error::other("its rules forbid the connection")),
            [5, 3..=6, ..] => return Err(io::Error::other("it cannot reach the server")),
            _ => return Err(io::Error::other("it refused the connection")),
        };
        stream.read_exact(&mut vec![0; bound_address + size_of::<u16>()])
    }
}

/// Returns the server's address, or `None` if its name is left to the proxy.
fn address(host: &str, proxy_resolves: bool) -> io::Result<Option<IpAddr>> {
    if proxy_resolves {
        return Ok(host.parse().ok());
    }
    let first = (host, 0).to_socket_addrs()?.map(|it| it.ip()).min_by_key(IpAddr::is_ipv6);
    first.map(Some).ok_or_else(|| io::Error::other("the server's name has no address"))
}

fn with_length(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let length = u8::try_from(bytes.len())
        .map_err(|_| io::Error::other("SOCKS5 takes no name or password over 255 bytes"))?;
    Ok([&[length], bytes].concat())
}

fn read<const COUNT: usize>(stream: &mut impl Read) -> io::Result<[u8; COUNT]> {
    let mut bytes = [0; COUNT];
    stream.read_exact(&mut bytes)?;
    Ok(bytes)
}
