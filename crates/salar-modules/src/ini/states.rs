use salar_data::yaml::Spelling;
use salar_data::{Arguments, FromValue, Map, Prerequisite, Result, Str, Value, map};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::HostMut;

use super::document::{Document, TOP, change};
use super::file::Syntax;
use crate::file::UserPath;
use crate::file::document::{Backup, Edit};

/// A `Rewrite` is the edit of an INI file, and the changes to report.
pub struct Rewrite {
    edit: Edit,
    changes: Map,
}

impl Rewrite {
    /// Plans an edit, which returns its changes. If it concerns only the sections and options that have
    /// certain `names`, those may be enough to show that there is nothing to do. As in Salt, a dry run
    /// names what would change in its comment only.
    fn plan(
        cx: &Step,
        (path, syntax): (&UserPath, &Syntax),
        names: Option<Vec<String>>,
        edit: impl Fn(&mut Document) -> Result<Map>,
    ) -> Result<Plan<Self>> {
        let unchanged = || Ok(Plan::unchanged("The file is as declared"));
        let excerpt = names.and_then(|names| syntax.excerpt(cx, path, &names));
        if excerpt.is_some_and(|mut excerpt| edit(&mut excerpt).is_ok_and(|it| it.is_empty())) {
            return unchanged();
        }
        let mut file = syntax.open(cx.host, path)?;
        let changes = edit(&mut file.document)?;
        let edit = if changes.is_empty() { None } else { file.edit()? };
        let Some(edit) = edit else { return unchanged() };
        let preview = Outcome::pending(format!("Would change {}", self::names(&changes)));
        let rewritten = Prerequisite::path(&edit.document.path);
        Ok(Plan::change(Self { edit, changes }, preview).creates(rewritten))
    }

    fn apply(self, host: &HostMut) -> Result<Outcome> {
        self.edit.save(host, &Backup::default())?;
        Ok(Outcome::success(format!("Changed {}", names(&self.changes))).changes(self.changes))
    }
}

fn names(changes: &Map) -> String {
    changes.keys().iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

/// Returns the names of the sections and options that `sections` is about.
fn mentioned(sections: &Map) -> Vec<String> {
    let entries = sections.entries();
    let options =
        entries.values().flat_map(|it| it.as_map().map_or_else(|| it.one_or_many(), Map::keys));
    entries.keys().cloned().chain(options).map(|name| name.to_string()).collect()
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
    name: UserPath,
    /// Top-level options, and a map of options for each section.
    #[arg(default, text)]
    sections: Map,
    /// Remove every option and section that is not declared.
    #[arg(default)]
    strict: bool,
    #[arg(flatten)]
    syntax: Syntax,
    /// When an option changes, write all options of the file as `key=value`, or if this is false as
    /// `key = value`. By default a line keeps its spaces, and a new one has them if its neighbour has.
    no_spaces: Option<bool>,
}

impl State for OptionsPresent {
    type Work = Rewrite;
    const EDITS: bool = true;
    const QUOTES_FILE: bool = true;

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Rewrite>> {
        let is_strict = self.strict && !self.sections.is_empty();
        let names = (!is_strict).then(|| mentioned(&self.sections));
        Rewrite::plan(cx, (&self.name, &self.syntax), names, |document| {
            let changes =
                if is_strict { remove_undeclared(document, &self.sections) } else { Map::new() };
            for (name, changed) in document.update(&self.sections, self.no_spaces)?.entries().iter()
            {
                record(&changes, name, &Map::from_value(changed.clone())?);
            }
            Ok(changes)
        })
    }

    fn apply(&self, rewrite: Rewrite, _: &Step, host: &HostMut) -> Result<Outcome> {
        rewrite.apply(host)
    }
}

fn remove_undeclared(document: &mut Document, declared: &Map) -> Map {
    // YAML may have read a name as a number, but the file has only text.
    let by_text = |map: &Map| -> Map {
        map.entries().iter().map(|(key, value)| (key.to_str(), value)).collect()
    };
    let prune = |document: &mut Document, section: &str, declared: &Map| -> Map {
        let mut names = document.keys(section);
        names.retain(|name| declared.get(name).is_none_or(|value| value.as_map().is_some()));
        let remove = |name| Some((name, change(document.remove_option(section, name)?, ())));
        names.iter().map(Str::as_str).filter_map(remove).collect()
    };
    let declared = by_text(declared);
    let changes = prune(document, TOP, &declared);
    for name in document.section_names() {
        let removed = match declared.get(&name) {
            Some(Value::Map(options)) => prune(document, &name, &by_text(&options)),
            _ => change(document.remove_section(&name), ()),
        };
        record(&changes, &name.into(), &removed);
    }
    changes
}

/// Remove options.
#[derive(Arguments)]
pub struct OptionsAbsent {
    /// The file.
    name: UserPath,
    /// A list of options for each section. A name that is no section, and has no list, is a
    /// top-level option.
    #[arg(default, text)]
    sections: Map,
    #[arg(flatten)]
    syntax: Syntax,
}

impl OptionsAbsent {
    fn remove(&self, document: &mut Document) -> Result<Map> {
        let changes = Map::new();
        for (key, options) in self.sections.entries().iter() {
            let name = Option::<Str>::from_value(key.clone())?;
            let name = name.as_deref().unwrap_or(TOP);
            if document.has_section(name) {
                for option in options.as_map().map_or_else(|| options.one_or_many(), Map::keys) {
                    if let Some(value) = document.remove_option(name, &option.to_str()) {
                        record(&changes, key, &map! { option => value });
                    }
                }
            } else if options.as_list().is_none()
                && let Some(value) = document.remove_option(TOP, name)
            {
                changes.insert(key, value);
            }
        }
        Ok(changes)
    }
}

impl State for OptionsAbsent {
    type Work = Rewrite;
    const EDITS: bool = true;
    const QUOTES_FILE: bool = true;

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Rewrite>> {
        let names = Some(mentioned(&self.sections));
        Rewrite::plan(cx, (&self.name, &self.syntax), names, |document| self.remove(document))
    }

    fn apply(&self, rewrite: Rewrite, _: &Step, host: &HostMut) -> Result<Outcome> {
        rewrite.apply(host)
    }
}

/// A list of names, or the keys of a map.
#[derive(Default)]
struct Names(Vec<Str>);

impl FromValue for Names {
    const KIND: &'static str = "list";
    const SPELLING: Spelling = Spelling::Text;

    fn from_value(value: Value) -> Result<Self> {
        Vec::from_value(value.as_map().map(|map| map.keys().into()).unwrap_or(value)).map(Self)
    }
}

#[derive(Arguments)]
struct Sections {
    /// The file.
    name: UserPath,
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
    const EDITS: bool = true;
    const QUOTES_FILE: bool = true;

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.of.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Rewrite>> {
        let Sections { name, sections, syntax } = &self.of;
        let empty = sections.0.iter().map(|name| (name, Map::new())).collect();
        Rewrite::plan(cx, (name, syntax), Some(mentioned(&empty)), |it| it.update(&empty, None))
    }

    fn apply(&self, rewrite: Rewrite, _: &Step, host: &HostMut) -> Result<Outcome> {
        rewrite.apply(host)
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
    const EDITS: bool = true;
    const QUOTES_FILE: bool = true;

    fn target(&self) -> Target<'_> {
        Target::Followed(&self.of.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Rewrite>> {
        let Sections { name, sections, syntax } = &self.of;
        let names = sections.0.iter().map(Str::to_string).collect();
        Rewrite::plan(cx, (name, syntax), Some(names), |document| {
            Ok(sections
                .0
                .iter()
                .filter_map(|it| Some((it, document.remove_section(it)?)))
                .collect())
        })
    }

    fn apply(&self, rewrite: Rewrite, _: &Step, host: &HostMut) -> Result<Outcome> {
        rewrite.apply(host)
    }
}
