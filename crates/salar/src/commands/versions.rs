//! `--versions-report`: what to quote in a report of a fault.

use std::sync::Arc;

use salar_config::{Config, Overrides, Role, SourceSettings};
use salar_data::Result;
use salar_host::Host;

use crate::console;
use crate::jobs::{self, Log};

/// Prints the versions of salar, of what is built into it, and of the system. It reads no configuration.
pub fn versions_report(host: &Host) -> Result<u8> {
    let no_tree = Overrides::new().set(SourceSettings::FILE_ROOTS, salar_data::Map::new());
    let grains =
        jobs::local(host, Config::new(Role::Minion, &no_tree)?, Arc::new(Log))?.grains()?;
    let grain = |name| grains.get(name).unwrap_or_default().to_string();
    let sections = [
        (
            "Salt Version",
            vec![("Salt", grain("saltversion")), ("salar", env!("CARGO_PKG_VERSION").into())],
        ),
        ("Dependency Versions", salar_fleet::library_versions()),
        (
            "System Versions",
            vec![
                ("dist", ["os", "osrelease", "oscodename"].map(grain).join(" ")),
                ("machine", grain("cpuarch")),
                ("release", grain("kernelrelease")),
                ("system", grain("kernel")),
            ],
        ),
    ];
    let section = |(title, rows): (&str, Vec<(&str, String)>)| {
        format!("{title}:\n")
            + &rows
                .iter()
                .map(|(name, version)| format!("{name:>14}: {version}\n"))
                .collect::<String>()
    };
    console::print(&sections.map(section).join("\n")).map(|()| 0)
}
