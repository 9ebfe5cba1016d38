//! Tells the history what each object was like before a state changed it, and after.

use std::collections::HashMap;

use parking_lot::Mutex;
use salar_data::{Map, Value};
use salar_host::{Host, Note};

use super::{Cluster, Fault, Id, Target};
use crate::keeper;

/// The notes of one state on one cluster.
pub(super) struct Notes {
    host: Host,
    /// The arguments that named the cluster.
    arguments: Map,
    /// The objects that have been read anyway, so that none is asked for twice.
    seen: Mutex<HashMap<Id, Value>>,
}

impl Cluster {
    /// Has the changes that are made through this handle recorded, if `host` keeps a history.
    pub fn recorded_by(mut self, host: &Host, arguments: Map) -> Self {
        self.notes = host.keeps_history().then(|| Notes {
            host: host.clone(),
            arguments,
            seen: Mutex::default(),
        });
        self
    }

    /// Notes what an object is like now.
    pub fn saw(&self, target: &Target, object: Option<&Value>) {
        if let Some(notes) = &self.notes {
            notes.seen.lock().insert(target.id(), object.cloned().unwrap_or_default());
        }
    }

    /// Makes a change that returns the new object, or null if it deletes the object.
    pub(super) fn noted(
        &self,
        target: &Target,
        dry: bool,
        change: impl FnOnce() -> Result<Value, Fault>,
    ) -> Result<Value, Fault> {
        let Some(notes) = self.notes.as_ref().filter(|_| !dry) else { return change() };
        let seen = notes.seen.lock().get(&target.id()).cloned();
        let thing = keeper::thing(self, &notes.arguments, target);
        match seen.map_or_else(|| self.get(target).map(Option::unwrap_or_default), Ok) {
            Ok(before) => notes.host.note(Note::Found(&thing, &keeper::describe(&before))),
            Err(fault) => notes
                .host
                .note(Note::Irreversible(&format!("{target} could not be read: {}", fault.error))),
        }
        change().inspect(|after| {
            notes.host.note(Note::Left(&thing, &keeper::describe(after)));
            self.saw(target, Some(after));
        })
    }
}
