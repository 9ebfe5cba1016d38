//! Holds a run to a plan that was saved earlier.
//!
//! A dry run gives each state a *seal*: digests of its declaration, of what it reads and of what it would do.
//! They are keyed with a secret of the machine, so that nobody can try passwords against a plan's file.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use salar_compile::{Chunk, Graph};
use salar_data::hash::{Algorithm, hex};
use salar_data::{Error, Map, Result, Str, Value, codec, error, map};
use salar_host::footprint::Footprint;

use crate::fetch::Origin;
use crate::history::{History, declaration};
use crate::run::{Look, Pass};
use crate::{Record, Report, Run, Scope, Status, Template};

/// The parts of a seal, each with what it means if that differs.
const PARTS: [(&str, &str); 4] = [
    ("declaration", "is declared otherwise, or has other values from pillar"),
    ("sources", "has another source, or its template gives another text"),
    ("target", "finds its file changed"),
    ("effect", "would now do something else"),
];

/// A review is a dry run whose states have been sealed.
pub struct Review {
    pub report: Report,
    /// The declaration of each state by its tag, and the work that it may do if that is known.
    states: HashMap<String, (Vec<u8>, Option<Previews>)>,
}

type Previews = Vec<Vec<u8>>;

/// What the states so far would change.
#[derive(Default)]
struct Pending {
    paths: std::collections::BTreeSet<PathBuf>,
    /// These folders are missing, and would be made on the way to one of the paths.
    folders: std::collections::BTreeSet<PathBuf>,
    /// One of them may change anything.
    is_unbounded: bool,
}

impl Pending {
    /// Tells whether the earlier changes may alter what a state finds to do.
    fn may_affect(&self, footprint: &Footprint, is_conditional: bool) -> bool {
        let is_below = |path: &PathBuf| path.ancestors().any(|it| self.paths.contains(it));
        let holds = |folder: &PathBuf| {
            self.paths.range(folder.clone()..).next().is_some_and(|it| it.starts_with(folder))
        };
        let sees_more = footprint.target.is_none() || footprint.has_run || is_conditional;
        self.is_unbounded
            || (!self.paths.is_empty() && sees_more)
            || footprint.paths.iter().chain(&footprint.target).any(is_below)
            || footprint.folders.iter().any(holds)
            || footprint.target.as_ref().is_some_and(|it| self.folders.contains(it))
    }
}

fn would_change(record: &Record) -> bool {
    record.status() == Status::WouldChange || !record.changes.is_empty()
}

fn digest_of_file(scope: &Scope, path: &Path) -> Vec<u8> {
    let file = scope.host().is_file(path).then(|| scope.host().open(path).ok()).flatten();
    file.and_then(|file| Algorithm::Sha256.hex_of_reader(file).ok()).unwrap_or_default().into()
}

/// Returns a digest of what a state would replace or delete at its target.
fn digest_of_target(scope: &Scope, chunk: &Chunk, target: &Path, footprint: &Footprint) -> Vec<u8> {
    let host = scope.host();
    let overwrites = chunk.state == "archive"
        && ["clean", "clean_parent", "overwrite"].iter().any(|it| chunk.flag(it));
    let mut digest = Algorithm::Sha256.hasher();
    let mut add = |path: &Path, facts: &[u8]| {
        [path.as_os_str().as_encoded_bytes(), b"\0", facts]
            .into_iter()
            .for_each(|it| digest.update(it))
    };
    if (chunk.function == "absent" || chunk.flag("force") || overwrites) && !host.is_symlink(target)
    {
        for entry in host.walk(target).unwrap_or_default() {
            let facts = host
                .lstat(&entry.path)
                .ok()
                .flatten()
                .filter(|it| it.is_file())
                .map(|it| (it.len(), it.modified().ok()));
            add(&entry.path, format!("{facts:?}").as_bytes());
        }
    }
    let looked_at = footprint
        .paths
        .iter()
        .map(PathBuf::as_path)
        .filter(|it| it.starts_with(target) && chunk.low.contains("source"));
    std::collections::BTreeSet::from_iter(looked_at.chain([target]))
        .into_iter()
        .for_each(|path| add(path, &digest_of_file(scope, path)));
    digest.finish()
}

/// Returns the files that a state names as its sources. A state that could not be checked has not read them.
fn declared_sources(scope: &Scope, chunk: &Chunk) -> Vec<PathBuf> {
    let (mut texts, mut files) = (Value::from(chunk.low.clone()).texts(), Vec::new());
    // Nothing tells which files a run that `module.run` starts will read.
    let starts_run = chunk.state == "module" && texts.iter().any(|it| it.starts_with("state."));
    texts.retain(|it| it.starts_with("salt://"));
    texts.extend(chunk.low.get("source").unwrap_or_default().texts());
    let all = starts_run
        .then(|| Ok(Origin::Roots { saltenv: chunk.saltenv.clone(), path: Str::default() }));
    for origin in texts.iter().map(|it| Origin::parse(it, &chunk.saltenv)).chain(all) {
        match origin {
            Ok(Origin::Local(path)) => files.push(path),
            Ok(Origin::Roots { saltenv, path }) => {
                let is_file = matches!(scope.locate(&saltenv, &path), Ok(Some(_)));
                let paths = if is_file {
                    vec![path.to_string()]
                } else {
                    scope.files().list(&saltenv, &path).unwrap_or_default().files
                };
                files.extend(paths.iter().filter_map(|path| scope.locate(&saltenv, path).ok()?));
            }
            _ => {}
        }
    }
    files
}

/// Renders the template of a state that has not come so far, such as a script's, for the sake of what it includes.
fn rendered_source(scope: &Scope, chunk: &Chunk) -> Option<String> {
    let source = chunk
        .low
        .get("source")
        .unwrap_or_else(|| chunk.name.clone())
        .one_or_many()
        .first()?
        .to_str();
    let Origin::Roots { saltenv, path } = Origin::parse(&source, &chunk.saltenv).ok()? else {
        return None;
    };

    let template = Template {
        source: scope.source(&saltenv, &path).ok()??,
        path: Some(&path),
        saltenv: &saltenv,
        sls: None,
        context: chunk.variables(),
    };
    scope.template(&chunk.low.get("template")?.to_str(), template).ok()
}

/// Returns the digests of all that a state takes its content from.
fn sources(
    scope: &Scope,
    chunk: &Chunk,
    footprint: &Footprint,
    record: &Record,
) -> Result<Vec<u8>> {
    let mut files = [declared_sources(scope, chunk), footprint.sources.clone()].concat();
    files.sort_unstable();
    files.dedup();
    let mut digests: Vec<_> =
        files.iter().map(|it| digest_of_file(scope, it)).chain(footprint.digests.clone()).collect();
    digests.sort_unstable();
    let mut bytes = digests.concat();
    // Python, and a template that has not been rendered yet, may use any value.
    let is_custom = scope.modules().built_in().find_state(&chunk.state, &chunk.function).is_none();
    let is_unrendered = footprint.digests.is_empty()
        && (chunk.flag("template") || record.is_uncertain() && chunk.low.contains("mods"));
    if is_custom || is_unrendered || chunk.state == "module" {
        codec::encode(&scope.pillar()?.into(), &mut bytes)?;
    }
    bytes.extend(
        is_unrendered.then(|| rendered_source(scope, chunk)).flatten().unwrap_or_default().bytes(),
    );
    Ok(bytes)
}

impl Run {
    /// Goes through a graph as a dry run, and seals each state that would change, or might.
    pub fn review(&self, graph: &Graph) -> Result<Review> {
        if !self.settings().run.test {
            return Err(error!("only a dry run can be sealed"));
        }
        let (key, pass) = (History::of(self)?.key()?, Pass::looking());
        let mac = |bytes: &[u8]| hex(&Algorithm::Sha256.hmac(&key, bytes)[..16]);
        let mut report = self.pass(graph, &pass).report;
        let (looks, nothing) = (pass.into_looks(), Look::default());
        let (mut pending, mut states) = (Pending::default(), HashMap::default());
        for record in &mut report.records {
            let Some(index) = record.chunk else { continue };
            let (chunk, Look { footprint, previews, effects }) =
                (&graph.chunks[index], looks.get(&index).unwrap_or(&nothing));
            let is_unknown =
                record.is_uncertain() || pending.may_affect(footprint, graph.is_conditional(index));
            let (declared, changes) = (declaration(self, chunk), would_change(record));
            let is_listener = states.contains_key(&chunk.tag());
            if changes || is_unknown {
                let target = footprint.target.as_ref().filter(|_| changes);
                record.seal = Some(map! {
                    "machine" => mac(b""),
                    "state" => mac(format!("{is_listener}{}", chunk.tag()).as_bytes()),
                    "unknown" => is_unknown,
                    "changes" => changes,
                    "declaration" => mac(&declared),
                    "sources" => mac(&sources(self, chunk, footprint, record)?),
                    "target" => target.map(|path| mac(&digest_of_target(self, chunk, path, footprint))),
                    "effect" => changes.then(|| mac(effects)),
                });
            }
            states.insert(chunk.tag(), (declared, (!is_unknown).then(|| previews.clone())));
            match &footprint.target {
                _ if !changes || chunk.state == "test" => {}
                Some(path) => {
                    pending.paths.extend([path.clone(), self.host().real_path(path)]);
                    pending.folders.extend(
                        path.ancestors()
                            .skip(1)
                            .take_while(|it| !self.host().exists(it))
                            .map(PathBuf::from),
                    );
                }
                None => pending.is_unbounded = true,
            }
        }
        Ok(Review { report, states })
    }
}

fn text(map: &Value, key: &str) -> Str {
    map.get(key).unwrap_or_default().to_str()
}

impl Review {
    /// Returns each way in which the review differs from a saved plan. That is a list of its sealed states,
    /// each with its `id`, its `function` and its `seal`. A run that `is_resumed` may have less to do.
    pub fn compare(&self, saved: &[Map], is_resumed: bool) -> Vec<Error> {
        let entry = |it: &Map| {
            (
                format!(
                    "`{}` ({})",
                    it.get("id").unwrap_or_default(),
                    it.get("function").unwrap_or_default()
                ),
                it.get("seal").unwrap_or_default(),
            )
        };
        let old: Vec<_> = saved.iter().map(entry).collect();
        let name = |it: &Record| format!("`{}` ({})", it.id, it.function);
        let new: Vec<(_, Value)> = self
            .report
            .records
            .iter()
            .filter_map(|it| Some((name(it), it.seal.clone()?.into())))
            .collect();
        if old
            .first()
            .zip(new.first())
            .is_some_and(|(old, new)| text(&old.1, "machine") != text(&new.1, "machine"))
        {
            return vec![error!("the plan was made on another machine, or by another user")];
        }
        let changes = |seal: &Value| seal.get("changes").is_some_and(|it| it.is_truthy());
        let index = |all: &[(String, Value)]| -> HashMap<Str, Value> {
            all.iter().map(|it| (text(&it.1, "state"), it.1.clone())).collect()
        };
        let (old_seals, new_seals) = (index(&old), index(&new));
        let failed = self.report.records.iter().filter(|it| it.failed() && it.ran());
        let mut faults: Vec<_> =
            failed.map(|it| error!("{} would now fail: {}", name(it), it.comment)).collect();
        // A state that is only unknown may be so because of another that differs, which is the better news.
        let mut lesser = Vec::new();
        for (name, seal) in &new {
            let planned = old_seals.get(&text(seal, "state"));
            // What was unknown before the first attempt is known now, and only its declaration and sources must hold.
            let is_revealed = is_resumed
                && planned.is_some_and(|it| it.get("unknown").is_some_and(|it| it.is_truthy()));
            let is_done = is_resumed && !changes(seal);
            let parts = &PARTS[..if is_revealed || is_done { 2 } else { PARTS.len() }];
            let part = planned
                .and_then(|it| parts.iter().find(|(part, _)| it.get(part) != seal.get(part)));
            let was_changing =
                planned.map(|it| if is_revealed || is_done { changes(seal) } else { changes(it) });
            match (was_changing, changes(seal), part) {
                (None | Some(false), true, _) => faults
                    .push(error!("{name} would change something, and the plan does not have that")),
                (Some(true), false, _) => {
                    faults.push(error!("{name} has nothing to change any more"))
                }
                (None, false, _) => {
                    lesser.push(error!("{name} is not in the plan, and might change something"))
                }
                (_, _, Some((_, meaning))) => faults.push(error!("{name} {meaning}")),
                _ => {}
            }
        }
        for (name, _) in old.iter().filter(|(_, seal)| {
            !is_resumed && changes(seal) && !new_seals.contains_key(&text(seal, "state"))
        }) {
            faults.push(error!("{name} is gone from the run, or has nothing to change any more"));
        }
        let order = |all: &[(String, Value)]| {
            let is_in_both = |state: &Str| {
                [&old_seals, &new_seals].iter().all(|it| it.get(state).is_some_and(changes))
            };
            Vec::from_iter(all.iter().map(|it| text(&it.1, "state")).filter(is_in_both))
        };
        lesser.extend(
            (order(&old) != order(&new)).then(|| error!("the states would run in another order")),
        );
        if faults.is_empty() { lesser } else { faults }
    }

    /// Returns the work that each chunk of the real run may do. Fails if its states are not those of the review.
    pub(crate) fn bounds(&self, scope: &Scope, graph: &Graph) -> Result<HashMap<usize, Previews>> {
        let mut bounds = HashMap::default();
        for (index, chunk) in
            graph.order.iter().filter_map(|node| Some((*node, graph.chunks.get(*node)?)))
        {
            match self.states.get(&chunk.tag()) {
                Some((declared, previews)) if *declared == declaration(scope, chunk) => {
                    bounds.extend(previews.clone().map(|it| (index, it)))
                }
                _ => {
                    let error =
                        error!("`{}` compiles otherwise for a real run than for a plan", chunk.id);
                    return Err(error
                        .at(chunk.location())
                        .hint("a template may ask for `test`, the time or a random value"));
                }
            }
        }
        Ok(bounds)
    }
}
