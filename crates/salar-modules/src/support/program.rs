//! Finding and running the system's programs, and explaining their failures.

use std::ffi::OsStr;

use salar_data::{Error, Map, Result, Value, error, json, map};
use salar_host::{Command, Host, HostMut, Output};

/// A program with its arguments, and the name by which an error refers to it.
#[must_use]
#[derive(Clone)]
pub struct Program {
    name: String,
    command: Command,
}

impl Program {
    /// Prepares a program to run untranslated, so that its output can be parsed.
    pub fn new<'a>(argv: impl IntoIterator<Item = &'a str>) -> Self {
        Self::localized(argv).env("LC_ALL", "C")
    }

    /// Prepares a program to run in salar's own locale. Its output must not be parsed.
    pub fn localized(argv: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        let mut argv = argv.into_iter().peekable();
        let name = argv.peek().map(|name| name.as_ref().to_string_lossy().into_owned());
        Self::from_command(name.unwrap_or_default(), Command::program(argv))
    }

    /// Takes a command as it is, and calls it `name` in errors.
    pub fn from_command(name: impl Into<String>, command: Command) -> Self {
        Self { name: name.into(), command }
    }

    /// Tells whether a program is on the `PATH`.
    pub fn is_installed(host: &Host, name: &str) -> bool {
        host.which(name).is_some()
    }

    /// Returns the first of `names` that is on the `PATH`.
    pub fn find<'a>(host: &Host, names: &[&'a str]) -> Option<&'a str> {
        names.iter().copied().find(|name| Self::is_installed(host, name))
    }

    /// Sets the name that errors use, which is otherwise the first word of the command.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    pub fn arg(self, word: impl AsRef<OsStr>) -> Self {
        Self { command: self.command.arg(word), ..self }
    }

    pub fn args(self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        words.into_iter().fold(self, Self::arg)
    }

    /// Adds an option and its value, if there is a value.
    pub fn option(self, name: &str, value: Option<impl std::fmt::Display>) -> Self {
        self.args(value.into_iter().flat_map(|value| [name.into(), value.to_string()]))
    }

    /// Adds a word if `is_wanted`.
    pub fn flag(self, word: &str, is_wanted: bool) -> Self {
        self.args(is_wanted.then_some(word))
    }

    /// Has the program run as a user, in that user's home, if one is named.
    pub fn runas(self, user: Option<&str>) -> Self {
        user.into_iter().fold(self, |it, user| it.with(|command| command.runas(user).in_home()))
    }

    /// Sets more on the command.
    pub fn with(self, change: impl FnOnce(Command) -> Command) -> Self {
        Self { command: change(self.command), ..self }
    }

    /// Runs a program that only looks and must succeed, and returns the JSON that it printed.
    pub fn read_json(&self, host: &Host) -> Result<Value> {
        json::load_str(&self.read(host)?)
            .map_err(|error| error.context(format_args!("the output of `{}`", self.name)))
    }

    /// Runs a program that may change the machine and must succeed, and returns what it printed.
    pub fn output(&self, host: &HostMut) -> Result<String> {
        Self::stdout(&self.name, self.attempt(host)?).map(|text| text.trim_end().into())
    }

    pub fn env(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { command: self.command.env(name, value), ..self }
    }

    pub fn stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { command: self.command.stdin(bytes), ..self }
    }

    /// Lets the program finish even if the job is interrupted.
    pub fn uninterruptible(self) -> Self {
        Self { command: self.command.uninterruptible(), ..self }
    }

    /// Returns the command, for a caller that sets more on it or runs it in another way.
    pub fn into_command(self) -> Command {
        self.command
    }

    /// Runs a program that only looks, and returns its output whatever its status.
    pub fn query(&self, host: &Host) -> Result<Output> {
        host.query(&self.command)
    }

    /// Runs a program that only looks and must succeed, and returns what it printed.
    pub fn read(&self, host: &Host) -> Result<String> {
        Self::stdout(&self.name, self.query(host)?)
    }

    /// Runs a program that may change the machine, and returns its output whatever its status.
    pub fn attempt(&self, host: &HostMut) -> Result<Output> {
        host.run(&self.command)
    }

    /// Runs a program that may change the machine and must succeed.
    pub fn run(&self, host: &HostMut) -> Result<()> {
        Self::stdout(&self.name, self.attempt(host)?).map(drop)
    }

    /// Returns what the program `name` printed, or its [`Program::failure`] if it failed.
    pub fn stdout(name: &str, output: Output) -> Result<String> {
        if output.success() {
            Ok(output.stdout_text().into())
        } else {
            Err(Self::failure(name, &output))
        }
    }

    /// Returns the error for a program that failed, with its status and what it said.
    pub fn failure(name: &str, output: &Output) -> Error {
        let said =
            if output.stderr.is_empty() { output.stdout_text() } else { output.stderr_text() };
        match said.trim() {
            "" => error!("`{name}` failed with status {}", output.status),
            said => error!("`{name}` failed with status {}: {said}", output.status),
        }
    }

    /// Describes how a program ended, in the form that `cmd.run_all` returns.
    pub fn report(output: &Output) -> Map {
        map! {
            "pid" => output.pid,
            "retcode" => output.status,
            "stdout" => output.stdout_text().trim_end(),
            "stderr" => output.stderr_text().trim_end(),
        }
    }
}
