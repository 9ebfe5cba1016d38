//! Top files: which SLS files a machine gets.

mod pillar;
mod states;

use std::collections::VecDeque;

use indexmap::IndexMap;
pub use pillar::match_pillar;
use salar_config::Config;
use salar_data::target::{self, Kind, Subject};
use salar_data::{Error, Map, Result, Str, Value, error};
use salar_render::Rendered;
pub use states::match_states;

use crate::site::Site;
use crate::tree::{self, SlsFile};
use crate::{Problems, Tree};

/// SLS names or globs, by environment.
#[derive(Default)]
pub struct Matches(IndexMap<Str, Vec<(Str, Site)>>);

impl Matches {
    pub fn named(saltenv: &str, names: impl IntoIterator<Item = Str>) -> Self {
        Self(
            [(saltenv.into(), names.into_iter().map(|name| (name, Site::default())).collect())]
                .into(),
        )
    }

    /// Returns the environments in which some SLS was matched.
    pub fn environments(&self) -> Vec<Str> {
        let used = self.0.iter().filter(|(_, names)| !names.is_empty());
        used.map(|(saltenv, _)| saltenv.clone()).collect()
    }

    /// Adds the names that are not there yet.
    pub fn add(&mut self, saltenv: &Str, names: impl IntoIterator<Item = Str>) {
        let known = self.of(saltenv);
        for name in names {
            if !known.iter().any(|(other, _)| *other == name) {
                known.push((name, Site::default()));
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.values().all(Vec::is_empty)
    }

    pub fn retain(&mut self, wanted: impl Fn(&str) -> bool) {
        self.0.values_mut().for_each(|names| names.retain(|(name, _)| wanted(name)));
    }

    /// Returns the environments and paths at which the matched SLS files may be stored.
    pub fn likely_files(&self) -> impl Iterator<Item = (String, String)> {
        self.0.iter().flat_map(|(saltenv, names)| {
            let paths = names.iter().flat_map(|(name, _)| crate::tree::places(name));
            paths.map(|path| (saltenv.to_string(), path))
        })
    }

    /// Returns the target under which the top file names an SLS, and the place of that name.
    pub fn origin(&self, sls: &str) -> Option<(Str, salar_data::Location)> {
        let (_, _, site) = self.iter().find(|(_, name, _)| salar_data::glob::matches(name, sls))?;
        site.last_key().zip(site.location())
    }

    /// Returns the matches as `state.show_top` prints them.
    pub fn to_value(&self) -> Value {
        let names = |names: &[(Str, Site)]| names.iter().map(|(name, _)| name).collect::<Value>();
        self.0.iter().map(|(saltenv, list)| (saltenv, names(list))).collect::<Map>().into()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Str, &Str, &Site)> {
        self.0.iter().flat_map(|(saltenv, names)| {
            names.iter().map(move |(name, site)| (saltenv, name, site))
        })
    }

    fn of(&mut self, saltenv: &Str) -> &mut Vec<(Str, Site)> {
        self.0.entry(saltenv.clone()).or_default()
    }
}

/// The targets of each environment.
type Top = IndexMap<Str, Targets>;
type Targets = IndexMap<Str, Entry>;

/// An entry holds what stands under one target: SLS names, and options such as `match: grain`.
#[derive(Clone)]
struct Entry {
    items: Vec<(Value, Site)>,
    site: Site,
}

impl Entry {
    fn parse(target: &Str, items: &Value, site: Site) -> Result<Self> {
        let Some(items) = items.as_list() else {
            return Err(site.blame(error!(
                "the target `{target}` takes a list of SLS names, not {}",
                items.kind()
            )));
        };
        let items = items
            .items()
            .into_iter()
            .enumerate()
            .map(|(index, item)| (item, site.index(index)))
            .collect();
        Ok(Self { items, site })
    }

    fn option(&self, name: &str) -> Option<Value> {
        self.items.iter().rev().find_map(|(item, _)| item.get(name))
    }

    /// Returns each option that YAML did not read as one, such as `match:grain` or `mach: grain`:
    /// the error, and the matcher if it names one.
    fn slips(&self) -> impl Iterator<Item = (Error, Option<Str>)> {
        const OPTIONS: [&str; 3] = ["match", "order", "ignore_missing"];
        self.items.iter().filter_map(|(item, site)| {
            let (written, value) = match item {
                Value::Str(text) => {
                    let (key, value) = text.split_once([':', '=', ' '])?;
                    (Str::from(key), Str::from(value.trim()))
                }
                _ => {
                    let (key, value) = item.as_map()?.only_entry()?;
                    let is_matcher = Kind::parse(&value.to_str()).is_ok();
                    (is_matcher && key != "match").then(|| (key.to_str(), value.to_str()))?
                }
            };
            let option = salar_data::near_miss(&written, OPTIONS)?;
            let error = match item {
                Value::Str(text) => error!("`{text}` is read as the name of an SLS"),
                _ => error!("`{written}` is not an option of a target"),
            };
            let error = site.blame(error.hint(format!("write `{option}: {value}`")));
            Some((error, (option == "match").then_some(value)))
        })
    }

    /// Tells whether the target selects `subject`. A slip in one target must not stop the machines
    /// that it was never meant for.
    fn selects(&self, expression: &str, subject: &Subject, problems: &mut Problems) -> bool {
        for (error, matcher) in self.slips() {
            let kind = matcher.and_then(|matcher| Kind::parse(&matcher).ok());
            if kind.is_some_and(|kind| target::matches(expression, kind, subject).unwrap_or(false))
                && !target::matches(expression, Kind::Compound, subject).unwrap_or(false)
            {
                problems.error(error);
            } else {
                problems.warn(error);
            }
        }
        let kind =
            Kind::parse(&self.option("match").map_or("compound".into(), |kind| kind.to_str()));
        let Some(kind) = problems.take(kind.map_err(|error| self.site.blame(error))) else {
            return false;
        };
        target::matches(expression, kind, subject).unwrap_or_else(|error| {
            problems.warn(self.site.blame(error.context("this target matches nothing")));
            false
        })
    }
}

fn not_a_name(item: &Value, site: &Site) -> Error {
    site.blame(error!("{} is not an SLS name, and has no effect", item.kind()))
}

/// Returns the environments of a tree, with `base` first.
fn environments(tree: &dyn Tree, problems: &mut Problems) -> Vec<Str> {
    let others = problems
        .take(tree.environments())
        .unwrap_or_default()
        .into_iter()
        .filter(|name| name != "base");
    ["base".into()].into_iter().chain(others.map(Str::from)).collect()
}

/// Reads the top file of one environment, and those that it includes.
fn read(tree: &dyn Tree, config: &Config, saltenv: &str, problems: &mut Problems) -> Vec<Top> {
    let path = config.top.state_top.trim_start_matches("salt://").trim_start_matches('/');
    let mut pending: VecDeque<_> =
        problems.take(tree.render(saltenv, path, None, Map::new())).flatten().into_iter().collect();
    let (mut tops, mut included) = (Vec::new(), Vec::new());
    while let Some(Rendered { value, positions }) = pending.pop_front() {
        let site = Site::file(positions);
        for pattern in value.get("include").unwrap_or_default().one_or_many() {
            for sls in
                problems.take(tree::expand(tree, saltenv, &pattern.to_str())).unwrap_or_default()
            {
                if included.contains(&sls) {
                    continue;
                }
                let rendered = SlsFile::find(tree, saltenv, &sls).and_then(|file| {
                    file.map(|file| file.render(tree, saltenv, &sls, Map::new())).transpose()
                });
                match problems.take(rendered) {
                    Some(None) => problems
                        .warn(site.key("include").blame(tree::no_such_sls(tree, saltenv, &sls))),
                    rendered => pending.extend(rendered.flatten()),
                }
                included.push(sls);
            }
        }
        tops.push(parse(&value, &site, problems));
    }
    tops
}

fn parse(value: &Value, site: &Site, problems: &mut Problems) -> Top {
    let mut top = Top::new();
    let Value::Map(sections) = value else {
        if value.is_truthy() {
            problems.error(
                site.blame(error!("a top file is a map of environments, not {}", value.kind())),
            );
        }
        return top;
    };
    for (saltenv, targets) in sections.entries().iter().filter(|(key, _)| **key != "include") {
        let (saltenv, site) = (saltenv.to_str(), site.key(saltenv.to_str()));
        top.insert(saltenv, parse_targets(targets, &site, problems));
    }
    top
}

fn parse_targets(targets: &Value, site: &Site, problems: &mut Problems) -> Targets {
    let Value::Map(targets) = targets else {
        problems.error(site.blame(error!("expected a map of targets, found {}", targets.kind())));
        return Targets::new();
    };
    let entry = |(target, items): (&Value, &Value)| {
        let target = target.to_str();
        Some((
            target.clone(),
            problems.take(Entry::parse(&target, items, site.key(target.clone())))?,
        ))
    };
    targets.entries().iter().filter_map(entry).collect()
}
