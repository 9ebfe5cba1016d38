//! How the runs that two versions of a tree give a minion differ.

use std::collections::{BTreeSet, HashMap};

use salar_data::secrets::Secrets;
use salar_data::{FromValue, Map, Value, diff, map};
use salar_engine::{Action, Outcome, Record, Synopsis, summary_of_diff};
use salar_host::Mode;

use super::side::{Compiled, State};

/// Tells whether a state's file is one that only its owner may read.
fn is_private(state: &State) -> bool {
    let mode = |name| {
        Mode::from_value(state.chunk.as_typed(name, state.arguments.get(name)?, Mode::SPELLING))
            .ok()
    };
    let is_off = |name| state.arguments.get(name) == Some(false.into());
    ["mode", "file_mode"].into_iter().filter_map(mode).any(|it| it.0 & 0o044 == 0)
        || is_off("show_changes")
        || is_off("show_diff")
}

/// Compares values, where `1`, `1.0` and `true` all differ.
fn is_same(old: &Value, new: &Value) -> bool {
    old == new
        && match (old, new) {
            (Value::Map(old), Value::Map(new)) => old
                .entries()
                .iter()
                .all(|(key, it)| new.lookup(key).is_some_and(|other| is_same(it, &other))),
            (Value::List(old), Value::List(new)) => {
                old.items().iter().zip(&new.items()).all(|(old, new)| is_same(old, new))
            }
            _ => old.type_name() == new.type_name(),
        }
}

/// `is_rendered` says that all the templates of both sides have been rendered.
fn changes(old: &State, new: &State, is_rendered: bool) -> Map {
    let changes = Map::new();
    let names: BTreeSet<_> =
        [old, new].iter().flat_map(|it| it.arguments.keys()).map(|it| it.to_str()).collect();
    // These show in the content, and may be as private as that is.
    let is_content =
        |name: &str| ["contents", "context", "defaults"].contains(&name) && is_rendered;
    for name in names.iter().filter(|it| !is_content(it)) {
        let [before, after] = [old, new].map(|it| it.arguments.get(name));
        if !before
            .as_ref()
            .zip(after.as_ref())
            .map_or(before == after, |(old, new)| is_same(old, new))
        {
            let is_hidden = (is_private(old) || is_private(new))
                && ["contents", "context", "defaults", "text", "dataset"].contains(&name.as_str());
            changes.insert(
                name,
                if is_hidden {
                    Value::from("differs")
                } else {
                    map! { "old" => before, "new" => after }.into()
                },
            );
        }
    }
    let (before, after) = (&old.files, &new.files);
    for path in BTreeSet::from_iter(before.keys().chain(after.keys()))
        .into_iter()
        .filter(|it| before.get(*it) != after.get(*it))
    {
        let text = |content: Option<&std::sync::Arc<Vec<u8>>>| {
            content.map_or(Some(String::new()), |it| String::from_utf8(it.to_vec()).ok())
        };
        let diff = match text(before.get(path)).zip(text(after.get(path))) {
            Some((before, after)) if is_private(old) || is_private(new) => {
                summary_of_diff(&diff::unified(&before, &after, "", "").into())
            }
            Some((before, after)) => diff::unified(&before, &after, "", "").into(),
            None => "Replace binary file".into(),
        };
        if path.is_empty() {
            changes.insert("diff", diff);
        } else {
            changes.insert(path, map! { "diff" => diff });
        }
    }
    changes
}

/// Returns a record for each state that is new, different or gone. Where a side is not whole, a state that it
/// lacks may be in the part that is missing.
pub fn between(old: &Compiled, new: &Compiled) -> Vec<Record> {
    let secrets = Secrets::union(&[old.job.secrets().clone(), new.job.secrets().clone()]);
    let places =
        |side: &Compiled| {
            Vec::from_iter(side.problems.iter().map(|it| {
                (it.location().map(|at| at.source.name.clone()), it.message().to_string())
            }))
        };
    let lack_the_same = places(old) == places(new);
    let record = |State { chunk, .. }: &State, action, changes: Map| {
        let is_hidden = chunk.flag("no_log");
        let changes = if is_hidden || changes.is_empty() {
            map! { "state" => "differs" }
        } else {
            changes
        };
        let summary = match action {
            Action::Create if old.is_whole || lack_the_same => "is new",
            Action::Create => "may be new",
            Action::Delete => "is no longer in the run, and what it made stays",
            _ => "",
        };
        let name = if is_hidden { chunk.id.clone() } else { chunk.name.to_str() };
        let outcome =
            Outcome::pending("").changes(changes).synopsis(Synopsis::new(action, summary));
        Record::of_work(&chunk.id, &format!("{}.{}", chunk.state, chunk.function), &name, outcome)
            .redacted(&secrets)
    };
    let mut earlier: HashMap<_, _> = old.states.iter().map(|it| (it.chunk.tag(), it)).collect();
    let mut records = Vec::new();
    let is_rendered = old.problems.is_empty() && new.problems.is_empty();
    for state in &new.states {
        match earlier.remove(&state.chunk.tag()).map(|before| changes(before, state, is_rendered)) {
            Some(changes) if !changes.is_empty() => {
                records.push(record(state, Action::Change, changes))
            }
            None => records.push(record(state, Action::Create, Map::new())),
            _ => {}
        }
    }
    let gone = old
        .states
        .iter()
        .filter(|it| (new.is_whole || lack_the_same) && earlier.contains_key(&it.chunk.tag()));
    records.extend(gone.map(|state| record(state, Action::Delete, Map::new())));
    records
}
