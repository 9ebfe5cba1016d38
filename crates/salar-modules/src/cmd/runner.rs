//! The two ways in which a `cmd` state runs a command.

use std::ops::Deref;

use salar_data::{Result, bail};
use salar_host::{Command, Host, HostMut, Output};

/// A runner runs a command with the rights that its purpose gives it.
#[derive(Clone, Copy)]
pub(super) enum Runner<'a> {
    /// The command is the real one, which may change anything.
    Changing(&'a HostMut),
    /// The command is a `test_name`, with which a dry run asks what the real one would do.
    Testing(&'a Host),
}

impl Runner<'_> {
    /// Runs a command to its end.
    pub(super) fn run(self, command: &Command) -> Result<Output> {
        match self {
            Self::Changing(host) => host.run(command),
            Self::Testing(host) => host.query(command),
        }
    }

    /// Starts a command in the background, and returns its process id.
    pub(super) fn start(self, command: &Command) -> Result<u32> {
        match self {
            Self::Changing(host) => host.start(command),
            Self::Testing(_) => bail!("with `bg`, the answer of `test_name` would never be read"),
        }
    }
}

impl Deref for Runner<'_> {
    type Target = Host;

    fn deref(&self) -> &Host {
        match self {
            Self::Changing(host) => host,
            Self::Testing(host) => host,
        }
    }
}
