//! The beacon `pkg`.

use std::time::{Duration, Instant, SystemTime};

use salar_data::{Args, Arguments, Map, Result, Value, bail, map};

use super::{Beacon, NewJob};
use crate::daemon::host;

/// One of these changes whenever a package or the index of packages does.
const DATABASES: [&str; 6] = [
    "/usr/lib/sysimage/rpm/rpmdb.sqlite",
    "/var/cache/dnf",
    "/var/lib/apt/lists",
    "/var/lib/dpkg/status",
    "/var/lib/rpm/Packages",
    "/var/lib/rpm/rpmdb.sqlite",
];

/// The package manager is asked this often even if none of them has changed.
const LONGEST_TRUST: Duration = Duration::from_secs(600);

/// The index is refreshed at most this often, to spare the mirrors.
const REFRESH: Duration = Duration::from_secs(3600);

/// Report a package's `pkg`, `version` and `status` when the status changes. It is `installed`,
/// `not-installed` or `upgrade`.
#[derive(Arguments)]
pub(super) struct Packages {
    /// The packages.
    pkgs: Vec<String>,
    /// Refresh the package index, at most once an hour.
    #[arg(default)]
    refresh: bool,
}

/// What the package manager said when it was last asked.
#[derive(Default)]
pub(super) struct Known {
    statuses: Vec<&'static str>,
    stamps: [Option<SystemTime>; DATABASES.len()],
    asked: Option<Instant>,
    refreshed: Option<Instant>,
}

impl Beacon for Packages {
    type Memory = Known;

    fn check(&self) -> Result<()> {
        if self.pkgs.is_empty() {
            bail!("`pkgs` names no package");
        }
        Ok(())
    }

    fn poll(&self, known: &mut Known, new_job: NewJob) -> Result<Vec<Map>> {
        let host = host();
        let stamps = DATABASES.map(|path| host.stat(path).ok()??.modified().ok());
        if stamps == known.stamps && known.asked.is_some_and(|it| it.elapsed() < LONGEST_TRUST) {
            return Ok(Vec::new());
        }
        let refresh = self.refresh && known.refreshed.is_none_or(|it| it.elapsed() >= REFRESH);
        if refresh {
            known.refreshed = Some(Instant::now());
        }

        let job = new_job()?;
        let look = |name: &String| {
            let installed = job.query("pkg.version", Args::new().arg(name))?;
            if !installed.is_truthy() {
                return Ok(("not-installed", Value::None));
            }
            let newer =
                job.query("pkg.latest_version", Args::new().arg(name).with("refresh", false))?;
            Ok(if newer.is_truthy() { ("upgrade", newer) } else { ("installed", installed) })
        };
        if refresh {
            job.call("pkg.refresh_db", Args::new())?;
        }
        let found = self.pkgs.iter().map(look).collect::<Result<Vec<_>>>()?;

        (known.stamps, known.asked) = (stamps, Some(Instant::now()));
        Ok(known.changes(&self.pkgs, found))
    }
}

impl Known {
    /// Notes each package's status and version, and returns an event for each status that was another before.
    fn changes(&mut self, names: &[String], found: Vec<(&'static str, Value)>) -> Vec<Map> {
        let before = std::mem::replace(
            &mut self.statuses,
            found.iter().map(|(status, _)| *status).collect(),
        );
        let changed = names
            .iter()
            .zip(found)
            .zip(before)
            .filter(|((_, (status, _)), before)| status != before);
        changed.map(|((name, (status, version)), _)| map! { "pkg" => name, "version" => version, "status" => status }).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_change_of_status_is_reported() {
        let (mut known, names) = (Known::default(), ["a", "b"].map(String::from));
        let mut changes = |found: [(&'static str, &str); 2]| {
            let found = found.map(|(status, version)| (status, Value::from(version)));
            Value::from(known.changes(&names, found.into())).to_string()
        };
        assert_eq!(changes([("installed", "1"), ("upgrade", "2")]), "[]");
        assert_eq!(
            changes([("upgrade", "2"), ("upgrade", "3")]),
            "[{'pkg': 'a', 'version': '2', 'status': 'upgrade'}]"
        );
    }
}
