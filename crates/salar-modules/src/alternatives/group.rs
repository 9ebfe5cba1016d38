//! The alternatives that share one name.

use std::path::Path;

use salar_data::{Arguments, FromValue, Result, Value, bail};
use salar_host::{Host, HostMut};

use crate::support::Program;
use crate::support::arguments::{Line, Word};

/// Where Debian's and Red Hat's tools keep a file for each name. Both start with the mode and the link.
const RECORDS: [&str; 2] = ["/var/lib/dpkg/alternatives", "/var/lib/alternatives"];

/// Add a program to the alternatives of a name, or give it a new link or priority.
#[derive(Arguments)]
pub struct Install {
    /// The name of the group, such as `editor`.
    pub name: Group,
    /// The link that users run, such as `/usr/bin/editor`.
    pub link: Absolute,
    /// The program.
    pub path: Absolute,
    /// In automatic mode, the highest is chosen.
    pub priority: i64,
}

/// An `Absolute` is an argument that must be an absolute path.
pub struct Absolute(pub Line);

impl FromValue for Absolute {
    const KIND: &'static str = "path";

    fn from_value(value: Value) -> Result<Self> {
        match Line::from_value(value)? {
            path if path.starts_with('/') => Ok(Self(path)),
            _ => bail!("expected an absolute path"),
        }
    }
}

/// A `Group` is the name of a group of alternatives, such as `editor`.
pub struct Group(pub Word);

impl FromValue for Group {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        match Word::from_value(value)? {
            name if name.contains('/') => {
                bail!("`{name}` has a slash, and so is not the name of alternatives")
            }
            name => Ok(Self(name)),
        }
    }
}

/// A `Record` holds what is recorded of a group. It is empty when there is no such group.
pub struct Record(Vec<String>);

impl Record {
    pub fn is_automatic(&self) -> bool {
        self.0.first().is_some_and(|mode| mode == "auto")
    }

    /// Returns the path of the group's link.
    pub fn link(&self) -> Option<&str> {
        self.0.get(1).map(String::as_str)
    }

    /// Returns the priority of `path`, if it is one of the alternatives. Red Hat may put `@family@`
    /// before it.
    pub fn priority(&self, path: &str) -> Option<i64> {
        let number = |line: &str| line.rsplit('@').next()?.split(' ').next()?.parse().ok();
        self.0.windows(2).skip(2).find_map(|pair| number(&pair[1]).filter(|_| pair[0] == path))
    }
}

impl Group {
    /// Reads what `update-alternatives` has recorded of the group.
    pub fn record(&self, host: &Host) -> Result<Record> {
        let folder = RECORDS.iter().find(|folder| host.is_dir(folder)).unwrap_or(&RECORDS[0]);
        let text = host.read_lossy(Path::new(folder).join(&*self.0))?.unwrap_or_default();
        Ok(Record(text.lines().map(String::from).collect()))
    }

    /// Returns the alternative that is in use.
    pub fn current(&self, host: &Host) -> Result<Option<String>> {
        Ok(host
            .read_link(Path::new("/etc/alternatives").join(&*self.0))?
            .map(|it| it.display().to_string()))
    }

    /// Returns what `update-alternatives --display` says about the group.
    pub fn display(&self, host: &Host) -> Result<String> {
        Ok(Program::new(["update-alternatives", "--display", &self.0])
            .read(host)?
            .trim_end()
            .into())
    }

    /// Runs the tool with `option`, this name and `operands`.
    pub fn run(&self, host: &HostMut, option: &str, operands: &[&str]) -> Result<String> {
        run(host, &[&[option, &self.0], operands].concat())
    }
}

impl Install {
    /// Registers the alternative with `update-alternatives --install`.
    pub fn run(&self, host: &HostMut) -> Result<String> {
        run(
            host,
            &["--install", &self.link.0, &self.name.0, &self.path.0, &self.priority.to_string()],
        )
    }
}

/// Runs `update-alternatives` and returns what it printed. Red Hat has the tool under Debian's name
/// too.
fn run(host: &HostMut, words: &[&str]) -> Result<String> {
    let output =
        Program::new(["update-alternatives"].iter().chain(words).copied()).attempt(host)?;
    Ok(Program::stdout("update-alternatives", output)?.trim_end().into())
}
