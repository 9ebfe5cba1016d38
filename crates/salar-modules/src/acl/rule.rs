//! The parts of an entry of a list, and changing entries.

use std::path::PathBuf;

use salar_data::{FromValue, Result, Str, Value, bail};
use salar_host::{Command, HostMut};

use crate::support::Program;
use crate::support::arguments::{check_line, checked_text, forbid};

/// A `Kind` says whom an entry is for, such as `user` or `default:group`.
pub struct Kind {
    pub written: Str,
    pub default: bool,
    pub class: &'static str,
}

impl FromValue for Kind {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        let written = Str::from_value(value)?;
        let inherited = written.strip_prefix("default:").or_else(|| written.strip_prefix("d:"));
        let class = match inherited.unwrap_or(&written) {
            "user" | "u" => "user",
            "group" | "g" => "group",
            "mask" | "m" => "mask",
            "other" | "o" => "other",
            _ => bail!("expected `user`, `group`, `mask` or `other`, perhaps after `default:`"),
        };
        Ok(Self { default: inherited.is_some(), class, written })
    }
}

impl Kind {
    /// Returns the name that `setfacl` has for the entry of `holder`.
    pub fn entry(&self, holder: &Holder) -> String {
        let default = if self.default { "default:" } else { "" };
        format!("{default}{}:{}", self.class, holder.replace('\\', "\\\\"))
    }
}

checked_text! {
    /// A user or a group. Empty text is the file's own.
    Holder, |text| check_line(text).and_then(|()| forbid(text, ":,#"))
}

checked_text! {
    /// Letters such as `r-x`, or one octal digit.
    Rights, |text| {
        if !matches!(text.as_bytes(), [b'0'..=b'7']) && !text.chars().all(|it| "rwxX-".contains(it)) {
            bail!("expected letters from `rwxX-`, or one octal digit");
        }
        Ok(())
    }
}

/// Converts rights such as `rwx` or `7` to their bits.
pub fn bits(rights: &str) -> u32 {
    let bit = |letter| match letter {
        'r' => 4,
        'w' => 2,
        'x' | 'X' => 1,
        other => other.to_digit(8).unwrap_or_default(),
    };
    rights.chars().fold(0, |all, letter| all | bit(letter))
}

/// Spells bits as rights such as `r-x`.
pub fn letters(bits: u32) -> String {
    [(4, 'r'), (2, 'w'), (1, 'x')]
        .iter()
        .map(|(bit, it)| if bits & bit == 0 { '-' } else { *it })
        .collect()
}

/// The files that a program works on.
pub struct Files {
    pub paths: Vec<PathBuf>,
    pub recursive: bool,
}

impl Files {
    /// Returns the command that runs `words` on the files. Fails if there are no files.
    pub fn command(&self, words: &[&str]) -> Result<Command> {
        if self.paths.is_empty() {
            bail!("name at least one file");
        }
        let words = words.iter().chain(self.recursive.then_some(&"--recursive")).chain(&["--"]);
        // A lone dash would stand for standard input.
        let paths = self.paths.iter().map(|path| PathBuf::from(".").join(path));
        Ok(paths.fold(Command::program(words).env("LC_ALL", "C"), Command::arg))
    }

    fn setfacl(&self, host: &HostMut, option: &str) -> Result<()> {
        Program::from_command("setfacl", self.command(&["setfacl", option])?).run(host)
    }

    pub fn grant(&self, host: &HostMut, kind: &Kind, to: &[Holder], rights: &Rights) -> Result<()> {
        let rights = if rights.is_empty() { "-" } else { rights };
        let entries: Vec<_> = to.iter().map(|it| format!("{}:{rights}", kind.entry(it))).collect();
        self.setfacl(host, &format!("--modify={}", entries.join(",")))
    }

    pub fn revoke(&self, host: &HostMut, kind: &Kind, from: &[Holder]) -> Result<()> {
        let entries: Vec<_> = from.iter().map(|holder| kind.entry(holder)).collect();
        self.setfacl(host, &format!("--remove={}", entries.join(",")))
    }

    /// Removes all extended entries from the files.
    pub fn wipe(&self, host: &HostMut) -> Result<()> {
        self.setfacl(host, "--remove-all")
    }
}
