//! Starting commands, feeding them and collecting what they print.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{self, Child, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{MemfdFlags, OFlags, fcntl_setfl, memfd_create};
use rustix::process::{Pid, Signal, kill_process_group};
use salar_data::clip::Clipped;
use salar_data::{ErrorKind, Result, ahead, bail, error, limits};

use crate::failure::failure;
use crate::interrupt::{Cancel, Deferral, TICK};
use crate::last_line::{self, LastLine};
use crate::stopper::Stopper;
use crate::{Command, Host, HostMut, Output, sys};

/// The variable that tells a command in the background which process has started it.
pub const DETACHED_FROM: &str = "SALAR_DETACHED_FROM";
/// How often a command is looked at once it has closed its output.
const EXIT_POLL: Duration = Duration::from_millis(20);

impl Host {
    /// Runs a command that only looks, and so may run in a dry run.
    pub fn query(&self, command: &Command) -> Result<Output> {
        ahead::effect();
        crate::footprint::note(|footprint| footprint.has_run = true);
        let process = self.prepare(command)?;
        let program = PathBuf::from(process.get_program());
        let _deferral = Deferral::begin();
        let mut last_line = LastLine::new(command.shows_progress.then_some(self));
        let ended = if command.is_uninterruptible {
            capture_apart(process, command, &mut last_line)
        } else {
            self.cancel().check()?;
            capture(process, command, self.cancel(), &mut last_line)
        };
        let output = ended.map_err(|cause| failure("run", &program, cause))?;
        // Ctrl-C reaches a command directly, so it may have ended before it could be stopped.
        if !command.is_uninterruptible && output.status != 0 && self.cancel().is_cancelled() {
            let stopped = error!("the job was interrupted, and {} was stopped", program.display());
            return Err(stopped.with_kind(ErrorKind::Cancelled));
        }
        if output.is_cut && command.kept_output.is_none() {
            bail!("{} printed more than {} MiB", program.display(), limits::TEXT >> 20);
        }
        Ok(output)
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

/// Returns a command's input as a file. Unlike a pipe, it outlasts this process.
fn input_file(command: &Command) -> io::Result<File> {
    let mut input = File::from(memfd_create("stdin", MemfdFlags::CLOEXEC)?);
    input.write_all(command.stdin.as_deref().unwrap_or_default())?;
    input.rewind().map(|()| input)
}

fn detach(mut process: process::Command, command: &Command) -> io::Result<u32> {
    process.stdin(input_file(command)?).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child =
        process.env(DETACHED_FROM, process::id().to_string()).process_group(0).spawn()?;
    let (pid, deadline) = (child.id(), deadline(command));
    std::thread::Builder::new().spawn(move || match deadline {
        Some(_) => wait(&mut child, deadline, &mut || {}).map(drop),
        None => child.wait().map(drop),
    })?;
    Ok(pid)
}

fn deadline(command: &Command) -> Option<Instant> {
    Instant::now().checked_add(command.timeout?)
}

fn buffer(command: &Command) -> Clipped {
    Clipped::new(command.kept_output.unwrap_or(limits::TEXT))
}

fn output(child: &Child, ending: (ExitStatus, bool), printed: [Clipped; 2]) -> Output {
    let (status, timed_out) = ending;
    let status = status.code().or(status.signal().map(|signal| -signal)).unwrap_or(-1);
    let is_cut = printed.iter().any(Clipped::is_cut);
    let [stdout, stderr] = printed.map(Clipped::finish);
    Output { pid: child.id(), status, stdout, stderr, timed_out, is_cut }
}

/// Runs `process` in a session of its own and with files for its streams, so that neither a signal
/// nor the end of this process disturbs it.
fn capture_apart(
    mut process: process::Command,
    command: &Command,
    last_line: &mut LastLine,
) -> io::Result<Output> {
    let file = || {
        let file = File::from(memfd_create("output", MemfdFlags::CLOEXEC)?);
        fcntl_setfl(&file, OFlags::APPEND)?;
        io::Result::Ok(file)
    };
    let mut files = [file()?, file()?];
    let errors = files[usize::from(!command.merge_stderr)].try_clone()?;
    process.stdin(input_file(command)?).stdout(files[0].try_clone()?).stderr(errors);
    sys::start_session(&mut process);
    let mut child = process.spawn()?;
    let mut has_warned = false;
    let (mut seen, mut end) = ([0; 2], [0; 4 * last_line::LONGEST]);
    let ending = wait(&mut child, deadline(command), &mut || {
        if last_line.is_due() {
            for (stream, (file, seen)) in files.iter().zip(&mut seen).enumerate() {
                while let Ok(count @ 1..) = file.read_at(&mut end, *seen) {
                    last_line.push(stream, &end[..count]);
                    *seen += count as u64;
                }
            }
            last_line.report();
        }
        if crate::interrupt::is_requested() && !std::mem::replace(&mut has_warned, true) {
            log::warn!("a command that must not be cut short is left to finish first");
        }
    })?;
    let mut printed = [buffer(command), buffer(command)];
    let mut piece = [0; 1 << 15];
    for (file, kept) in files.iter_mut().zip(&mut printed) {
        file.rewind()?;
        while let count @ 1.. = file.read(&mut piece)? {
            kept.push(&piece[..count]);
        }
    }
    Ok(output(&child, ending, printed))
}

/// Runs `process` to its end, with the input, deadline and merging that `command` asks for. Once
/// `cancel` is set, the process is stopped with all that it has started.
pub(crate) fn capture(
    mut process: process::Command,
    command: &Command,
    cancel: &Cancel,
    last_line: &mut LastLine,
) -> io::Result<Output> {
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
    // Without a deadline the child stays in our group, so that it can use the terminal.
    if command.timeout.is_some() {
        process.process_group(0);
    }
    let mut child = process.stdout(stdout_end).stderr(stderr_end).spawn()?;
    // Our copies of the child's ends would keep the pipes open for ever.
    drop(process);

    let deadline = deadline(command);
    let mut streams = [Some(stdout), stderr].map(|pipe| Stream { pipe, kept: buffer(command) });
    let mut stopper = Stopper::new(cancel, child.id());
    let drained = exchange(&mut input, &mut streams, deadline, &mut stopper, last_line);
    drop(input);
    let ending = match drained {
        Ok(false) => kill(&mut child),
        _ => wait(&mut child, deadline, &mut || _ = stopper.stop_if_cancelled(pipes(&streams))),
    }?;
    drained?;
    if !ending.0.success() {
        // A shell that Ctrl-C has ended leaves its background commands behind.
        Stopper::new(cancel, child.id()).stop_if_cancelled(pipes(&streams));
    }
    Ok(output(&child, ending, streams.map(|stream| stream.kept)))
}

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

struct Stream {
    pipe: Option<PipeReader>,
    kept: Clipped,
}

impl Stream {
    /// Reads what is ready into `buffer`, keeps it, and returns it.
    fn collect<'a>(&mut self, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
        let Some(pipe) = &mut self.pipe else { return Ok(&[]) };
        let count = pipe.read(buffer)?;
        if count == 0 {
            self.pipe = None;
        }
        self.kept.push(&buffer[..count]);
        Ok(&buffer[..count])
    }
}

fn pipes(streams: &[Stream; 2]) -> impl Iterator<Item = &PipeReader> {
    streams.iter().filter_map(|stream| stream.pipe.as_ref())
}

/// Moves bytes both ways until the pipes close or the command is stopped (true), or until the
/// deadline passes (false).
fn exchange(
    input: &mut Input<'_>,
    streams: &mut [Stream; 2],
    deadline: Option<Instant>,
    stopper: &mut Stopper,
    last_line: &mut LastLine,
) -> io::Result<bool> {
    let mut buffer = [0; 1 << 15];
    loop {
        input.feed();
        let is_open = input.pipe.is_some() || streams.iter().any(|stream| stream.pipe.is_some());
        if !is_open || stopper.stop_if_cancelled(pipes(streams)) {
            return Ok(true);
        }

        let mut watched: Vec<_> =
            pipes(streams).map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        watched.extend(input.pipe.iter().map(|pipe| PollFd::new(pipe, PollFlags::OUT)));
        let left = deadline.map_or(TICK, |it| it.saturating_duration_since(Instant::now()));
        if left.is_zero() {
            return Ok(false);
        }
        match poll(&mut watched, Timespec::try_from(left.min(TICK)).ok().as_ref()) {
            Err(rustix::io::Errno::INTR) => continue,
            result => result?,
        };
        let ready: Vec<bool> = watched.iter().map(|fd| !fd.revents().is_empty()).collect();
        let open = streams.iter_mut().enumerate().filter(|(_, stream)| stream.pipe.is_some());
        for ((number, stream), _) in open.zip(ready).filter(|(_, ready)| *ready) {
            last_line.push(number, stream.collect(&mut buffer)?);
        }
        last_line.report();
    }
}

/// Returns the status, and whether the deadline passed. It calls `meanwhile` between its looks.
fn wait(
    child: &mut Child,
    deadline: Option<Instant>,
    meanwhile: &mut dyn FnMut(),
) -> io::Result<(ExitStatus, bool)> {
    if let Some(status) = child.try_wait()? {
        return Ok((status, false));
    }
    // With this, the wait ends the moment that the child does. Old kernels lack it.
    let exit =
        rustix::process::pidfd_open(Pid::from_child(child), rustix::process::PidfdFlags::empty());
    let mut pause = if exit.is_ok() { EXIT_POLL } else { Duration::from_micros(50) };
    while deadline.is_none_or(|deadline| Instant::now() < deadline) {
        let mut watched: Vec<_> = exit.iter().map(|it| PollFd::new(it, PollFlags::IN)).collect();
        // A signal only ends the pause early.
        let _ = poll(&mut watched, Timespec::try_from(pause).ok().as_ref());
        if let Some(status) = child.try_wait()? {
            return Ok((status, false));
        }
        meanwhile();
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
