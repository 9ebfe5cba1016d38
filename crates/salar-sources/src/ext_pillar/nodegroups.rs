//! `nodegroups`: the list of the groups that a minion is in.

use salar_data::target::{self, Kind};
use salar_data::{Arguments, Map, Result, Str, Value, map};
use salar_engine::Scope;

#[derive(Arguments)]
pub(super) struct Source {
    /// The key of the list.
    pillar_name: Option<Str>,
}

/// Returns the nodegroups that select the machine, in the configuration's order.
pub(super) fn of_machine(scope: &Scope) -> Result<Vec<Str>> {
    let mut groups = Vec::new();
    for group in scope.settings().machine.nodegroups.keys().iter().map(Value::to_str) {
        if scope.as_subject(|subject| target::matches(&group, Kind::Nodegroup, subject))?? {
            groups.push(group);
        }
    }
    Ok(groups)
}

impl Source {
    pub(super) fn read(&self, scope: &Scope) -> Result<Map> {
        Ok(map! { self.pillar_name.as_deref().unwrap_or("nodegroups") => of_machine(scope)? })
    }
}
