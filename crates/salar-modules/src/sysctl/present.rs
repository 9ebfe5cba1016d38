use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use salar_data::{Arguments, FromValue, Result, Value, map};
use salar_engine::{Call, Function, Outcome, Plan, State, Step};
use salar_host::{Host, HostMut};

use super::parameter::{Parameter, default_config, setting};
use crate::support::TextFile;
use crate::support::arguments::Trimmed;

const HEADING: &str = "#\n# Kernel sysctl configuration\n#\n";

/// Set a parameter in the running kernel, and in a file for the next boot. The function returns
/// `Updated` or `Already set`.
#[derive(Arguments)]
pub struct Present {
    /// The parameter, such as `vm.swappiness`.
    name: Parameter,
    /// Its value.
    value: Value,
    /// The file. By default `/etc/sysctl.d/99-salt.conf`, or without systemd, `/etc/sysctl.conf`.
    config: Option<PathBuf>,
}

/// `Work` holds the value to give the kernel and the file to save, each if it is needed.
pub struct Work {
    running: Option<Trimmed>,
    file: Option<TextFile>,
}

impl Present {
    fn text(&self) -> Result<Trimmed> {
        Trimmed::from_value(self.value.clone()).map_err(|error| error.context("argument `value`"))
    }

    fn config(&self, host: &Host) -> &Path {
        self.config.as_deref().unwrap_or(Path::new(default_config(host)))
    }

    fn work(&self, host: &Host) -> Result<Option<Work>> {
        let (name, value) = (&*self.name, self.text()?);
        self.name.require(host)?;
        let is_right = |old: &str| old.split_whitespace().eq(value.0.split_whitespace());
        let mut config = TextFile::read(host, self.config(host))?;
        if !config.existed {
            config.lines = HEADING.into();
        }
        let verdict = |line: &str| {
            setting(line).filter(|(key, _)| self.name.is(key)).map(|(_, old)| is_right(old))
        };
        let mut file = None;
        // The last line is the one that counts.
        if config.lines.iter().rev().find_map(|line| verdict(&line.to_str_lossy())) != Some(true) {
            config.lines.set(&format!("{name} = {}", value.0), |line| verdict(line) == Some(false));
            file = Some(config);
        }
        // Some can only be written.
        let running = (!self.name.get(host).is_ok_and(|old| is_right(&old))).then_some(value);
        Ok((file.is_some() || running.is_some()).then_some(Work { running, file }))
    }

    /// Sets the value and saves it. The kernel comes first, so that a value that it refuses is not
    /// kept for the next boot.
    fn perform(&self, host: &HostMut, work: Work) -> Result<()> {
        work.running.map_or(Ok(()), |value| self.name.set(host, &value.0))?;
        work.file.map_or(Ok(()), |file| file.write_with_folders(host))
    }
}

impl State for Present {
    type Work = Work;
    const EDITS: bool = true;

    fn makes(&self, cx: &Step, _: &Path) -> Result<Vec<PathBuf>> {
        Ok(vec![self.config(cx.host).into()])
    }

    fn lint(&self, _: &Step) -> Result<()> {
        self.text().map(drop)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let (name, value) = (&self.name, &self.value);
        Ok(match self.work(cx.host)? {
            None => Plan::unchanged(format!("{name} is {value}")),
            Some(work) => {
                Plan::change(work, Outcome::pending(format!("{name} would be set to {value}")))
            }
        })
    }

    fn apply(&self, work: Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        self.perform(host, work)?;
        Ok(Outcome::success(format!("{} was set to {}", self.name, self.value))
            .changes(map! { &*self.name => self.value.clone() }))
    }
}

impl Function for Present {
    fn call(self, cx: &Call) -> Result<Value> {
        match self.work(cx.host)? {
            None => Ok("Already set".into()),
            Some(work) => self.perform(&cx.host_mut()?, work).map(|()| "Updated".into()),
        }
    }
}
