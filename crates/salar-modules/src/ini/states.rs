use std::path::{Path, PathBuf};

use salar_data::{Map, Prerequisite, Result, Str, Value, map};
use salar_engine::{Arguments, FromValue, Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::document::{Document, Section, change};
use super::file::{IniFile, Syntax};
use super::functions::section;

const UNCHANGED: &str = "The file is as declared";

pub struct Rewrite {
    content: Vec<u8>,
    changes: Map,
}

impl Rewrite {
    /// Like Salt, this also brings a file with nothing to change into Salt's layout, and reports
    /// no change for that. A dry run names what would change in its comment only.
    fn plan(path: &Path, file: &IniFile, changes: Map, no_spaces: bool) -> Result<Plan<Self>> {
        let Some(content) = file.new_content(no_spaces)? else {
            return Ok(Plan::unchanged(UNCHANGED));
        };
        let preview = match changes.is_empty() {
            true => Outcome::success(UNCHANGED),
            false => Outcome::pending(format!("Would change {}", names(&changes))),
        };
        Ok(Plan::change(Self { content, changes }, preview).creates(Prerequisite::path(path)))
    }

    fn apply(self, path: &Path, host: &HostMut) -> Result<Outcome> {
        host.write(path, self.content)?;
        Ok(match self.changes.is_empty() {
            true => Outcome::success(UNCHANGED),
            false => {
                Outcome::success(format!("Changed {}", names(&self.changes))).changes(self.changes)
            }
        })
    }
}

fn names(changes: &Map) -> String {
    changes.keys().iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

/// Adds to what changed in one section.
fn record(changes: &Map, section: &Value, more: &Map) {
    match changes.lookup(section) {
        Some(Value::Map(earlier)) => earlier.update(more),
        _ if more.is_empty() => {}
        _ => _ = changes.insert(section, more.clone()),
    }
}

/// Give options their values. The file and its sections are made if need be.
#[derive(Arguments)]
pub struct OptionsPresent {
    /// The file.
    name: PathBuf,
    /// Top-level options, and a map of options for each section.
    #[arg(default)]
    sections: Map,
    /// Remove every option and section that is not declared.
    #[arg(default)]
    strict: bool,
    #[arg(flatten)]
    syntax: Syntax,
    /// Write `key=value`, with no spaces around the separator.
    #[arg(default)]
    no_spaces: bool,
}

impl State for OptionsPresent {
    type Work = Rewrite;

    fn check(&self, cx: &Step) -> Result<Plan<Rewrite>> {
        let mut file = self.syntax.open(cx.host, &self.name)?;
        let changes = match self.strict && !self.sections.is_empty() {
            true => remove_undeclared(&mut file.document, &self.sections),
            false => Map::new(),
        };
        for (name, changed) in file.document.update(&self.sections)?.entries().iter() {
            record(&changes, name, &Map::from_value(changed.clone())?);
        }
        Rewrite::plan(&self.name, &file, changes, self.no_spaces)
    }

    fn apply(&self, rewrite: Rewrite, _: &Step, host: &HostMut) -> Result<Outcome> {
        rewrite.apply(&self.name, host)
    }
}

fn remove_undeclared(document: &mut Document, declared: &Map) -> Map {
    // YAML may have read a name as a number, but the file has only text.
    let by_text = |map: &Map| -> Map {
        map.entries().iter().map(|(key, value)| (key.to_str(), value)).collect()
    };
    let prune = |section: &mut Section, declared: &Map| -> Map {
        let names = section.options().keys().into_iter().map(|name| name.to_str());
        let undeclared =
            names.filter(|name| declared.get(name).is_none_or(|value| value.as_map().is_some()));
        undeclared.map(|name| (name.clone(), change(section.remove(&name), ()))).collect()
    };
    let declared = by_text(declared);
    let changes = prune(&mut document.top, &declared);
    for key in document.to_map().keys() {
        let name = key.to_str();
        match (document.section(&name), declared.get(&name)) {
            (Some(section), Some(Value::Map(options))) => {
                record(&changes, &key, &prune(section, &by_text(&options)))
            }
            (Some(_), _) => record(&changes, &key, &change(document.remove_section(&name), ())),
            (None, _) => {}
        }
    }
    changes
}

/// Remove options.
#[derive(Arguments)]
pub struct OptionsAbsent {
    /// The file.
    name: PathBuf,
    /// A list of options for each section. A name that is no section, and has no list, is a
    /// top-level option.
    #[arg(default)]
    sections: Map,
    #[arg(flatten)]
    syntax: Syntax,
}

impl State for OptionsAbsent {
    type Work = Rewrite;

    fn check(&self, cx: &Step) -> Result<Plan<Rewrite>> {
        let mut file = self.syntax.open(cx.host, &self.name)?;
        let in_a_folder = self.name.parent().is_some_and(|folder| cx.host.is_dir(folder));
        if self.sections.is_empty() || !file.exists() && !in_a_folder {
            return Ok(Plan::unchanged(UNCHANGED));
        }
        let changes = Map::new();
        for (key, options) in self.sections.entries().iter() {
            let name = Option::<Str>::from_value(key.clone())?;
            match section(&mut file.document, name.as_deref()) {
                Some(section) => {
                    for option in options.as_map().map_or_else(|| options.one_or_many(), Map::keys)
                    {
                        if let Some(value) =
                            section.remove(&option.to_str()).filter(|value| !value.is_empty())
                        {
                            record(&changes, key, &map! { option => value });
                        }
                    }
                }
                None if options.as_list().is_some() => {}
                None => changes.update(
                    &file
                        .document
                        .top
                        .remove(&key.to_str())
                        .map(|value| (key, value))
                        .into_iter()
                        .collect(),
                ),
            }
        }
        Rewrite::plan(&self.name, &file, changes, false)
    }

    fn apply(&self, rewrite: Rewrite, _: &Step, host: &HostMut) -> Result<Outcome> {
        rewrite.apply(&self.name, host)
    }
}

/// A list of names, or the keys of a map.
#[derive(Default)]
struct Names(Vec<Str>);

impl FromValue for Names {
    const KIND: &'static str = "list";

    fn from_value(value: Value) -> Result<Self> {
        Vec::from_value(value.as_map().map(|map| map.keys().into()).unwrap_or(value)).map(Self)
    }
}

#[derive(Arguments)]
struct Sections {
    /// The file.
    name: PathBuf,
    /// The names of the sections.
    #[arg(default)]
    sections: Names,
    #[arg(flatten)]
    syntax: Syntax,
}

/// Add empty sections where they are missing. The file is made if need be.
#[derive(Arguments)]
pub struct SectionsPresent {
    #[arg(flatten)]
    of: Sections,
}

impl State for SectionsPresent {
    type Work = Rewrite;

    fn check(&self, cx: &Step) -> Result<Plan<Rewrite>> {
        let Sections { name, sections, syntax } = &self.of;
        let mut file = syntax.open(cx.host, name)?;
        let changes =
            file.document.update(&sections.0.iter().map(|name| (name, Map::new())).collect())?;
        if changes.is_empty() {
            Ok(Plan::unchanged(UNCHANGED))
        } else {
            Rewrite::plan(name, &file, changes, false)
        }
    }

    fn apply(&self, rewrite: Rewrite, _: &Step, host: &HostMut) -> Result<Outcome> {
        rewrite.apply(&self.of.name, host)
    }
}

/// Remove sections, with all that they hold.
#[derive(Arguments)]
pub struct SectionsAbsent {
    #[arg(flatten)]
    of: Sections,
}

impl State for SectionsAbsent {
    type Work = Rewrite;

    fn check(&self, cx: &Step) -> Result<Plan<Rewrite>> {
        let Sections { name, sections, syntax } = &self.of;
        let mut file = syntax.open(cx.host, name)?;
        let removed =
            sections.0.iter().filter_map(|name| Some((name, file.document.remove_section(name)?)));
        let removed: Map = removed.collect();
        if removed.is_empty() {
            return Ok(Plan::unchanged(UNCHANGED));
        }
        // Salt leaves a section with no options out of `changes`.
        let changes = removed.entries().iter().filter(|(_, options)| options.is_truthy()).collect();
        Ok(Rewrite::plan(name, &file, removed, false)?
            .map(|rewrite| Rewrite { changes, ..rewrite }))
    }

    fn apply(&self, rewrite: Rewrite, _: &Step, host: &HostMut) -> Result<Outcome> {
        rewrite.apply(&self.of.name, host)
    }
}
