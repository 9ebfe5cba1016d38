//! A second process that outlives the agent. When a controller goes away, the server kills the
//! agent outright, so the agent cannot itself stop its commands or remove its files.

use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{self};
use salar_data::{Context, Result};
use salar_host::interrupt::TICK;
use salar_host::{Host, OwnFiles, Process, family, stop_family};

pub(super) struct Reaper(Child);

impl Reaper {
    /// Puts the agent in a session of its own, by which its commands are found.
    pub(super) fn start(litter: Option<&PathBuf>) -> Result<Self> {
        // This fails only if the agent leads a process group already, and then most often a session
        // too.
        let _ = process::setsid();
        let mut command = Command::new("/proc/self/exe");
        command
            .arg0("salar")
            .args(["agent", "--reap", &std::process::id().to_string()])
            .args(litter);
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        command.spawn().map(Self).context(|| "cannot start the agent's second process")
    }

    /// Tells the reaper that it is no longer needed, and waits for it to end.
    pub(super) fn dismiss(mut self) {
        // If it has died, there is nothing to dismiss.
        let _ = self.0.stdin.take().map(|mut stdin| stdin.write_all(b"."));
        let _ = self.0.wait();
    }
}

/// Waits for the agent to end. If it was not dismissed first, stops what the agent started, as
/// Ctrl-C would have at a terminal, and removes `litter`.
pub fn watch(host: &Host, agent: i32, litter: Option<&Path>) -> Result<()> {
    if std::io::stdin().read(&mut [0]).is_ok_and(|count| count > 0) {
        return Ok(());
    }

    let agent = agent.unsigned_abs();
    let belongs = |process: &Process| process.session == agent || process.group == agent;
    while family(belongs).iter().any(|member| member.changes_packages) {
        std::thread::sleep(TICK);
    }
    stop_family(belongs);
    host.sweep_scratch();
    litter.map(|folder| OwnFiles::new(host, folder).remove(folder)).transpose().map(drop)
}
