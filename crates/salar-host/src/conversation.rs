//! A program that stays, and that is talked to over its standard input.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Child;

use parking_lot::Mutex;
use rustix::fs::{MemfdFlags, OFlags, fcntl_setfl, memfd_create};
use salar_data::Result;

use crate::failure::failure;
use crate::interrupt::{Cancel, Deferral, TICK};
use crate::{Command, Host, stop_family};

/// The most of its output that is given at a time. What came before that is dropped.
const PRINTED: u64 = 1 << 16;

/// The program ends when this is dropped.
pub struct Conversation {
    socket: UnixStream,
    child: Mutex<Child>,
    /// A file and not a pipe, so that it never waits for a reader. With how much has been read.
    output: Mutex<(File, u64)>,
    cancel: Cancel,
}

impl Host {
    /// Starts a program to exchange messages with. The program's standard input is a socket, on
    /// which it also answers.
    pub fn converse(&self, command: &Command) -> Result<Conversation> {
        let mut process = self.prepare(command)?;
        let program = PathBuf::from(process.get_program());
        let mut start = move || {
            let (socket, theirs) = UnixStream::pair()?;
            socket.set_read_timeout(Some(TICK))?;
            let output = File::from(memfd_create("output", MemfdFlags::CLOEXEC)?);
            fcntl_setfl(&output, OFlags::APPEND)?;
            process
                .stdin(OwnedFd::from(theirs))
                .stdout(output.try_clone()?)
                .stderr(output.try_clone()?);
            let child = Mutex::new(process.spawn()?);
            Ok(Conversation {
                socket,
                child,
                output: Mutex::new((output, 0)),
                cancel: self.cancel().clone(),
            })
        };
        start().map_err(|cause: io::Error| failure("start", &program, cause))
    }
}

impl Conversation {
    /// Returns the id of the program's process.
    pub fn id(&self) -> u32 {
        self.child.lock().id()
    }

    /// Returns what the program has written to standard output and standard error since this was
    /// last asked.
    pub fn printed(&self) -> String {
        let (file, read) = &mut *self.output.lock();
        let end = file.metadata().map_or(*read, |found| found.len());
        let start = std::mem::replace(read, end).clamp(end.saturating_sub(PRINTED), end);
        let mut bytes = vec![0; (end - start) as usize];
        file.read_exact_at(&mut bytes, start)
            .map_or_else(|_| String::new(), |()| String::from_utf8_lossy(&bytes).into())
    }

    /// Kills it if it still runs, and says how it ended.
    pub fn end(&self) -> String {
        let mut child = self.child.lock();
        let status = child.kill().and_then(|()| child.wait());
        status.map_or_else(|cause| cause.to_string(), |status| status.to_string())
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        self.end();
    }
}

impl Read for &Conversation {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let _deferral = Deferral::begin();
        loop {
            match (&self.socket).read(buffer) {
                Err(cause)
                    if matches!(
                        cause.kind(),
                        io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted
                    ) => {}
                result => return result,
            }
            if self.cancel.is_cancelled() {
                let pid = self.id();
                let is_program = |process: &crate::Process| process.pid == pid;
                if !crate::family(is_program).iter().any(|member| member.changes_packages) {
                    stop_family(is_program);
                    return Ok(0);
                }
            }
        }
    }
}

impl Write for &Conversation {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&self.socket).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
