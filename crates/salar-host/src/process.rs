//! Starting commands, feeding them and collecting what they print.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Seek, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{self, Child, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Pid, Signal, kill_process_group};
use salar_data::{Result, limits};

use crate::failure::failure;
use crate::{Command, Host, HostMut, Output};

/// How often a command with a deadline is looked at once it has closed its output.
const EXIT_POLL: Duration = Duration::from_millis(20);

impl Host {
    /// Runs a command that only looks, and so may run in a dry run.
    pub fn query(&self, command: &Command) -> Result<Output> {
        let process = self.prepare(command)?;
        let program = PathBuf::from(process.get_program());
        capture(process, command).map_err(|cause| failure("run", &program, cause))
    }

    /// Runs a package manager's command that updates its index. The index is a cache, so a dry run
    /// may fill it too.
    pub fn refresh_package_index(&self, command: &Command) -> Result<Output> {
        self.query(command)
    }
}

impl HostMut {
    /// Runs a command that may change anything. A status other than zero is not an error.
    pub fn run(&self, command: &Command) -> Result<Output> {
        self.record_run(command)?;
        let output = self.query(command);
        self.forget_accounts();
        output
    }

    /// Starts a command in the background, discards its output and returns its process id.
    pub fn start(&self, command: &Command) -> Result<u32> {
        self.record_run(command)?;
        let process = self.prepare(command)?;
        let program = PathBuf::from(process.get_program());
        detach(process, command).map_err(|cause| failure("start", &program, cause))
    }
}

fn detach(mut process: process::Command, command: &Command) -> io::Result<u32> {
    // A file rather than a pipe, because this process may be gone before the input is read.
    let mut input = File::from(memfd_create("stdin", MemfdFlags::CLOEXEC)?);
    input.write_all(command.stdin.as_deref().unwrap_or_default())?;
    input.rewind()?;
    process.stdin(input).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    let mut child = process.spawn()?;
    let (pid, deadline) = (child.id(), deadline(command));
    std::thread::Builder::new().spawn(move || wait(&mut child, deadline))?;
    Ok(pid)
}

fn deadline(command: &Command) -> Option<Instant> {
    Instant::now().checked_add(command.timeout?)
}

/// Runs `process` to its end, with the input, deadline and merging that `command` asks for.
pub(crate) fn capture(mut process: process::Command, command: &Command) -> io::Result<Output> {
    let (stdout, stdout_end) = io::pipe()?;
    let (stderr, stderr_end) = if command.merge_stderr {
        (None, stdout_end.try_clone()?)
    } else {
        io::pipe().map(|(reader, writer)| (Some(reader), writer))?
    };
    let mut input = Input { pipe: None, rest: command.stdin.as_deref().unwrap_or_default() };
    if command.stdin.is_none()
        && let Ok(null) = File::open("/dev/null")
    {
        process.stdin(null);
    } else {
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&writer, true)?;
        input.pipe = Some(writer);
        process.stdin(reader);
    }
    // Without a deadline the child stays in our group, so that Ctrl-C reaches it.
    if command.timeout.is_some() {
        process.process_group(0);
    }
    let mut child = process.stdout(stdout_end).stderr(stderr_end).spawn()?;
    // Our copies of the child's ends would keep the pipes open for ever.
    drop(process);

    let deadline = deadline(command);
    let mut streams = [Some(stdout), stderr].map(|pipe| Stream { pipe, bytes: Vec::new() });
    let drained = exchange(&mut input, &mut streams, deadline);
    drop(input);
    let [stdout, stderr] = streams.map(|stream| stream.bytes);
    let (status, timed_out) = match drained {
        Ok(false) => kill(&mut child),
        _ => wait(&mut child, deadline),
    }?;
    drained?;
    let status = status.code().or(status.signal().map(|signal| -signal)).unwrap_or(-1);
    Ok(Output { pid: child.id(), status, stdout, stderr, timed_out })
}

/// A child's standard input, with the bytes that are still to be written to it.
struct Input<'a> {
    pipe: Option<PipeWriter>,
    rest: &'a [u8],
}

impl Input<'_> {
    fn feed(&mut self) {
        let Some(pipe) = &mut self.pipe else { return };
        match pipe.write(self.rest) {
            Ok(count) => self.rest = &self.rest[count..],
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {}
            // The command has closed its input, as it may.
            Err(_) => self.rest = &[],
        }
        if self.rest.is_empty() {
            self.pipe = None;
        }
    }
}

/// An output pipe of a child, with the bytes that have been read from it.
struct Stream {
    pipe: Option<PipeReader>,
    bytes: Vec<u8>,
}

impl Stream {
    fn collect(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        let Some(pipe) = &mut self.pipe else { return Ok(()) };
        let count = pipe.read(buffer)?;
        if count == 0 {
            self.pipe = None;
        }
        // Killing a command half-way could do harm, so it is left to finish unheard.
        let room = limits::TEXT - self.bytes.len();
        if room > 0 && count >= room {
            log::warn!("only the first {} MiB of a command's output are kept", limits::TEXT >> 20);
        }
        self.bytes.extend_from_slice(&buffer[..count.min(room)]);
        Ok(())
    }
}

/// Moves bytes both ways until the pipes close (true) or the deadline passes (false).
fn exchange(
    input: &mut Input<'_>,
    streams: &mut [Stream; 2],
    deadline: Option<Instant>,
) -> io::Result<bool> {
    let mut buffer = [0; 1 << 15];
    loop {
        input.feed();
        let readers = streams.iter().filter_map(|stream| stream.pipe.as_ref());
        let mut watched: Vec<_> = readers.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        watched.extend(input.pipe.iter().map(|pipe| PollFd::new(pipe, PollFlags::OUT)));
        if watched.is_empty() {
            return Ok(true);
        }
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left == Some(Duration::ZERO) {
            return Ok(false);
        }
        match poll(&mut watched, left.and_then(|left| Timespec::try_from(left).ok()).as_ref()) {
            Err(rustix::io::Errno::INTR) => continue,
            result => result?,
        };
        let ready: Vec<bool> = watched.iter().map(|fd| !fd.revents().is_empty()).collect();
        let open = streams.iter_mut().filter(|stream| stream.pipe.is_some());
        for (stream, _) in open.zip(ready).filter(|(_, ready)| *ready) {
            stream.collect(&mut buffer)?;
        }
    }
}

/// Returns the status, and whether the deadline passed.
fn wait(child: &mut Child, deadline: Option<Instant>) -> io::Result<(ExitStatus, bool)> {
    let Some(deadline) = deadline else { return Ok((child.wait()?, false)) };
    let mut pause = Duration::from_micros(50);
    while Instant::now() < deadline {
        if let Some(status) = child.try_wait()? {
            return Ok((status, false));
        }
        std::thread::sleep(pause);
        pause = EXIT_POLL.min(pause * 2);
    }
    kill(child)
}

fn kill(child: &mut Child) -> io::Result<(ExitStatus, bool)> {
    // The child is not yet reaped, so its id still names its group.
    let group = kill_process_group(Pid::from_child(child), Signal::KILL);
    // It may also have left that group.
    child.kill().or(group)?;
    Ok((child.wait()?, true))
}
