//! Thousands of light minions, each with its own id and connections, against one master.

mod member;
mod zmtp;

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use member::{Member, Shared};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use salar_data::map;
use salar_fleet::wire::PublicKey;
use zmtp::Socket;

use crate::Result;
use crate::rig::{Daemon, Make, Rig, until};

const THREADS: usize = 2;
/// How long all may take to sign in.
const BOUND: Duration = Duration::from_secs(120);

/// Serves a share of the swarm until it is told to stop.
fn serve(
    ids: impl Iterator<Item = usize>,
    port: u16,
    shared: &Shared,
    stop: &AtomicBool,
) -> Result<()> {
    let mut members =
        ids.map(|id| Member::new(format!("swarm{id}"), port)).collect::<Result<Vec<_>>>()?;
    while !stop.load(Ordering::Relaxed) {
        let sockets = members.iter().enumerate().flat_map(|(index, member)| {
            [(index, false, &member.requests)]
                .into_iter()
                .chain(member.jobs.as_ref().map(|jobs| (index, true, jobs)))
        });
        let (places, mut polled): (Vec<_>, Vec<_>) = sockets
            .map(|(index, is_job, socket)| {
                ((index, is_job), PollFd::new(&socket.stream, PollFlags::IN))
            })
            .unzip();
        poll(&mut polled, Some(&Timespec { tv_sec: 0, tv_nsec: 200_000_000 }))?;
        let ready: Vec<_> = places
            .into_iter()
            .zip(&polled)
            .filter(|(_, polled)| !polled.revents().is_empty())
            .map(|(place, _)| place)
            .collect();
        // Polling thousands of sockets for each single reply would cost more than the replies.
        (ready.len() < 16)
            .then(|| std::thread::sleep(Duration::from_millis(members.len() as u64 / 100)));
        for (index, is_job) in ready {
            let member = &mut members[index];
            if is_job {
                member.hear_job(shared)?;
            } else if let Some(port) = member.hear_reply(shared)?.filter(|_| member.jobs.is_none())
            {
                member.jobs = Some(Socket::connect(port, "SUB")?);
            }
        }
    }
    Ok(())
}

/// How long it took, and how many answered.
fn ping(rig: &Rig, patience: &str) -> Result<String> {
    let started = Instant::now();
    let output = rig.exec(&["--timeout", patience, "--out=txt", "swarm*", "test.ping"]).output()?;
    let answers = String::from_utf8_lossy(&output.stdout)
        .lines()
        .filter(|line| line.ends_with(": True"))
        .count();
    Ok(format!("{answers} in {:.2} s", started.elapsed().as_secs_f64()))
}

/// Pings all under a new key, while one more minion keeps asking. Gives its longest wait too.
fn rotate(rig: &Rig, master: &Daemon, shared: &Shared, peak: &mut f64) -> Result<String> {
    let mut asker = Member::new("asker".into(), rig.port)?;
    while !asker.is_signed_in() {
        asker.hear_reply(shared)?;
    }
    if !rig.command("salt-key", "master").arg("--rotate").status()?.success() {
        return Err("the key was not rotated".into());
    }
    std::thread::scope(|scope| {
        let (pinging, mut longest) =
            (scope.spawn(|| ping(rig, "120").map_err(|error| error.to_string())), Duration::ZERO);
        while !pinging.is_finished() {
            let started = Instant::now();
            asker.ask(shared, map! { "cmd" => "_file_envs" })?;
            while asker.requests.receive()?.is_empty() {}
            (longest, *peak) = (longest.max(started.elapsed()), peak.max(master.memory()?));
            std::thread::sleep(Duration::from_millis(250));
        }
        Ok(format!(
            "{}; other requests waited at most {longest:.0?}",
            pinging.join().map_err(|_| "a thread failed")??
        ))
    })
}

fn measure(make: Make, count: usize) -> Result<String> {
    let rig = Rig::new(make, "")?;
    let master = rig.start("salt-master", "master")?;
    // It shows that the master is up, and takes no part.
    drop(rig.start_minion("scout", "")?);
    let public = std::fs::read_to_string(rig.path("scout/etc/salt/pki/minion/minion_master.pub"))?;
    let (shared, stop, started) =
        (&Shared::new(&PublicKey::parse(&public)?)?, &AtomicBool::new(false), Instant::now());
    std::thread::scope(|scope| {
        let port = rig.port;
        let share = |first| {
            scope.spawn(move || {
                serve((first..count).step_by(THREADS), port, shared, stop)
                    .map_err(|error| error.to_string())
            })
        };
        let threads: Vec<_> = (0..THREADS).map(share).collect();
        let observe = || {
            let (mut peak, subscribed) = (0.0_f64, || shared.subscribed.load(Ordering::Relaxed));
            until("all have signed in", || {
                peak = peak.max(master.memory()?);
                Ok(subscribed() == count
                    || started.elapsed() > BOUND
                    || threads.iter().any(|thread| thread.is_finished()))
            })?;
            let signed_in = format!("{} in {:.1} s", subscribed(), started.elapsed().as_secs_f64());
            std::thread::sleep(Duration::from_secs(1));
            let pinged = if subscribed() == count { ping(&rig, "60")? } else { String::new() };
            peak = peak.max(master.memory()?);
            let rotated = if let Make::Salar(_) = make {
                rotate(&rig, &master, shared, &mut peak)?
            } else {
                String::new()
            };
            Ok(format!("{signed_in} | {pinged} | {rotated} | {peak:.0} MiB"))
        };
        let row: Result<String> = observe();
        stop.store(true, Ordering::Relaxed);
        let fault = threads.into_iter().find_map(|thread| thread.join().ok()?.err());
        Ok(row? + &fault.map(|fault| format!(" (the swarm stopped: {fault})")).unwrap_or_default())
    })
}

pub fn compare(salar: &Path, salt_call: &Path, out: &mut impl Write) -> Result<()> {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?;
    writeln!(
        out,
        "| master | minions | signed in | answered a ping | the same after a rotation | master's memory |\n|---|--:|--:|--:|--:|--:|"
    )?;
    for (name, make) in [("salar", Make::Salar(salar)), ("Salt", Make::Salt(salt_call))] {
        for count in [500, 5000] {
            writeln!(out, "| {name} | {count} | {} |", measure(make, count)?)?;
        }
    }
    Ok(())
}
