//! What a module offers so that things other than paths can be brought back.

use std::path::Path;

use salar_compile::{High, Problems};
use salar_data::{Map, Result, Str, Value, bail};
use salar_host::{HostMut, Thing};

use super::Watcher;
use crate::{Run, RunOptions, Scope};

/// A keeper describes the things of one kind, such as users, and brings them back.
///
/// A thing is described by a map of its fields, or by null if it does not exist. The history keeps that
/// from before and after each change, and an undo reverts the fields that differ.
pub trait Keeper: Sync {
    /// Returns the [`Thing::kind`] of the keeper's things.
    fn kind(&self) -> &'static str;

    /// Describes a thing as it is now.
    fn observe(&self, cx: &Scope, thing: &Thing) -> Result<Value>;

    /// Decides what a thing is to become, and changes nothing.
    fn plan(&self, _cx: &Scope, case: &Case) -> Result<Reversal> {
        Ok(case.revert())
    }

    /// Makes a thing as it is `wanted`. Returns the reason if it has to be left as it is after all.
    fn restore(
        &self,
        cx: &Undoing,
        thing: &Thing,
        now: &Value,
        wanted: &Value,
    ) -> Result<Option<String>>;

    /// Tells whether the paths that a step made or deleted with a thing share its fate, as a home does a user's.
    fn binds_paths(&self) -> bool {
        false
    }

    /// Tells whether the description of a thing never holds a secret. Only then is it shown.
    fn is_public(&self) -> bool {
        false
    }

    /// Returns the part of a thing that is the same whenever one declaration makes it.
    fn content(&self, thing: &Value) -> Value {
        thing.clone()
    }

    /// Returns the work that is due once paths and things are back, such as a restart.
    fn follow_up(&self, _cx: &Scope, _aftermath: &Aftermath) -> Vec<FollowUp> {
        Vec::new()
    }

    /// Returns the things that could lock a controller out. They are recorded for a run that awaits its
    /// confirmation, even if a command changes them.
    fn ways_in(&self, _cx: &Scope) -> Vec<Thing> {
        Vec::new()
    }

    /// Returns the names of what a change has made, for the list of orphans.
    fn made(&self, thing: &Thing, before: &Value, after: &Value) -> Vec<Str> {
        Vec::from_iter((before.is_none() && !after.is_none()).then(|| thing.name.clone()))
    }

    /// Tells whether something that [`Keeper::made`] has named may still be there.
    fn is_there(&self, cx: &Scope, name: &str) -> bool {
        !matches!(self.observe(cx, &Thing::new(self.kind(), name)), Ok(Value::None))
    }
}

/// A case is one thing that a run has changed.
pub struct Case<'a> {
    pub thing: &'a Thing,
    pub before: &'a Value,
    /// The last that the history knows of the thing.
    pub after: &'a Value,
    pub now: &'a Value,
    /// The run was killed while it was changing the thing, so `after` may be from before that change.
    pub is_open: bool,
    /// Nobody can reach the machine, so a way in matters more than what has changed since.
    pub is_urgent: bool,
    /// This tells whether the undo removes a path.
    pub removes: &'a dyn Fn(&Path) -> bool,
}

/// A reversal says what is to become of a thing.
pub struct Reversal {
    pub wanted: Value,
    /// Each of these says what cannot be taken back, and why.
    pub left: Vec<String>,
    /// The thing waits until all else is back, as a service does that is to start.
    pub comes_last: bool,
}

impl Reversal {
    /// Leaves a thing as it is, for this reason.
    pub fn refused(case: &Case, reason: impl Into<String>) -> Self {
        Self { wanted: case.now.clone(), left: vec![reason.into()], comes_last: false }
    }
}

impl Case<'_> {
    /// Reverts each field that the run has changed, unless it has changed again since.
    pub fn revert(&self) -> Reversal {
        let mut conflicts = Vec::new();
        let after = if self.is_open { self.now } else { self.after };
        let wanted = revert(self.before, after, self.now, "", &mut Some(&mut conflicts));
        let say = |field: String| match field.as_str() {
            "" => "it has changed since".into(),
            _ => format!("`{field}` has changed since"),
        };
        Reversal { wanted, left: conflicts.into_iter().map(say).collect(), comes_last: false }
    }
}

/// Returns each key of two maps, with its value in either.
fn pairs(old: &Map, new: &Map) -> Vec<(Value, Value, Value)> {
    let keys = old
        .keys()
        .into_iter()
        .chain(new.keys().into_iter().filter(|key| old.lookup(key).is_none()));
    keys.map(|key| {
        (key.clone(), old.lookup(&key).unwrap_or_default(), new.lookup(&key).unwrap_or_default())
    })
    .collect()
}

fn below(field: &str, key: &Value) -> String {
    if field.is_empty() { key.to_string() } else { format!("{field}.{key}") }
}

/// Returns `now` with the differences between `before` and `after` taken back. A field that has changed
/// again is kept and listed in `conflicts`. With no such list, it is taken back too.
pub(crate) fn revert(
    before: &Value,
    after: &Value,
    now: &Value,
    field: &str,
    conflicts: &mut Option<&mut Vec<String>>,
) -> Value {
    match (before, after, now) {
        _ if before == after || before == now => now.clone(),
        (Value::Map(before), Value::Map(after), Value::Map(now)) => {
            let wanted = now.shallow_copy();
            for (key, before, after) in pairs(before, after).into_iter().filter(|it| it.1 != it.2) {
                match revert(
                    &before,
                    &after,
                    &now.lookup(&key).unwrap_or_default(),
                    &below(field, &key),
                    conflicts,
                ) {
                    Value::None => wanted.remove(&key),
                    value => wanted.insert(key, value),
                };
            }
            wanted.into()
        }
        _ if now == after => before.clone(),
        _ => match conflicts {
            Some(conflicts) => {
                conflicts.push(field.into());
                now.clone()
            }
            // What has gone meanwhile has no fields to take back.
            None if now.is_none() && after.as_map().is_some() => Value::None,
            None => before.clone(),
        },
    }
}

/// Lists the fields in which two descriptions differ, each with its old and its new value.
pub(crate) fn differences(old: &Value, new: &Value, field: &str) -> Vec<(String, Value, Value)> {
    match (old, new) {
        _ if old == new => Vec::new(),
        (Value::Map(old), Value::Map(new)) => pairs(old, new)
            .iter()
            .flat_map(|(key, old, new)| differences(old, new, &below(field, key)))
            .collect(),
        _ => vec![(field.into(), old.clone(), new.clone())],
    }
}

/// What an undo brings back, for the keepers that must do something about it.
#[derive(Default)]
pub struct Aftermath<'a> {
    pub paths: Vec<&'a Path>,
    /// Each thing comes as it is now, and as it is wanted.
    pub things: Vec<(&'a Thing, &'a Value, &'a Value)>,
    /// These services watched the states that are taken back.
    pub watchers: Vec<Watcher>,
}

/// A piece of work that follows from what an undo brings back.
pub struct FollowUp {
    pub subject: String,
    /// A past participle, such as `restarted`.
    pub deed: &'static str,
    /// The work tells whether there was anything to do.
    pub work: Box<Work>,
}

type Work = dyn Fn(&Undoing) -> Result<bool>;

/// What a keeper works with while it brings a thing back.
pub struct Undoing {
    pub scope: Scope,
    pub host: HostMut,
}

impl Undoing {
    /// Runs a reverse state, such as `pkg.removed`, and fails if that does.
    pub fn apply(&self, function: &str, name: &str, arguments: Map) -> Result<()> {
        let (run, mut problems) =
            (Run::new(&self.scope, RunOptions::default())?, Problems::default());
        let graph = run.link(
            High::single(&name.into(), function, &arguments, &mut problems),
            false,
            &mut problems,
        );
        if let Some(error) = problems.errors.into_iter().next() {
            return Err(error);
        }
        match run.apply(&graph).records.iter().find(|it| it.result != crate::Verdict::Success) {
            Some(record) => bail!("{}", record.comment),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use salar_data::json::load_str;

    use super::*;

    #[test]
    fn only_what_the_run_changed_and_nobody_since_is_reverted() {
        let [before, after, now] = [
            r#"{"a": 1, "b": 1, "c": {"d": 1}, "gone": 1}"#,
            r#"{"a": 2, "b": 2, "c": {"d": 2}, "new": 1}"#,
            r#"{"a": 2, "b": 3, "c": {"d": 2, "later": 1}, "new": 1}"#,
        ]
        .map(|text| load_str(text).unwrap());
        let mut conflicts = Vec::new();
        let wanted = revert(&before, &after, &now, "", &mut Some(&mut conflicts));
        assert_eq!(
            wanted,
            load_str(r#"{"a": 1, "b": 3, "c": {"d": 1, "later": 1}, "gone": 1}"#).unwrap()
        );
        assert_eq!(conflicts, ["b"]);
    }
}
