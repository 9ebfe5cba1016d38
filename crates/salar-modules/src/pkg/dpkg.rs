//! dpkg's database, read directly: that takes a fraction of the time that `dpkg-query` needs.

use salar_data::{Result, error};
use salar_host::Host;

use super::inventory::Inventory;

pub const STATUS: &str = "/var/lib/dpkg/status";
/// Entries that a running or interrupted dpkg has yet to fold into [`STATUS`].
pub const JOURNAL: &str = "/var/lib/dpkg/updates";

#[derive(Default)]
struct Entry<'a> {
    name: &'a str,
    status: &'a str,
    version: &'a str,
    architecture: &'a str,
}

pub fn read(host: &Host) -> Result<Inventory> {
    let mut text = host.read_lossy(STATUS)?.ok_or_else(|| error!("{STATUS} does not exist"))?;
    for entry in host.read_dir(JOURNAL).unwrap_or_default() {
        if entry.name().bytes().all(|byte| byte.is_ascii_digit()) {
            text.push('\n');
            text += &host.read_lossy(&entry.path)?.unwrap_or_default();
        }
    }
    Ok(parse(&text))
}

/// Tells whether dpkg has work under way or cut off. apt refuses to run until that is finished.
pub fn was_interrupted(host: &Host) -> bool {
    let entries = host.read_dir(JOURNAL).unwrap_or_default();
    entries.iter().any(|entry| entry.name().bytes().all(|byte| byte.is_ascii_digit()))
}

fn parse(text: &str) -> Inventory {
    let mut entries = Vec::new();
    let mut entry = Entry::default();
    for line in text.split('\n').chain([""]) {
        let (field, label) = match line.as_bytes().first() {
            None => {
                entries.push(std::mem::take(&mut entry));
                continue;
            }
            Some(b'P') => (&mut entry.name, "Package:"),
            Some(b'S') => (&mut entry.status, "Status:"),
            Some(b'V') => (&mut entry.version, "Version:"),
            Some(b'A') => (&mut entry.architecture, "Architecture:"),
            _ => continue,
        };
        if let Some(value) = line.strip_prefix(label) {
            *field = value.trim();
        }
    }
    let native = entries.iter().find(|entry| entry.name == "dpkg").map_or("", |it| it.architecture);
    let mut inventory = Inventory { architecture: native.into(), ..Inventory::default() };
    for entry in entries.iter().filter(|entry| !entry.name.is_empty()) {
        let name = match entry.architecture {
            foreign if !["all", "", native].contains(&foreign) => {
                format!("{}:{foreign}", entry.name)
            }
            _ => entry.name.to_owned(),
        };
        // An entry of the journal replaces an earlier one.
        inventory.installed.remove(&name);
        inventory.residual.remove(&name);
        inventory.broken.remove(&name);
        inventory.selections.remove(&name);
        let mut status = entry.status.split(' ');
        if let Some(selection) = status.next().filter(|it| !["install", "unknown"].contains(it)) {
            inventory.selections.insert(name.clone(), selection.into());
        }
        match status.next_back() {
            Some("installed" | "triggers-pending" | "triggers-awaited") => &mut inventory.installed,
            Some("config-files") => &mut inventory.residual,
            Some("not-installed") | None => continue,
            Some(_) => &mut inventory.broken,
        }
        .insert(name, vec![entry.version.into()]);
    }
    inventory
}

#[cfg(test)]
mod tests {
    #[test]
    fn tells_installed_from_removed_broken_and_foreign() {
        let entry = |name, status, architecture| {
            format!(
                "Package: {name}\nStatus: {status}\nArchitecture: {architecture}\nVersion: 1\nDescription: x\n Version: 2\n\n"
            )
        };
        let inventory = super::parse(
            &[
                entry("a", "hold ok installed", "i386"),
                entry("b", "install ok installed", "all"),
                entry("c", "install reinstreq half-installed", "arm64"),
                entry("dpkg", "install ok installed", "arm64"),
                entry("b", "deinstall ok config-files", "all"),
            ]
            .concat(),
        );
        assert_eq!(inventory.installed.keys().collect::<Vec<_>>(), ["a:i386", "dpkg"]);
        assert_eq!(inventory.residual["b"], ["1"]);
        assert_eq!(inventory.broken["c"], ["1"]);
        assert_eq!(inventory.selection("a:i386"), Some("hold"));
    }
}
