//! The ways in which a controller reaches an agent.

use std::io::{Read, Write};
use std::sync::Arc;

use salar_data::Result;

use crate::Ssh;

/// A way to reach one target, as root.
pub trait Transport: Send + Sync {
    /// Returns the target's name, which is also its id.
    fn name(&self) -> &str;

    /// Returns the server that carries the connection, for messages.
    fn server(&self) -> String;

    /// Returns the target's architecture, as `uname -m` gives it.
    fn architecture(&self) -> &str;

    fn start(&self, argv: &[&str]) -> Result<Process>;

    /// Writes a program that only root may read, in `folder`. That is made private if it is new.
    fn upload(&self, folder: &str, name: &str, content: &mut dyn Read) -> Result<()>;
}

/// A program that runs on a target.
pub struct Process {
    pub stdin: Box<dyn Write + Send>,
    pub stdout: Box<dyn Read + Send>,
    pub stderr: Box<dyn Read + Send>,
    /// Ends the program, and makes reads and writes that are under way fail.
    pub abort: Arc<dyn Fn() + Send + Sync>,
}

/// The route by which an agent is reached. A reference to either kind converts to it.
#[derive(Clone, Copy)]
pub enum Route<'a> {
    Transport(&'a dyn Transport),
    /// Logging in is slow, so one shell finds, receives and starts the binary.
    Ssh(&'a Ssh),
}

impl Route<'_> {
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Transport(transport) => transport.name(),
            Self::Ssh(ssh) => ssh.id(),
        }
    }

    pub(crate) fn server(&self) -> String {
        match self {
            Self::Transport(transport) => transport.server(),
            Self::Ssh(ssh) => ssh.server(),
        }
    }
}

impl<'a, T: Transport> From<&'a T> for Route<'a> {
    fn from(transport: &'a T) -> Self {
        Self::Transport(transport)
    }
}

impl<'a> From<&'a Ssh> for Route<'a> {
    fn from(ssh: &'a Ssh) -> Self {
        Self::Ssh(ssh)
    }
}
