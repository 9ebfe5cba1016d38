//! Finds what states have left behind that are no longer in the tree.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use salar_compile::{Chunk, Matches, Problems};
use salar_data::{Error, Map, Result, Str, Value, map};

use super::entry::Items;
use super::traces::{Traces, key, mentions};
use super::{History, LARGEST_HASHED};
use crate::Run;

fn text(trace: &Value, field: &str) -> Str {
    trace.get(field).filter(|it| !it.is_none()).map(|it| it.to_str()).unwrap_or_default()
}

fn part(trace: &Value, field: &str) -> Map {
    trace.get(field).and_then(|it| it.as_map().cloned()).unwrap_or_default()
}

/// Compiles the highstate, and each SLS that was applied by its name and is still there.
fn declared(run: &Run, traces: &[Value]) -> Result<Vec<Chunk>, Vec<Error>> {
    let (mut problems, mut all) = (Problems::default(), Vec::new());
    let is_from_top = |trace: &&Value| trace.get("is_from_top").is_some_and(|it| it.is_truthy());
    let named: BTreeSet<_> = traces
        .iter()
        .filter(|it| !is_from_top(it))
        .map(|it| (text(it, "saltenv"), text(it, "sls")))
        .collect();
    let has_top = traces.iter().any(|it| is_from_top(&it)) || run.has_top_file();
    let mut sets = Vec::from_iter(has_top.then(|| run.top(&mut problems)));
    for (saltenv, sls) in named.into_iter().filter(|(_, sls)| !sls.is_empty()) {
        if problems.take(run.has_sls(&saltenv, &sls)) == Some(true) {
            sets.push(Matches::named(&saltenv, [sls]));
        }
    }
    // Each is compiled alone, since two that are never applied together may share an id.
    for matches in sets {
        let high = run.load(&matches, &mut problems);
        all.extend(run.link(high, true, &mut problems).chunks);
    }
    if problems.errors.is_empty() { Ok(all) } else { Err(problems.errors) }
}

impl History {
    /// Lists the states that the tree no longer has, each with what is left of its work. A tree that
    /// does not compile gives its errors, since every state in it would seem to be gone.
    pub fn orphans(&self, run: &Run) -> Result<Vec<Map>, Vec<Error>> {
        let traces = Traces::read(self).decoded();
        let chunks = declared(run, &traces.values().cloned().collect::<Vec<_>>())?;
        let keys: BTreeSet<_> = chunks.iter().map(key).collect();
        let is_alive = |key: &Value| keys.contains(key.to_str().as_str());
        let named =
            chunks.iter().filter_map(|it| it.name.as_str()).filter(|it| it.starts_with('/'));
        let mut needed: BTreeSet<_> =
            named.map(|name| self.files.physical(Path::new(name))).collect();
        for (_, trace) in traces.iter().filter(|(key, _)| is_alive(key)) {
            needed.extend(
                paths_of(trace)
                    .into_iter()
                    .filter(|(_, it)| it.get("is_new") == Some(true.into()))
                    .map(|(path, _)| path),
            );
        }
        let mut orphans = Vec::new();
        for (_, trace) in
            traces.iter().filter(|(key, trace)| !is_alive(key) && !text(trace, "sls").is_empty())
        {
            let mut left = self.paths_left(trace, &needed);
            // A state that has only got another id has had nothing to change, and so has no trace of its own.
            let is_heir = |it: &&Chunk| {
                format!("{}.{}", it.state, it.function) == text(trace, "function").as_str()
            };
            let trees = chunks
                .iter()
                .filter(is_heir)
                .filter(|it| ["recurse", "extracted", "copy"].contains(&it.function.as_str()));
            let trees: Vec<_> =
                trees.map(|it| self.files.physical(Path::new(it.name.to_str().as_str()))).collect();
            let cache = &self.scope.settings().process.cachedir;
            left.retain(|it| {
                let path = PathBuf::from(it.get("name").unwrap_or_default().to_string());
                !trees
                    .iter()
                    .chain([cache])
                    .any(|tree| path.starts_with(tree) || tree.starts_with(&path))
            });
            self.scope.hide(
                trace.get("hidden").unwrap_or_default().one_or_many().iter().map(Value::to_str),
            );
            left.extend(self.things_left(trace, &chunks));
            if !left.is_empty() {
                let orphan: Map = ["id", "function", "sls", "run"]
                    .into_iter()
                    .filter_map(|it| Some((it, trace.get(it)?)))
                    .collect();
                orphan.insert("left", left);
                orphans.push(self.scope.secrets().redact_map(&orphan));
            }
        }
        Ok(orphans)
    }

    fn paths_left(&self, trace: &Value, needed: &BTreeSet<PathBuf>) -> Vec<Map> {
        let mut left = Vec::new();
        for (path, facts) in paths_of(trace) {
            let Ok(Some((now, _))) = self.files.snapshot(&path, Some(LARGEST_HASHED)) else {
                continue;
            };
            let is_new = facts.get("is_new").is_some_and(|it| it.is_truthy());
            let is_as_left =
                now.content().is_some_and(|it| it.digest == Some(text(&facts, "digest")));
            // A folder is needed for as long as a state has something in it.
            let is_needed =
                needed.range(path.clone()..).next().is_some_and(|it| it.starts_with(&path));
            if (is_new || is_as_left) && !is_needed {
                left.push(map! { "kind" => "path", "name" => path, "was" => if is_new { "created" } else { "changed" } });
            }
        }
        left
    }

    fn things_left(&self, trace: &Value, chunks: &[Chunk]) -> Vec<Map> {
        let (scope, function, mut left) = (&self.scope, text(trace, "function"), Vec::new());
        for (name, kind) in part(trace, "things").entries() {
            let (name, kind) = (name.to_str(), kind.to_str());
            let has_it =
                |it: &Chunk| function.split('.').next() == Some(&it.state) && mentions(it, &name);
            let keeper = scope.modules().built_in().keeper(&kind);
            if !chunks.iter().any(has_it) && keeper.is_ok_and(|it| it.is_there(scope, &name)) {
                left.push(map! { "kind" => kind, "name" => name, "was" => "created" });
            }
        }
        left
    }
}

fn paths_of(trace: &Value) -> Vec<(PathBuf, Value)> {
    let read = |(path, facts)| Some((Items::of(&Value::tuple([path]))?.path()?, facts));
    let mut all: Vec<_> = part(trace, "paths").entries().into_iter().filter_map(read).collect();
    all.sort_by(|a, b| a.0.cmp(&b.0));
    all
}
