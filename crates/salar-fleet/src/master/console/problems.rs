//! The rules by which runs and reports of drift open and close a machine's problems.

use std::collections::HashSet;

use salar_data::{Map, Value, map};

use super::outcome::{NO_RESULTS, brief};
use crate::fields::Fields;
use crate::store::StoredRun;

/// A machine's record has at most this many problems. The first in a run are the likely causes of the rest.
const MOST: usize = 20;

/// What a run says about the problems that a machine had before.
pub(super) enum Extent {
    /// The run ran all that the top file gives, so it has the last word on every state.
    Whole,
    /// The run ran the states with these functions and ids.
    Some(HashSet<(String, String)>),
    /// The run concerns the state with this key.
    One(Value),
    /// The run ran no state, so it settles nothing.
    Unstarted,
    /// The run did not compare the machine with its tree, as an undo does not.
    Aside,
}

impl Extent {
    fn settles(&self, key: &Value, problem: &Value) -> bool {
        match self {
            Self::Whole => true,
            // A problem with no SLS is the run's own, and no state that could be run again.
            Self::Some(states) => {
                !problem.flag("sls")
                    || states.contains(&(
                        problem.raw("function").to_string(),
                        problem.raw("id").to_string(),
                    ))
            }
            Self::One(own) => own == key,
            Self::Unstarted => problem.raw("function") == NO_RESULTS,
            Self::Aside => false,
        }
    }
}

/// Brings the record of a machine up to date with a run.
pub(super) fn advance(record: &Map, run: &StoredRun, extent: &Extent) {
    if matches!(extent, Extent::Aside) {
        return;
    }
    let (old, problems) = (record.map("problems"), Map::new());
    let states = run.outcome.raw("states").one_or_many();
    // That a dry run would try a state again does not show that the state has stopped failing.
    let untried: HashSet<_> = states
        .iter()
        .filter(|it| it.raw("status") == "pending" || it.raw("status") == "unsure")
        .map(|it| it.raw("key").to_string())
        .collect();
    let stays = |key: &Value, problem: &Value| {
        !extent.settles(key, problem)
            || (problem.raw("status") == "failed" && untried.contains(&*key.to_str()))
    };
    let kept: Vec<_> = old
        .entries()
        .iter()
        .filter(|(key, it)| stays(key, it))
        .map(|(key, it)| (key.clone(), it.clone()))
        .collect();
    // Failures come first, so that no amount of drift can crowd one out.
    for (status, causes) in [("failed", &["failed"][..]), ("drifted", &["pending", "slowed"])] {
        for state in
            states.iter().filter(|it| causes.iter().any(|cause| it.raw("status") == *cause))
        {
            let key = state.raw("key");
            let problem = match old.lookup(&key).filter(|it| it.raw("status") == status) {
                Some(Value::Map(known)) => known.shallow_copy(),
                _ => {
                    map! { "since" => run.taken, "revision" => &run.revision, "previous" => record.text("revision").unwrap_or_default() }
                }
            };
            problem.update(&map! {
                "status" => status, "function" => state.raw("function"), "id" => state.raw("id"), "title" => state.raw("title"),
                "sls" => state.raw("sls"), "comment" => brief(&state.raw("comment").to_str(), 300), "jid" => &run.jid,
                "recurring" => state.raw("status") == "slowed",
            });
            if problems.len() < MOST && problems.lookup(&key).is_none() {
                problems.insert(key, problem);
            }
        }
        for (key, problem) in kept.iter().filter(|(_, it)| it.raw("status") == status) {
            if problems.len() < MOST && problems.lookup(key).is_none() {
                problems.insert(key, problem);
            }
        }
    }
    record.insert("problems", problems);
    record.insert("ran", run.taken);
    if !run.is_dry && !matches!(extent, Extent::One(_)) {
        record.insert("revision", &run.revision);
    }
}

/// Returns the status of a machine that has this record.
pub(super) fn status(record: &Map) -> &'static str {
    let problems = record.map("problems").entries();
    if record.flag("silent") {
        "silent"
    } else if problems.values().any(|it| it.raw("status") == "failed") {
        "failed"
    } else if !problems.is_empty() {
        "drifted"
    } else if record.contains("ran") {
        "right"
    } else {
        "unknown"
    }
}
