//! Handing users' text to the system's programs and files, and reading what programs answer.

use std::fmt;
use std::ops::Deref;

use salar_data::{Error, Map, Result, Value, bail, error, map};
use salar_engine::FromValue;
use salar_host::{Command, Output};

/// Text that cannot add a line to a file or to a program's input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line(String);

/// Text that a program or a file takes for one word, and never for an option.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word(String);

impl Line {
    pub fn new(text: impl Into<String>) -> Result<Self> {
        let text = text.into();
        if text.contains(|c: char| c.is_control() && c != '\t') {
            bail!("expected one line, found a line break or another control character");
        }
        Ok(Self(text))
    }
}

impl Word {
    pub fn new(text: impl Into<String>) -> Result<Self> {
        let text = text.into();
        if text.is_empty() || text.contains(|c: char| c.is_whitespace() || c.is_control()) {
            bail!("expected one word, found {text:?}");
        }
        if text.starts_with('-') {
            bail!("`{text}` starts with a dash, and would be taken for an option");
        }
        Ok(Self(text))
    }
}

macro_rules! text_types {
    ($($name:ty),*) => {$(
        impl FromValue for $name {
            const KIND: &'static str = "text";

            fn from_value(value: Value) -> Result<Self> {
                Self::new(String::from_value(value)?)
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

text_types!(Line, Word);

/// A boolean that may be written as text, as configuration files have it.
#[derive(Clone, Copy)]
pub struct Switch(pub bool);

impl FromValue for Switch {
    const KIND: &'static str = "boolean";

    fn from_value(value: Value) -> Result<Self> {
        let Some(text) = value.as_str() else { return Ok(Self(value.is_truthy())) };
        match text.trim().to_lowercase().as_str() {
            "1" | "true" | "yes" | "on" => Ok(Self(true)),
            "" | "0" | "false" | "no" | "off" | "none" => Ok(Self(false)),
            _ => bail!("expected true or false"),
        }
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_pose_as_an_option_or_a_line() {
        assert!(["-o", "a b", "a\nb", "", "a\0"].iter().all(|text| Word::new(*text).is_err()));
        assert!(["a\nb", "a\rb"].iter().all(|text| Line::new(*text).is_err()));
        assert!(Word::new("g++-12").is_ok() && Line::new("-a\tb c").is_ok());
    }
}
