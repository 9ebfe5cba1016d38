//! One process of the swarm. It prints a byte when it is ready, and one for each minion that
//! has signed in or got its pillar.

use std::io::{Read, Write};

use rustix::buffer::spare_capacity;
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use salar_fleet::wire::PublicKey;

use super::member::{Member, Shared};
use super::zmtp::Socket;
use crate::Result;

/// The first argument of such a process.
pub const SHARE: &str = "swarm-share";

/// The token of standard input, among those of the sockets.
const INPUT: u64 = u32::MAX as u64;

/// Begins when a byte comes on standard input, and goes on until it is killed. At a second byte,
/// each minion asks for its pillar.
pub fn serve(words: &[String]) -> Result<()> {
    let [prefix, count, port, master_key] = words else {
        return Err(format!("usage: salar-bench {SHARE} PREFIX COUNT PORT MASTER_KEY").into());
    };
    let shared = Shared::new(&PublicKey::parse(&std::fs::read_to_string(master_key)?)?)?;
    let tell = || std::io::stdout().write_all(b"\n");
    tell()?;
    std::io::stdin().read_exact(&mut [0])?;

    let (poller, mut members) = (epoll::create(CreateFlags::CLOEXEC)?, Vec::new());
    let watch = |socket: &Socket, index: usize, is_job: bool| {
        let token = EventData::new_u64(2 * index as u64 + u64::from(is_job));
        epoll::add(&poller, &socket.stream, token, EventFlags::IN)
    };
    for index in 0..count.parse()? {
        let member = Member::new(format!("{prefix}{index}"), port.parse()?)?;
        watch(&member.requests, index, false)?;
        members.push(member);
    }
    epoll::add(
        &poller,
        std::io::stdin(),
        EventData::new_u64(INPUT),
        EventFlags::IN | EventFlags::ONESHOT,
    )?;
    let mut events = Vec::with_capacity(256);
    loop {
        epoll::wait(&poller, spare_capacity(&mut events), None)?;
        for token in events.drain(..).map(|event| event.data.u64() as usize) {
            if token == INPUT as usize {
                members.iter_mut().try_for_each(|member| member.ask_for_pillar(&shared))?;
                continue;
            }
            let member = &mut members[token / 2];
            if token % 2 == 0 && member.awaits_pillar {
                member.hear_pillar(&shared)?.then(tell).transpose()?;
            } else if token % 2 == 1 {
                member.hear_job(&shared)?.then(tell).transpose()?;
            } else if let Some(port) = member.hear_reply(&shared)?
                && member.jobs.is_none()
            {
                watch(member.jobs.insert(Socket::connect(port, "SUB")?), token / 2, true)?;
            }
        }
    }
}
