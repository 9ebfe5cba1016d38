//! Running the system's programs, and reading what they answer.

use std::ffi::OsStr;

use salar_data::{Error, Map, Result, error, map};
use salar_host::{Command, HostMut, Output};

/// Runs a program that must succeed.
pub fn run<T: AsRef<OsStr>>(host: &HostMut, argv: &[T]) -> Result<()> {
    let name = argv.first().map(|name| name.as_ref().to_string_lossy()).unwrap_or_default();
    stdout(&name, host.run(&Command::program(argv))?).map(drop)
}

/// A program whose output will be parsed, and so must not be translated.
pub fn untranslated<'a>(argv: impl IntoIterator<Item = &'a str>) -> Command {
    Command::program(argv).env("LC_ALL", "C")
}

/// What a program printed, or if it failed, its complaint.
pub fn stdout(program: &str, output: Output) -> Result<String> {
    if output.success() {
        Ok(output.stdout_text().into())
    } else {
        Err(complaint(program, &output))
    }
}

pub fn complaint(program: &str, output: &Output) -> Error {
    let said = if output.stderr.is_empty() { output.stdout_text() } else { output.stderr_text() };
    match said.trim() {
        "" => error!("`{program}` failed with status {}", output.status),
        said => error!("`{program}` failed with status {}: {said}", output.status),
    }
}

/// How a program ended, as `cmd.run_all` tells it.
pub fn report(output: &Output) -> Map {
    map! {
        "pid" => output.pid,
        "retcode" => output.status,
        "stdout" => output.stdout_text().trim_end(),
        "stderr" => output.stderr_text().trim_end(),
    }
}
