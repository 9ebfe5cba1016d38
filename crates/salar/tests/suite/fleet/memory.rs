//! What a minion's connection costs the master.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::rig::Fleet;

/// Speaks ZeroMQ by hand, since a process may have only so many of its sockets.
fn connect(port: u16) -> TcpStream {
    let mut greeting = b"\xff\0\0\0\0\0\0\0\0\x7f\x03\0NULL".to_vec();
    greeting.resize(64, 0);
    greeting.extend(b"\x04\x19\x05READY\x0bSocket-Type\0\0\0\x03REQ");
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.write_all(&greeting).unwrap();
    let mut head = [0; 66];
    stream.read_exact(&mut head).unwrap();
    stream.read_exact(&mut vec![0; head[65].into()]).unwrap();
    stream
}

fn ask(mut stream: &TcpStream) {
    let (mut reply, request) = ([0; 13], [&b"\x01\0\0\xff"[..], &[0; 255]].concat());
    stream.write_all(&request).unwrap();
    stream.read_exact(&mut reply).unwrap();
    assert!(reply.ends_with(b"bad load"));
}

/// It holds only where libzmq is built as `.cargo/config.toml` says. Otherwise the figure is about 80 KiB.
#[test]
fn a_connection_stays_small_however_much_it_is_used() {
    const CONNECTIONS: usize = 100;
    let fleet = Fleet::of(&[]);
    let status = format!("/proc/{}/status", fleet.daemons["master"].0.id());
    let resident = || -> usize {
        let status = std::fs::read_to_string(&status).unwrap();
        let line = status.lines().find(|line| line.starts_with("RssAnon:")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    };
    ask(&connect(fleet.port));
    let before = resident();
    let streams: Vec<_> = (0..CONNECTIONS).map(|_| connect(fleet.port)).collect();
    (0..200).for_each(|_| streams.iter().for_each(ask));
    let each = resident().saturating_sub(before) / CONNECTIONS;
    assert!(each < 25, "a connection takes {each} KiB");
}
