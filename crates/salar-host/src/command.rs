//! The description of a command to run, and of how it ended.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::Duration;

/// A command to run. It has no `Debug`, because its line, input and environment may hold secrets.
#[derive(Clone, Default)]
#[must_use]
pub struct Command {
    pub(crate) argv: Vec<OsString>,
    /// Set when `argv` is a shell, `-c` and a line.
    pub(crate) is_shell: bool,
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) in_home: bool,
    pub(crate) env: Vec<(String, String)>,
    pub(crate) clean_env: bool,
    pub(crate) prepend_path: Option<String>,
    pub(crate) runas: Option<String>,
    pub(crate) group: Option<String>,
    pub(crate) umask: Option<u32>,
    pub(crate) stdin: Option<Vec<u8>>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) merge_stderr: bool,
    pub(crate) is_uninterruptible: bool,
    pub(crate) shows_progress: bool,
    pub(crate) kept_output: Option<usize>,
}

impl Command {
    /// Makes a command from a line for a shell to interpret.
    pub fn shell(line: &str) -> Self {
        Self { is_shell: true, ..Self::program(["/bin/sh", "-c", line]) }
    }

    /// Makes a command from a program and its arguments, which no shell sees.
    pub fn program(argv: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self {
            argv: argv.into_iter().map(|word| word.as_ref().into()).collect(),
            ..Self::default()
        }
    }

    /// Chooses the shell of a [`Command::shell`]. A [`Command::program`] has none.
    pub fn shell_program(mut self, path: impl AsRef<OsStr>) -> Self {
        if let (true, Some(program)) = (self.is_shell, self.argv.first_mut()) {
            *program = path.as_ref().into();
        }
        self
    }

    pub fn arg(mut self, word: impl AsRef<OsStr>) -> Self {
        self.argv.push(word.as_ref().into());
        self
    }

    pub fn cwd(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cwd = Some(folder.into());
        self
    }

    /// Starts a command that has no `cwd` in the user's home, or in `/` if there is none, as Salt's
    /// commands do.
    pub fn in_home(mut self) -> Self {
        self.in_home = true;
        self
    }

    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Inherits no variables.
    pub fn clean_env(mut self) -> Self {
        self.clean_env = true;
        self
    }

    /// Puts folders, joined by `:`, in front of the `PATH`.
    pub fn prepend_path(mut self, folders: impl Into<String>) -> Self {
        self.prepend_path = Some(folders.into());
        self
    }

    /// Runs as this user, with their groups and their login environment, by default in their home.
    pub fn runas(mut self, user: impl Into<String>) -> Self {
        self.runas = Some(user.into());
        self
    }

    /// Runs with this primary group.
    pub fn group(mut self, group: impl Into<String>) -> Self {
        self.group = Some(group.into());
        self
    }

    pub fn umask(mut self, umask: u32) -> Self {
        self.umask = Some(umask & 0o777);
        self
    }

    /// Sets what the command reads. By default it reads nothing.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = Some(bytes.into());
        self
    }

    /// Kills the command's whole process group after this long.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    /// Sends standard error to standard output.
    pub fn merge_stderr(mut self) -> Self {
        self.merge_stderr = true;
        self
    }

    /// Lets the command finish even if the job is interrupted or salar is killed, as a package manager
    /// must. It has no terminal.
    pub fn uninterruptible(mut self) -> Self {
        self.is_uninterruptible = true;
        self.showing_progress()
    }

    /// Has the command's last line of output shown while it runs for long.
    pub fn showing_progress(mut self) -> Self {
        self.shows_progress = true;
        self
    }

    /// Keeps at most this many bytes of each stream, from its head and its tail. Without this, output
    /// past the limit on text is an error.
    pub fn keeping_output(mut self, limit: usize) -> Self {
        self.kept_output = Some(limit);
        self
    }
}

/// The output of a command, and how it ended.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    pub pid: u32,
    /// The exit status, or minus the signal that killed it, as in Python.
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub timed_out: bool,
    /// The middle of a stream is left out.
    pub is_cut: bool,
}

impl Output {
    pub fn success(&self) -> bool {
        self.status == 0 && !self.timed_out
    }

    pub fn stdout_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.stdout)
    }

    pub fn stderr_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.stderr)
    }
}
