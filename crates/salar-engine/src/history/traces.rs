//! What each state has last left on the machine. It outlasts the logs, and holds names and digests alone.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashMap;
use salar_compile::Chunk;
use salar_data::hash::Algorithm;
use salar_data::{Entries, Result, Str, Value, codec, keypath, list, map};
use salar_host::Thing;

use super::{History, StepInfo};
use crate::Scope;

const FILE: &str = "traces";
const MOST_STATES: usize = 50_000;
const MOST_PATHS: usize = 1000;
/// The arguments by which a state takes its content from files.
const SOURCES: [&str; 5] = ["source", "sources", "chart", "values_files", "mods"];

/// This is set in a job that has read the top file.
#[derive(Default)]
pub(crate) struct UsedTop(pub AtomicBool);

/// What one state has changed.
#[derive(Default)]
pub(super) struct Made {
    /// Each comes with whether the run made it. If it is still there, it has the digest of its content too, or none.
    pub paths: Vec<(PathBuf, bool, Option<Option<Str>>)>,
    /// Each is a kind and a name.
    pub things: Vec<(Str, Str)>,
    /// Each is the digest of a thing's name, and the digest of what the state has said that it left of it.
    pub contents: Vec<(String, String)>,
}

/// The traces of a machine. Most runs change few states, so each trace stays encoded until it is needed.
#[derive(Default)]
pub(super) struct Traces {
    /// Each key has the turn in which its trace was put here, and the trace.
    encoded: HashMap<Str, (usize, Vec<u8>)>,
    turns: usize,
}

/// Returns the key under which a state's trace is kept.
pub(crate) fn key(chunk: &Chunk) -> String {
    Algorithm::Sha256.hex(chunk.tag().as_bytes())[..32].into()
}

/// Returns a digest of all that a state's declaration asks for, with the values that it names in pillar
/// and grains.
pub(crate) fn declaration(scope: &Scope, chunk: &Chunk) -> Vec<u8> {
    let mut bytes = Vec::new();
    // What cannot be encoded is too large for any state to take.
    let mut add = |value: &Value| _ = codec::encode(value, &mut bytes);
    for (key, value) in chunk.low.entries().iter() {
        let name = key.to_str();
        if name.starts_with("__") || name == "order" {
            continue;
        }
        add(key);
        add(value);
        let data = match name.rsplit_once('_') {
            Some((_, "pillar")) => scope.pillar(),
            Some((_, "grains")) => scope.grains(),
            _ => continue,
        };
        let delimiter = chunk.low.get("contents_delimiter").map_or(":".into(), |it| it.to_str());
        let data = Value::from(data.ok());
        for path in value.one_or_many() {
            add(&keypath::get(&data, &path.to_str(), &delimiter).unwrap_or_default());
        }
    }
    Algorithm::Sha256.digest(&bytes)
}

/// Returns the digests of a thing's name and of its content.
pub(super) fn content_of(thing: &Thing, content: &Value) -> (String, String) {
    let digest = |value: &Value| {
        let mut bytes = Vec::new();
        // What cannot be encoded is not in the log either.
        let _ = codec::encode(value, &mut bytes);
        Algorithm::Sha256.hex(&bytes)[..32].to_owned()
    };
    (digest(&list![&thing.kind, &thing.place, &thing.name].into()), digest(content))
}

/// Tells whether a state's arguments name a thing, as they do a package and not its dependencies.
pub(super) fn mentions(chunk: &Chunk, name: &str) -> bool {
    let is_it = |item: &Value| *item == name || item.get(name).is_some();
    let lists = ["pkgs", "sources"].map(|key| chunk.low.get(key).unwrap_or_default());
    chunk.name == name || lists.iter().any(|list| list.one_or_many().iter().any(is_it))
}

impl Traces {
    /// Reads the traces. If they are damaged, the states that come later leave new ones.
    pub(super) fn read(history: &History) -> Self {
        let bytes = history.files.read(history.path(FILE)).ok().flatten().unwrap_or_default();
        let mut traces = Self::default();
        for (key, trace) in codec::split_map(&bytes).unwrap_or_default() {
            traces.put(key.to_str(), trace.to_vec());
        }
        traces
    }

    fn put(&mut self, key: Str, trace: Vec<u8>) {
        self.encoded.insert(key, (self.turns, trace));
        self.turns += 1;
    }

    fn oldest_first(&self) -> Vec<(Value, &[u8])> {
        let mut all = Vec::from_iter(&self.encoded);
        all.sort_unstable_by_key(|(_, (turn, _))| turn);
        all.into_iter().map(|(key, (_, trace))| (key.into(), &trace[..])).collect()
    }

    /// Returns the trace of each state by its key, the oldest first.
    pub(super) fn decoded(&self) -> Entries {
        let all = self.oldest_first().into_iter();
        all.filter_map(|(key, trace)| Some((key, codec::decode(trace).ok()?))).collect()
    }

    /// Adds what a state has changed in the run of this number, and tells whether the state has only
    /// brought back what it had left before.
    pub(super) fn update(
        &mut self,
        scope: &Scope,
        run: u64,
        chunk: &Chunk,
        info: &StepInfo,
        made: Made,
    ) -> bool {
        let (key, declaration) = (key(chunk), Value::bytes(declaration(scope, chunk)));
        let old = self.encoded.get(key.as_str()).and_then(|(_, trace)| codec::decode(trace).ok());
        let old = old.unwrap_or_default();
        let part = |name| old.get(name).and_then(|it| it.as_map().cloned()).unwrap_or_default();
        let (paths, things) = (part("paths"), part("things"));
        let mut is_repeated = old.get("declaration").as_ref() == Some(&declaration);
        // What a source holds can change while the declaration stays the same, so only the outcome tells.
        let has_source = SOURCES.iter().any(|it| chunk.low.contains(it));
        is_repeated &= !(has_source && made.paths.is_empty() && made.contents.is_empty());
        let contents = part("contents");
        for (name, digest) in made.contents {
            is_repeated &=
                !has_source || contents.get(&name).is_some_and(|it| it == digest.as_str());
            if contents.len() < MOST_PATHS || contents.contains(&name) {
                contents.insert(name, digest);
            }
        }
        for (path, is_new, last) in made.paths {
            let name = Value::bytes(path.as_os_str().as_encoded_bytes());
            let known = paths.lookup(&name).unwrap_or_default();
            let digest = Value::from(last.clone().flatten());
            is_repeated &=
                digest.is_none() || !has_source || known.get("digest").as_ref() == Some(&digest);
            let is_new = is_new || known.get("is_new").is_some_and(|it| it.is_truthy());
            if last.is_none() {
                paths.remove(&name);
            } else if (is_new || !digest.is_none())
                && (paths.len() < MOST_PATHS || !known.is_none())
            {
                let digest =
                    if digest.is_none() { known.get("digest").unwrap_or_default() } else { digest };
                paths.insert(name, map! { "is_new" => is_new, "digest" => digest });
            }
        }
        for (kind, name) in made.things {
            if kind != "package" || mentions(chunk, &name) {
                things.insert(name, kind);
            }
        }
        let spelt = |path: &Value| {
            if let Value::Bytes(it) = path {
                String::from_utf8_lossy(it).into()
            } else {
                String::new()
            }
        };
        let trace = map! {
            "id" => &info.id,
            "function" => &info.function,
            "sls" => info.sls.clone(),
            "saltenv" => &chunk.saltenv,
            "is_from_top" => scope.cache::<UsedTop>().0.load(Ordering::Relaxed),
            "declaration" => declaration,
            "paths" => paths.clone(),
            "things" => things,
            "hidden" => scope.secrets().within(&paths.keys().iter().map(spelt).collect()),
        };
        if !contents.is_empty() {
            trace.insert("contents", contents);
        }
        trace.insert("run", run);
        let mut bytes = Vec::new();
        if codec::encode(&trace.into(), &mut bytes).is_ok() {
            self.put(key.into(), bytes);
        }
        is_repeated
    }

    pub(super) fn save(self, history: &History) -> Result<()> {
        let all = self.oldest_first();
        let bytes = codec::join_map(&all[all.len().saturating_sub(MOST_STATES)..])?;
        // Their loss costs little, so nothing waits for the disk.
        history.files.write_transient(history.path(FILE), &bytes)
    }
}
