//! Finds out whether a PostgreSQL server wants a password in the clear. `tokio-postgres` sends
//! whatever a server asks for, so the question is put on a connection of its own.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use salar_data::{Result, error};
use tokio_postgres::Config;
use tokio_postgres::config::Host;

/// Version 3.0 of the protocol.
const VERSION: u32 = 3 << 16;
/// The message `AuthenticationCleartextPassword`.
const WANTS_CLEARTEXT: &[u8; 9] = b"R\0\0\0\x08\0\0\0\x03";

/// Fails if a login without TLS would send the password as it is to another machine.
pub(super) fn refuse_cleartext(config: &Config) -> Result<()> {
    if config.get_password().is_none() {
        return Ok(());
    }
    let timeout = config.get_connect_timeout().copied().unwrap_or(Duration::from_secs(10));
    for address in addresses(config).filter(|address| !address.ip().to_canonical().is_loopback()) {
        // A server that cannot be asked gets no password either.
        if wants_cleartext(config, address, timeout).unwrap_or(false) {
            return Err(error!(
                "{address} wants the password in the clear, and the connection has no TLS"
            )
            .hint("turn TLS on there, or use `scram-sha-256` in its pg_hba.conf"));
        }
    }
    Ok(())
}

fn addresses(config: &Config) -> impl Iterator<Item = SocketAddr> {
    let ports = config.get_ports();
    let port = |index: usize| ports.get(index).or(ports.first()).copied().unwrap_or(5432);
    let given = config.get_hostaddrs();
    let named = config.get_hosts().iter().enumerate().skip(given.len());
    let resolved = named.filter_map(move |(index, host)| match host {
        Host::Tcp(name) => (name.as_str(), port(index)).to_socket_addrs().ok(),
        Host::Unix(_) => None,
    });
    let given = given.iter().enumerate().map(move |(index, ip)| SocketAddr::new(*ip, port(index)));
    given.chain(resolved.flatten())
}

fn wants_cleartext(config: &Config, address: SocketAddr, timeout: Duration) -> io::Result<bool> {
    let host = crate::daemon::host();
    let own = host.user_by_id(host.uid()).map(|user| user.name.clone()).unwrap_or_default();
    let user = config.get_user().unwrap_or(&own);
    let fields = format!("user\0{user}\0database\0{}\0\0", config.get_dbname().unwrap_or(user));
    let length = u32::try_from(fields.len() + 8).map_err(io::Error::other)?;
    let mut server = TcpStream::connect_timeout(&address, timeout)?;
    server.set_read_timeout(Some(timeout))?;
    server
        .write_all(&[&length.to_be_bytes(), &VERSION.to_be_bytes(), fields.as_bytes()].concat())?;
    let mut answer = [0; 9];
    server.read_exact(&mut answer)?;
    Ok(answer == *WANTS_CLEARTEXT)
}
