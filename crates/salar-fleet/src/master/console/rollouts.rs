//! Rollouts, with the results of their waves.

use std::collections::BTreeSet;

use salar_data::{Map, Result, Value};

use super::denied;
use super::groups::Groups;
use super::viewer::{Sight, Viewer};
use crate::fields::Fields;
use crate::rollout::Rollout;
use crate::runners::Family;

/// Tells whether a user sees a rollout: their own, or one whose machines are all in sight.
fn is_visible(viewer: &Viewer, sight: &Sight, rollout: &Rollout) -> bool {
    rollout.user == viewer.user.name
        || viewer.may_run(Family::Runner, "rollout.show")
        || rollout.members.keys().all(|id| sight.has(id))
}

pub(super) fn list(viewer: &Viewer, _: &Map) -> Result<Value> {
    let (sight, all) = (viewer.sight()?, viewer.store.rollouts()?);
    Ok(all.iter().filter(|it| is_visible(viewer, &sight, it)).map(Rollout::summary).collect())
}

/// Describes a rollout, with the results of every job that it has sent.
pub(super) fn show(viewer: &Viewer, asked: &Map) -> Result<Value> {
    let (sight, store) = (viewer.sight()?, viewer.store);
    let rollout = store.rollout(&asked.field::<String>("rollout")?)?;
    if !is_visible(viewer, &sight, &rollout) {
        return Err(denied("see this rollout"));
    }
    let jids: BTreeSet<_> =
        rollout.members.values().flat_map(|it| &it.jids).map(String::as_str).collect();
    let groups = Groups::of(store, &Vec::from_iter(jids), true, &|id| sight.has(id))?;
    let described = groups.describe(store)?;
    described.update(&rollout.summary());
    let members =
        rollout.members.iter().map(|(id, it)| salar_data::list![id, it.wave, it.stage.word()]);
    described.insert("members", members.collect::<Value>());
    described.insert(
        "may_steer",
        rollout.user == viewer.user.name || viewer.may_run(Family::Runner, "rollout.pause"),
    );
    Ok(described.into())
}

/// Pauses, resumes or cancels a rollout. Its user may, and whoever may call that runner.
pub(super) fn steer(viewer: &Viewer, asked: &Map, order: &str) -> Result<Value> {
    let id: String = asked.field("rollout")?;
    let is_own = viewer.store.rollout(&id)?.user == viewer.user.name;
    viewer.need_client(if is_own { "local" } else { "runner" })?;
    viewer
        .master
        .manage_rollout(viewer.who, order, &salar_data::map! { "id" => id })
        .map(|_| Value::None)
}
