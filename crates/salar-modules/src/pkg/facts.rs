//! The facts that `pkg.info_installed` returns, as dpkg and rpm give them.

use std::collections::BTreeSet;

use salar_data::{Map, Result, time};
use salar_host::Host;

use crate::support::Program;

/// This character ends the record of each package.
const END: char = '\u{1e}';

/// Each row has Salt's name for a fact, dpkg's field and rpm's tag.
/// The description is last, as it has many lines.
const FACTS: [(&str, &str, &str); 14] = [
    ("name", "Package", "NAME"),
    ("version", "Version", "VERSION"),
    ("revision", "binary:Revision", ""),
    ("release", "", "RELEASE"),
    ("architecture", "Architecture", ""),
    ("arch", "", "ARCH"),
    ("packager", "Maintainer", "PACKAGER"),
    ("source", "source:Package", "SOURCERPM"),
    ("group", "Section", "GROUP"),
    ("vendor", "Origin", "VENDOR"),
    ("url", "Homepage", "URL"),
    ("license", "", "LICENSE"),
    ("install_date", "db-fsys:Last-Modified", "INSTALLTIME"),
    ("description", "Description", "DESCRIPTION"),
];

/// Asks dpkg about installed packages. Their licences come from their `copyright` files.
pub fn from_dpkg(host: &Host, names: &[String]) -> Result<Vec<Map>> {
    let fields = FACTS.map(|(_, field, _)| placeholder('$', field));
    let format = format!("{}\\n{END}", fields.join("\\n"));
    let all = query(host, ["dpkg-query", "--show", "--showformat", &format], names)?;
    for facts in &all {
        let name = facts.get("name").unwrap_or_default();
        let terms =
            host.read_lossy(format!("/usr/share/doc/{name}/copyright"))?.unwrap_or_default();
        let licences = terms.lines().filter_map(|line| line.strip_prefix("License:"));
        let licences: BTreeSet<_> = licences.map(str::trim).collect();
        let licences = Vec::from_iter(licences).join(", ");
        if !licences.is_empty() {
            facts.insert("license", licences);
        }
    }
    Ok(all)
}

/// Asks rpm about installed packages.
pub fn from_rpm(host: &Host, names: &[String]) -> Result<Vec<Map>> {
    let fields = FACTS.map(|(_, _, tag)| placeholder('%', tag));
    let format = format!("{}{END}", fields.join("\\n"));
    query(host, ["rpm", "--query", "--queryformat", &format], names)
}

fn placeholder(mark: char, field: &str) -> String {
    if field.is_empty() { String::new() } else { format!("{mark}{{{field}}}") }
}

fn query(host: &Host, command: [&str; 4], names: &[String]) -> Result<Vec<Map>> {
    let words = command.into_iter().chain(names.iter().map(String::as_str));
    Program::new(words).read(host)?.split_terminator(END).map(parse).collect()
}

fn parse(record: &str) -> Result<Map> {
    let facts = FACTS.iter().map(|(key, ..)| *key).zip(record.splitn(FACTS.len(), '\n'));
    let facts: Map = facts.filter(|(_, fact)| !["", "(none)"].contains(fact)).collect();
    if let Some(seconds) = facts.get("install_date").and_then(|it| it.as_str()?.parse().ok()) {
        let date = time::strftime(&time::from_timestamp_utc(seconds)?, "%Y-%m-%dT%H:%M:%SZ")?;
        facts.insert("install_date", date);
    }
    Ok(facts)
}
