//! Thousands of light minions, each with its own id and connections, against one master.

mod member;
pub mod pillar;
pub mod share;
mod zmtp;

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use member::{Member, Shared};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use salar_data::map;
use salar_fleet::wire::PublicKey;

use crate::Result;
use crate::rig::{Daemon, Make, Rig};

const PROCESSES: usize = 4;
const MINIONS: usize = 10_000;
/// The files that a master has open beside the two connections of each minion.
const OTHER_FILES: usize = 200;
/// How long all may take to sign in.
const BOUND: Duration = Duration::from_secs(180);
/// How often the master's memory is read.
const SAMPLE: Duration = Duration::from_millis(250);
const PINGS: usize = 9;

/// How many did something, and in what time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Done {
    time: Duration,
    count: usize,
}

impl std::fmt::Display for Done {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} in {:.2} s", self.count, self.time.as_secs_f64())
    }
}

/// A master, and the minions that have signed in to it.
struct Swarm<'a> {
    _shares: Vec<Daemon>,
    inputs: Vec<ChildStdin>,
    news: Mutex<Receiver<Instant>>,
    master: Daemon,
    /// The master's CPU time before the first of them came.
    cpu_at_start: Duration,
    rig: Rig<'a>,
    signed_in: Done,
    /// The master's memory at its highest so far.
    peak: f64,
}

fn master_key(rig: &Rig) -> PathBuf {
    rig.path("scout/etc/salt/pki/minion/minion_master.pub")
}

/// Gives the processes, their inputs, and the moment at which each minion has signed in.
fn release(rig: &Rig, size: usize) -> Result<(Vec<Daemon>, Vec<ChildStdin>, Receiver<Instant>)> {
    let (mut shares, mut pipes, (tell, news)) = (Vec::new(), Vec::new(), channel());
    for number in 0..PROCESSES {
        let mut command = Command::new(std::env::current_exe()?);
        command.args([share::SHARE, &format!("swarm{number}-"), &(size / PROCESSES).to_string()]);
        command.arg(rig.port.to_string()).arg(master_key(rig));
        let mut share = Daemon::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
        let (input, mut output) = share.pipes().ok_or("there are no pipes")?;
        output.read_exact(&mut [0])?;
        let tell = tell.clone();
        std::thread::spawn(move || {
            while output.read_exact(&mut [0]).is_ok() && tell.send(Instant::now()).is_ok() {}
        });
        shares.push(share);
        pipes.push(input);
    }
    pipes.iter_mut().try_for_each(|input| input.write_all(b"\n"))?;
    Ok((shares, pipes, news))
}

impl<'a> Swarm<'a> {
    fn sign_in(rig: Rig<'a>, size: usize) -> Result<Self> {
        let master = rig.start("salt-master", "master")?;
        // It shows that the master is up, and takes no part.
        drop(rig.start_minion("scout", "")?);
        let cpu_at_start = master.cpu_time()?;
        let (_shares, inputs, news) = release(&rig, size)?;
        let (started, mut moments, mut peak) = (Instant::now(), Vec::new(), 0.0_f64);
        while moments.len() < size && started.elapsed() < BOUND {
            std::thread::sleep(SAMPLE);
            moments.extend(news.try_iter());
            peak = peak.max(master.memory()?);
        }
        let time = moments.iter().max().map_or(BOUND, |last| *last - started);
        Ok(Self {
            _shares,
            inputs,
            news: news.into(),
            master,
            cpu_at_start,
            rig,
            signed_in: Done { time, count: moments.len() },
            peak,
        })
    }

    fn ping(&self) -> std::io::Result<Done> {
        let started = Instant::now();
        let output = self.rig.exec(&["-t", "60", "--out=txt", "swarm*", "test.ping"]).output()?;
        let said = String::from_utf8_lossy(&output.stdout);
        let count = said.lines().filter(|line| line.ends_with(": True")).count();
        Ok(Done { time: started.elapsed(), count })
    }

    /// Pings all under a new key, while one more minion keeps asking. Gives its longest wait too.
    fn rotate(&mut self) -> Result<(Done, Duration)> {
        let public = PublicKey::parse(&std::fs::read_to_string(master_key(&self.rig))?)?;
        let shared = Shared::new(&public)?;
        let mut asker = Member::new("asker".into(), self.rig.port)?;
        while !asker.is_signed_in() {
            asker.hear_reply(&shared)?;
        }
        if !self.rig.command("salt-key", "master").arg("--rotate").status()?.success() {
            return Err("the key was not rotated".into());
        }
        let (mut longest, mut peak) = (Duration::ZERO, self.peak);
        let pinged = std::thread::scope(|scope| -> Result<Done> {
            let pinging = scope.spawn(|| self.ping());
            while !pinging.is_finished() {
                let started = Instant::now();
                asker.ask(&shared, map! { "cmd" => "_file_envs" })?;
                while asker.requests.receive()?.is_empty() {}
                (longest, peak) = (longest.max(started.elapsed()), peak.max(self.master.memory()?));
                std::thread::sleep(SAMPLE);
            }
            Ok(pinging.join().map_err(|_| "a thread failed")??)
        })?;
        self.peak = peak;
        Ok((pinged, longest))
    }
}

fn ours(salar: &Path, sizes: [usize; 2], out: &mut impl Write) -> Result<()> {
    let sign_in = |size| Swarm::sign_in(Rig::new(Make::Salar(salar), "")?, size);
    let mut swarms = [sign_in(sizes[0])?, sign_in(sizes[1])?];
    // In turns, so that a slow spell of the machine falls on both sizes.
    let mut pings = [Vec::new(), Vec::new()];
    for index in (0..2).cycle().take(2 * PINGS) {
        pings[index].push(swarms[index].ping()?);
    }
    let mut times = Vec::new();
    for (swarm, (size, mut pings)) in swarms.iter_mut().zip(sizes.into_iter().zip(pings)) {
        pings.sort();
        let count = pings.iter().map(|ping| ping.count).min().unwrap_or(0);
        let (pinged, (rotated, wait)) = (Done { count, ..pings[PINGS / 2] }, swarm.rotate()?);
        let Swarm { signed_in, peak, .. } = *swarm;
        writeln!(
            out,
            "| salar | {size} | {signed_in} | {pinged} | {rotated} | {wait:.0?} | {peak:.0} MiB |"
        )?;
        times.push([signed_in, pinged, rotated].map(|done| done.time));
    }
    let [first, second, third] = [0, 1, 2].map(|at| times[1][at].div_duration_f64(times[0][at]));
    Ok(writeln!(
        out,
        "| | twice as many | {first:.1} times | {second:.2} times | {third:.1} times | | |"
    )?)
}

/// Lets this process and its children open all the files that they may. Returns how many of the
/// `wanted` minions a master can then serve.
fn allow(wanted: usize) -> Result<usize> {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?;
    let most = maximum.map_or(wanted, |files| (files as usize).saturating_sub(OTHER_FILES) / 2);
    Ok(wanted.min(most) / (2 * PROCESSES) * (2 * PROCESSES))
}

pub fn compare(salar: &Path, salt_call: &Path, out: &mut impl Write) -> Result<()> {
    let most = allow(MINIONS)?;
    if most < MINIONS {
        writeln!(out, "`ulimit -Hn` allows a master {most} minions, and not {MINIONS}.\n")?;
    }
    let sizes = [most / 2, most];
    writeln!(
        out,
        "| master | minions | signed in | answered a ping | the same under a new key | other requests waited at most | the master's memory at most |\n|---|--:|--:|--:|--:|--:|--:|"
    )?;
    ours(salar, sizes, out)?;
    let size = sizes[0];
    let swarm = Swarm::sign_in(Rig::new(Make::Salt(salt_call), "")?, size)?;
    let Swarm { signed_in, peak, .. } = swarm;
    let pinged = if signed_in.count == size { swarm.ping()?.to_string() } else { "".into() };
    Ok(writeln!(out, "| Salt | {size} | {signed_in} | {pinged} | | | {peak:.0} MiB |")?)
}
