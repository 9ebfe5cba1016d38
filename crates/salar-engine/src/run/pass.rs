//! The ways in which one pass over a graph may differ from a plain run.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use parking_lot::Mutex;
use salar_compile::Chunk;
use salar_data::hash::Algorithm;
use salar_data::{Map, Result, Str, Value, codec, error};
use salar_host::footprint::{self, Footprint};

use super::{Record, guards};
use crate::history::Purpose;
use crate::source::Depth;
use crate::{Outcome, Synopsis};

/// A pass says what a run is for, what it notes of each state, and what it may change.
#[derive(Default)]
pub(crate) struct Pass {
    pub purpose: Purpose,
    /// The run is undone unless it is confirmed under this name.
    pub token: Option<Str>,
    /// A command runs only if a guard or a requisite gives it a reason.
    pub is_watching: bool,
    /// If there is a map, it gets what the pass sees of each chunk.
    pub looks: Option<Mutex<HashMap<usize, Look>>>,
    /// A chunk that is listed may do only the work whose preview has one of these digests.
    pub bounds: HashMap<usize, Vec<Vec<u8>>>,
}

/// What a pass has seen of one chunk.
#[derive(Default)]
pub(crate) struct Look {
    pub footprint: Footprint,
    /// The digest of the preview of each piece of work.
    pub previews: Vec<Vec<u8>>,
    /// The digests of the chunk's results, from before anything in them was masked.
    pub effects: Vec<u8>,
}

/// Tells whether a state does its work in every run, whatever the machine is like.
pub(crate) fn always_runs(chunk: &Chunk) -> bool {
    let is_command = matches!(
        (chunk.state.as_str(), chunk.function.as_str()),
        ("cmd", "run" | "script") | ("module", "run")
    );
    let is_touch =
        chunk.state == "file" && chunk.function == "touch" && !chunk.low.contains("mtime");
    (is_command || is_touch) && !guards::has_any(chunk) && !chunk.flag("stateful")
}

fn digest(comment: &str, changes: &Map, synopsis: Option<&Synopsis>) -> Vec<u8> {
    let mut bytes = Vec::new();
    // Changes that cannot be encoded cannot be reported either.
    let _ = codec::encode(
        &Value::tuple([
            comment.into(),
            changes.clone().into(),
            synopsis.map(Synopsis::to_wire).into(),
        ]),
        &mut bytes,
    );
    Algorithm::Sha256.digest(&bytes)
}

impl Pass {
    /// Makes a pass that notes what it sees.
    pub(crate) fn looking() -> Self {
        Self { looks: Some(Mutex::default()), ..Self::default() }
    }

    pub(crate) fn into_looks(self) -> HashMap<usize, Look> {
        self.looks.unwrap_or_default().into_inner()
    }

    /// Does some of a chunk's work, and notes what that looks at.
    pub(super) fn watch<T>(&self, chunk: usize, work: impl FnOnce() -> T) -> T {
        let Some(looks) = &self.looks else { return work() };
        let mut taken = match looks.lock().entry(chunk) {
            Entry::Occupied(mut look) => std::mem::take(&mut look.get_mut().footprint),
            Entry::Vacant(_) => Footprint::default(),
        };
        let result = footprint::take(&mut taken, work);
        looks.lock().entry(chunk).or_default().footprint = taken;
        result
    }

    pub(super) fn note_result(&self, chunk: usize, record: &Record) {
        if let Some(looks) = &self.looks {
            let effect = digest(&record.comment, &record.changes, record.synopsis.as_deref());
            looks.lock().entry(chunk).or_default().effects.extend(effect);
        }
    }

    /// Fails if a chunk is about to do work that its saved plan did not show.
    pub(crate) fn admit(&self, chunk: usize, preview: &Outcome, depth: Depth) -> Result<()> {
        let digest = || digest(&preview.comment, &preview.changes, preview.synopsis.as_deref());
        if let Some(looks) = &self.looks {
            looks.lock().entry(chunk).or_default().previews.push(digest());
        }
        match self.bounds.get(&chunk) {
            Some(allowed) if depth == Depth::Apply && !allowed.contains(&digest()) => {
                Err(error!("the saved plan does not have this change: {}", preview.comment)
                    .hint("make a new plan"))
            }
            _ => Ok(()),
        }
    }
}
