//! Whether systemd starts a unit at boot, where its own word for that does not tell.

use std::path::{Path, PathBuf};

use salar_data::Result;
use salar_host::{Host, HostMut};

use super::init::Boot;
use super::systemd::{FOLDERS, reload, systemctl};
use crate::support::{Program, machine};

const LASTING: &str = FOLDERS[0];
const UNTIL_REBOOT: &str = FOLDERS[1];
/// How many aliases, or units named by `Also=`, are followed in a row.
const DEPTH: usize = 8;

/// Returns the file that systemd reads for a unit.
fn find(host: &Host, unit: &str) -> Option<PathBuf> {
    let mut paths = FOLDERS.iter().map(|folder| Path::new(folder).join(unit));
    paths.find(|path| host.lstat(path).is_ok_and(|found| found.is_some()))
}

/// Returns the unit that an alias stands for. Any other unit stands for itself.
fn real_name(host: &Host, unit: &str) -> String {
    let target = |unit: &str| {
        let target = host.read_link(find(host, unit)?).ok()??;
        let name = target.file_name()?.to_str()?;
        (!name.contains("@.") && find(host, name).is_some()).then(|| name.to_owned())
    };
    (0..DEPTH).fold(unit.into(), |unit, _| target(&unit).unwrap_or(unit))
}

/// Returns the words that a unit's `[Install]` section gives to any of `keys`.
fn install_setting(host: &Host, unit: &str, keys: &[&str]) -> Result<Vec<String>> {
    let Some(path) = find(host, unit) else { return Ok(Vec::new()) };
    let (mut words, mut section) = (Vec::new(), "");
    let text = host.read_lossy(path)?.unwrap_or_default();
    for line in text.lines().map(str::trim) {
        if line.starts_with('[') {
            section = line;
        } else if let Some((key, value)) = line.split_once('=')
            && section == "[Install]"
            && keys.contains(&key.trim_end())
        {
            words.extend(value.split_whitespace().map(String::from));
        }
    }
    Ok(words)
}

fn is_wanted_in(host: &Host, folder: &str, unit: &str) -> bool {
    let entries = host.read_dir(folder).unwrap_or_default();
    let mut lists = entries.iter().filter(|entry| {
        entry
            .path
            .extension()
            .is_some_and(|it| it == "wants" || it == "requires" || it == "upholds")
    });
    lists.any(|list| host.is_symlink(list.path.join(unit)))
}

/// Tells whether a lasting link makes another unit pull this one in.
pub fn is_wanted(host: &Host, unit: &str) -> bool {
    is_wanted_in(host, LASTING, unit)
}

/// Returns systemd's word for a unit's file, such as `enabled`. It needs no running systemd.
pub fn state(host: &Host, unit: &str) -> Result<String> {
    let output = Program::new(["systemctl", "is-enabled", unit]).query(host)?;
    Ok(output.stdout_text().trim().into())
}

/// Tells what the next boot does with a unit whose file is in this `state`.
pub fn boot(host: &Host, unit: &str, state: &str) -> Result<Boot> {
    boot_within(host, unit, state, DEPTH)
}

fn boot_within(host: &Host, unit: &str, word: &str, depth: usize) -> Result<Boot> {
    let of_other = |other: &str| boot_within(host, other, &state(host, other)?, depth - 1);
    let by_links = || if is_wanted(host, unit) { Boot::Enabled } else { Boot::Disabled };
    Ok(match word {
        "enabled" => Boot::Enabled,
        "enabled-runtime" if is_wanted_in(host, UNTIL_REBOOT, unit) => Boot::Partly,
        // The next boot lifts the mask.
        "masked-runtime" => by_links(),
        "alias" if depth > 0 => of_other(&real_name(host, unit))?,
        "indirect" if depth > 0 && !unit.contains("@.") => {
            if !install_setting(host, unit, &["WantedBy", "RequiredBy", "UpheldBy"])?.is_empty() {
                return Ok(by_links());
            }
            let others = install_setting(host, unit, &["Also"])?;
            let others = others.iter().map(|other| of_other(other)).collect::<Result<Vec<_>>>()?;
            others.into_iter().fold(Boot::Fixed, Boot::and)
        }
        // A generator makes its links at each boot.
        "enabled-runtime" | "alias" | "indirect" | "static" | "generated" | "transient" => {
            Boot::Fixed
        }
        _ => Boot::Disabled,
    })
}

/// Enables a unit, or for an alias, the unit that it stands for.
pub fn enable(host: &HostMut, unit: &str) -> Result<()> {
    systemctl(host, &["enable", &real_name(host, unit)])
}

/// Disables a unit, even one that is enabled or masked until the next boot.
pub fn disable(host: &HostMut, unit: &str) -> Result<()> {
    let (real, link) = (real_name(host, unit), Path::new(LASTING).join(unit));
    let is_installed_alias = install_setting(host, &real, &["Alias"])?.iter().any(|it| it == unit);
    let target = host.read_link(&link)?.filter(|_| !is_installed_alias);
    systemctl(host, &["disable", &real])?;
    // `systemctl` also removes the link that gives the unit its name, which someone else has made.
    if let Some(target) = target.filter(|_| !host.is_symlink(&link)) {
        host.symlink(target, link)?;
        if machine::runs_systemd(host) {
            reload(host)?;
        }
    }
    if boot(host, &real, &state(host, &real)?)? == Boot::Partly {
        systemctl(host, &["disable", "--runtime", &real])?;
    }
    // `systemctl` passes over a unit that is masked.
    if state(host, &real)? == "masked-runtime" && is_wanted(host, &real) {
        systemctl(host, &["unmask", "--runtime", &real])?;
        let disabled = systemctl(host, &["disable", &real]);
        systemctl(host, &["mask", "--runtime", &real])?;
        disabled?;
    }
    Ok(())
}
