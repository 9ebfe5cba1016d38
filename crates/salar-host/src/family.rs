//! Finds and stops all the processes of a command.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, getpid, kill_process};

/// How long processes get to end by themselves before they are killed.
const GRACE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(20);

/// A process that is alive, as `/proc` describes it.
#[derive(Clone, Copy)]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    pub group: u32,
    pub session: u32,
    /// The clock tick at which it started, which tells it from a later process with its id.
    pub born: u64,
    /// The process is a package manager, which must not be stopped in mid-transaction.
    pub changes_packages: bool,
}

impl crate::HostMut {
    /// Sends a signal to a process, and tells whether there was one.
    pub fn signal(&self, pid: u32, number: i32) -> salar_data::Result<bool> {
        let signal = Signal::from_named_raw(number)
            .ok_or_else(|| salar_data::error!("there is no signal {number}"))?;
        let Some(process) = Process::find(pid) else { return Ok(false) };
        process
            .signal(signal)
            .map(|()| true)
            .map_err(|cause| salar_data::error!("cannot signal process {pid}: {cause}"))
    }
}

impl Process {
    /// Looks a process up, and returns `None` if it has ended.
    pub fn find(pid: u32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let (name, rest) = stat.split_once(" (")?.1.rsplit_once(") ")?;
        let fields: Vec<_> = rest.split(' ').collect();
        let changes_packages = ["dnf", "dnf5", "dpkg", "rpm", "yum"].contains(&name);
        let number = |index: usize| fields.get(index)?.parse().ok();
        let born = fields.get(19)?.parse().ok().filter(|_| fields[0] != "Z")?;
        Some(Self {
            pid,
            parent: number(1)?,
            group: number(2)?,
            session: number(3)?,
            born,
            changes_packages,
        })
    }

    /// Tells whether the process's standard output or standard error is one of these pipes.
    pub(crate) fn writes_to(&self, pipes: &[PathBuf]) -> bool {
        let target = |stream| fs::read_link(format!("/proc/{}/fd/{stream}", self.pid));
        [1, 2].into_iter().any(|stream| target(stream).is_ok_and(|pipe| pipes.contains(&pipe)))
    }

    /// Sends the process a signal. One that has ended meanwhile is no error.
    pub fn signal(&self, signal: Signal) -> std::io::Result<()> {
        match Pid::from_raw(self.pid as i32).map(|pid| kill_process(pid, signal)) {
            None | Some(Ok(()) | Err(rustix::io::Errno::SRCH)) => Ok(()),
            Some(Err(cause)) => Err(cause.into()),
        }
    }
}

/// Returns the other processes that `is_root` picks, and all that they have started.
pub fn family(is_root: impl Fn(&Process) -> bool) -> Vec<Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let others = pids.filter(|pid| *pid != getpid().as_raw_pid() as u32).filter_map(Process::find);
    let (mut members, mut rest): (Vec<_>, Vec<_>) = others.partition(is_root);
    let mut next = 0;
    while let Some(parent) = members.get(next).map(|member| member.pid) {
        members.extend(rest.extract_if(.., |process| process.parent == parent));
        next += 1;
    }
    members
}

/// Asks the processes of [`family`] to end, and kills those that are still there after a few
/// seconds. A process that leads a session of its own is left alone with all of that session: it
/// is a package manager or a daemon.
pub fn stop_family(is_root: impl Fn(&Process) -> bool) {
    let session = Process::find(std::process::id()).map(|own| own.session);
    let started = Instant::now();
    let mut known: Vec<Process> = Vec::new();
    loop {
        let is_known =
            |it: &Process| known.iter().any(|one| (one.pid, one.born) == (it.pid, it.born));
        let mut members = family(|process| is_root(process) || is_known(process));
        members.retain(|member| Some(member.session) == session || is_root(member));
        let is_late = started.elapsed() > GRACE;
        // What a process starts once it was asked to end is its tidying up, and gets the same time.
        for member in members.iter().filter(|_| is_late || known.is_empty()) {
            // Another user's process cannot be stopped.
            let _ = member.signal(if is_late { Signal::KILL } else { Signal::TERM });
        }
        if members.is_empty() || is_late {
            return;
        }
        known = members;
        std::thread::sleep(PAUSE);
    }
}
