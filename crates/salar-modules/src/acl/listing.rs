//! What `getfacl` prints.

use salar_data::{List, Map, Prerequisite, Result, error, map};
use salar_host::Host;

use super::rule::{Files, Kind, bits};
use crate::support::Program;
use crate::support::text::unescape;

/// An `Entry` is one line of an access control list.
pub struct Entry {
    default: bool,
    class: String,
    /// Empty for the file's own user or group.
    pub holder: String,
    /// What the mask leaves of the rights.
    pub bits: u32,
}

/// The lists of one file.
pub struct Listing {
    /// `file`, `owner`, `group` and `flags`.
    heading: Map,
    entries: Vec<Entry>,
}

pub fn read(host: &Host, files: &Files) -> Result<Vec<Listing>> {
    if !Program::is_installed(host, "getfacl") {
        return Err(error!("there is no `getfacl` program")
            .hint("install the package acl")
            .missing(Prerequisite::Program("getfacl".into())));
    }
    let output = host.query(&files.command(&["getfacl", "--absolute-names"])?)?;
    let text = Program::stdout("getfacl", output)?;
    Ok(text.split("\n\n").filter(|part| !part.trim().is_empty()).map(Listing::parse).collect())
}

impl Listing {
    fn parse(text: &str) -> Self {
        let heading = Map::new();
        let mut entries = Vec::new();
        for line in text.lines() {
            if let Some((key, value)) = line.strip_prefix("# ").and_then(|it| it.split_once(": ")) {
                heading.insert(key, unescape(value));
                continue;
            }
            let inherited = line.strip_prefix("default:");
            if let [class, holder, .., rights] =
                inherited.unwrap_or(line).split(':').collect::<Vec<_>>()[..]
            {
                let (default, holder) = (inherited.is_some(), unescape(holder));
                entries.push(Entry { default, class: class.into(), holder, bits: bits(rights) });
            }
        }
        Self { heading, entries }
    }

    fn field(&self, key: &str) -> String {
        self.heading.get(key).map(|value| value.to_string()).unwrap_or_default()
    }

    pub fn path(&self) -> String {
        self.field("file")
    }

    /// Returns the name of an entry's holder. The entries for the file's own user and group go by
    /// their names too.
    fn name_of(&self, entry: &Entry) -> String {
        match (entry.holder.as_str(), entry.class.as_str()) {
            ("", "user") => self.field("owner"),
            ("", "group") => self.field("group"),
            (holder, _) => holder.into(),
        }
    }

    /// Returns the last entry of a kind for `holder`.
    pub fn find(&self, kind: &Kind, holder: &str) -> Option<&Entry> {
        self.entries.iter().rfind(|entry| {
            (entry.default, entry.class.as_str()) == (kind.default, kind.class)
                && (entry.holder == holder || self.name_of(entry) == holder)
        })
    }

    /// Describes the listing as a map, in Salt's form.
    pub fn describe(&self) -> Map {
        let all = map! { "comment" => self.heading.clone(), "user" => List::new(), "group" => List::new() };
        for (flag, name) in self.field("flags").chars().zip(["suid", "sgid", "sticky"]) {
            if flag != '-' {
                all.insert(name, true);
            }
        }
        let defaults = Map::new();
        for entry in &self.entries {
            let may = |bit| entry.bits & bit != 0;
            let permissions = map! { "read" => may(4), "write" => may(2), "execute" => may(1) };
            let rights = map! { "permissions" => permissions, "octal" => entry.bits };
            let lists = if entry.default { &defaults } else { &all };
            let list = lists.get(&entry.class).and_then(|it| it.as_list().cloned());
            let list = list.unwrap_or_default();
            list.push(map! { self.name_of(entry) => rights });
            lists.insert(&entry.class, list);
        }
        if !defaults.is_empty() {
            all.insert("defaults", defaults);
        }
        all
    }
}
