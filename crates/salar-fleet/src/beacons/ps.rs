//! The beacon `ps`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use salar_data::{Arguments, Map, Result, bail, map};
use salar_host::Host;

use super::{Beacon, NewJob};
use crate::daemon::host;

/// The kernel keeps this many bytes of a process's name.
const KEPT: usize = 15;

/// Report each process that is in the named state, as `Running` or `Stopped` under its name.
#[derive(Arguments)]
pub(super) struct Processes {
    /// For each name, `running` or `stopped`.
    processes: Map,
}

/// Returns the name of the process of a folder in `/proc`, or `None` if it has ended.
fn name_of(host: &Host, process: &Path) -> Option<String> {
    let read = |file| host.read_lossy(process.join(file)).ok().flatten();
    let short = read("comm")?.trim_end_matches('\n').to_owned();
    let whole = || {
        let words = read("cmdline")?;
        let program = words.split('\0').next()?.rsplit('/').next()?;
        program.starts_with(&short).then(|| program.to_owned())
    };
    Some((short.len() >= KEPT).then(whole).flatten().unwrap_or(short))
}

impl Beacon for Processes {
    /// A process of each name that ran at the last poll. While they all last, no other is looked at.
    type Memory = HashMap<String, PathBuf>;

    fn check(&self) -> Result<()> {
        match self
            .processes
            .entries()
            .iter()
            .find(|(_, state)| **state != "running" && **state != "stopped")
        {
            Some((name, _)) => bail!("`{name}` must be `running` or `stopped`"),
            None => Ok(()),
        }
    }

    fn poll(&self, found: &mut Self::Memory, _: NewJob) -> Result<Vec<Map>> {
        let (host, wanted) = (host(), self.processes.entries());
        found.retain(|name, process| name_of(&host, process).as_ref() == Some(name));
        if found.len() < wanted.len() {
            for entry in host.read_dir("/proc")? {
                if entry.name().starts_with(|c: char| c.is_ascii_digit())
                    && let Some(name) = name_of(&host, &entry.path)
                    && wanted.iter().any(|(it, _)| it.to_str() == name.as_str())
                {
                    found.entry(name).or_insert(entry.path);
                }
            }
        }

        let events = wanted.iter().filter_map(|(name, state)| {
            let now =
                if found.contains_key(name.to_str().as_str()) { "Running" } else { "Stopped" };
            state.to_str().eq_ignore_ascii_case(now).then(|| map! { name => now })
        });
        Ok(events.collect())
    }
}
