//! Stops a command whose job is cancelled.

use std::io::PipeReader;
use std::os::fd::AsRawFd;
use std::time::Instant;

use crate::family::{Process, family, stop_family};
use crate::interrupt::{Cancel, TICK};

/// A stopper ends a command's processes once its job is cancelled.
pub(crate) struct Stopper<'a> {
    cancel: &'a Cancel,
    pid: u32,
    /// When the processes were last looked at.
    looked: Option<Instant>,
}

impl<'a> Stopper<'a> {
    /// Makes a stopper for the command with this process id.
    pub(crate) fn new(cancel: &'a Cancel, pid: u32) -> Self {
        Self { cancel, pid, looked: None }
    }

    /// Stops the processes if the job is cancelled, and tells whether it did. It holds back for as
    /// long as one of them is a package manager in mid-transaction.
    pub(crate) fn stop_if_cancelled<'p>(
        &mut self,
        output: impl Iterator<Item = &'p PipeReader>,
    ) -> bool {
        if !self.cancel.is_cancelled() || self.looked.is_some_and(|then| then.elapsed() < TICK) {
            return false;
        }
        self.looked = Some(Instant::now());
        let name =
            |pipe: &PipeReader| std::fs::read_link(format!("/proc/self/fd/{}", pipe.as_raw_fd()));
        let pipes: Vec<_> = output.flat_map(name).collect();
        // One whose parent has gone is still known by its group, or by the pipe that it writes to.
        let own = std::process::id();
        let belongs = |it: &Process| {
            (it.pid == self.pid && it.parent == own) || it.group == self.pid || it.writes_to(&pipes)
        };
        if family(belongs).iter().any(|member| member.changes_packages) {
            return false;
        }
        stop_family(belongs);
        true
    }
}
