//! Compiles SLS files for a machine that cannot be asked, because it is yet to be made or started.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use salar_config::{Overrides, RunSettings, TopSettings};
use salar_data::{Error, Map, Result, Str, error, map};
use salar_engine::{Job, Matches, OtherMachine, Problems, Run, RunOptions, Scope};

use super::Application;

/// The systems that the machine may turn out to be: `os`, `os_family`, `osrelease`, `osfinger` and `oscodename`.
const SYSTEMS: [[&str; 5]; 6] = [
    ["Debian", "Debian", "12", "Debian-12", "bookworm"],
    ["Ubuntu", "Debian", "24.04", "Ubuntu-24.04", "noble"],
    ["AlmaLinux", "RedHat", "9", "AlmaLinux-9", ""],
    ["Alpine", "Alpine", "3.21", "Alpine-3", ""],
    ["Arch", "Arch", "rolling", "Arch-rolling", ""],
    ["Leap", "Suse", "15.6", "Leap-15", ""],
];

/// A preview is what compiling could tell without the machine.
#[derive(Default)]
pub struct Preview {
    /// The ids of the states, in their order.
    pub states: Vec<Str>,
    pub errors: Vec<Error>,
    pub warnings: Vec<Error>,
    /// A template asked the machine a question, so there may be further states and faults.
    pub is_partial: bool,
}

impl Application {
    /// Compiles the files for the machine with this id. This machine's grains stand in for its own, and a
    /// fault counts only if it remains with the grains of each usual system.
    pub fn preview(&self, scope: &Scope, id: &str) -> Result<Preview> {
        let first = self.compile_as(scope, id, &Map::new())?;
        if first.errors.is_empty() {
            return Ok(first);
        }
        for [os, family, release, finger, codename] in SYSTEMS {
            let major = release.split('.').next().and_then(|it| it.parse::<u32>().ok());
            let system = map! { "os" => os, "os_family" => family, "osrelease" => release, "osmajorrelease" => major, "osfinger" => finger, "oscodename" => codename };
            let other = self.compile_as(scope, id, &system)?;
            if other.errors.is_empty() {
                return Ok(other);
            }
        }
        Ok(first)
    }

    fn compile_as(&self, scope: &Scope, id: &str, system: &Map) -> Result<Preview> {
        let grains = scope.grains()?.deep_copy()?;
        grains.update(
            &["host", "fqdn", "nodename", "localhost"].map(|name| (name, id)).into_iter().collect(),
        );
        grains.update(system);
        // A question must not be put to this machine in the other's place.
        let was_asked = Arc::new(AtomicBool::new(false));
        let asked = was_asked.clone();
        let forward = move |function: &str, _| {
            asked.store(true, Ordering::Relaxed);
            Err(error!("`{function}` needs the machine"))
        };
        let machine = OtherMachine {
            id,
            grains,
            forward: Some(Arc::new(forward)),
            ..OtherMachine::default()
        };
        let settings =
            Overrides::new().set(TopSettings::SALTENV, &self.saltenv).set(RunSettings::TEST, true);
        let run = Run::new(
            &*Job::for_other(scope, machine)?,
            RunOptions { settings, pillar: self.pillar.clone() },
        )?;
        let (mut preview, mut problems) = (Preview::default(), Problems::default());
        // Each file is compiled by itself first, so that one's question does not hide another's fault.
        let alone = self.mods.iter().map(std::slice::from_ref).filter(|_| self.mods.len() > 1);
        if problems.take(run.pillar()).is_some() {
            for names in alone.chain([&self.mods[..]]) {
                let mut found = Problems::default();
                let high =
                    run.load(&Matches::named(&self.saltenv, names.iter().cloned()), &mut found);
                let is_whole = names.len() == self.mods.len();
                if is_whole && found.errors.is_empty() {
                    let graph = run.link(high, false, &mut found);
                    run.validate(&graph, &mut found);
                    preview.states = graph
                        .order
                        .iter()
                        .filter_map(|it| Some(graph.chunks.get(*it)?.id.clone()))
                        .collect();
                }
                if was_asked.swap(false, Ordering::Relaxed) {
                    preview.is_partial = true;
                } else if is_whole || !found.errors.is_empty() {
                    problems = found;
                    break;
                }
            }
        }
        Ok(Preview { errors: problems.errors, warnings: problems.warnings, ..preview })
    }
}
