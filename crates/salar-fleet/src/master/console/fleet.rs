//! The fleet at a glance: each machine's status, the counts over time, and the problems.

use salar_data::{Map, Result, Value, list, map};

use super::micros;
use super::problems::status;
use super::viewer::{Sight, Viewer};
use crate::fields::Fields;
use crate::keys::KeyState;
use crate::runners::Family;

/// The view has this many problems, those that affect the most machines first.
const MOST_PROBLEMS: usize = 100;

/// Returns how many of these machines have each status.
pub(super) fn count(ids: &[String], records: &Map) -> Map {
    let statuses: Vec<_> = ids.iter().map(|id| status(&records.map(id))).collect();
    let number = |status| (status, statuses.iter().filter(|it| **it == status).count());
    ["right", "drifted", "failed", "silent", "unknown"].into_iter().map(number).collect()
}

/// Joins the problems that machines have in common. Each is described by the machine that had it first.
fn problems(ids: &[String], records: &Map) -> Vec<Value> {
    let (mut joined, places) = (Vec::<(Map, Vec<Value>)>::new(), Map::new());
    for id in ids {
        for (key, problem) in records.map(id).map("problems").entries().iter() {
            let Some(problem) = problem.as_map() else { continue };
            let kind = format!("{key}{}", problem.raw("status"));
            let place = places.raw(&kind).as_int().map_or(joined.len(), |place| place as usize);
            if place == joined.len() {
                places.insert(kind, place);
                joined.push((Map::new(), Vec::new()));
            }
            let (first, machines) = &mut joined[place];
            if machines.is_empty() || problem.raw("since").as_int() < first.raw("since").as_int() {
                first.update(problem);
                first.update(&map! { "key" => key, "machine" => id });
            }
            machines.push(id.into());
        }
    }
    joined.sort_by_key(|(problem, machines)| {
        (problem.raw("status") != "failed", usize::MAX - machines.len())
    });
    let describe = |(problem, machines): (Map, Vec<Value>)| {
        problem.insert("machines", machines);
        problem.into()
    };
    joined.into_iter().map(describe).collect()
}

/// Describes the machines that the user may see. The chart counts them all, so it is only for one who sees them all.
pub(super) fn show(viewer: &Viewer, asked: &Map) -> Result<Value> {
    let (sight, keys) = (viewer.sight()?, &viewer.master.data.keys);
    let mut ids = keys.list(KeyState::Accepted)?;
    ids.retain(|id| sight.has(id));
    let (records, now) = (viewer.store.machines(None)?, micros());
    let line = |id: &String| {
        let record = records.map(id);
        list![
            id,
            status(&record),
            record.raw("seen"),
            record.raw("ran"),
            record.raw("revision"),
            record.map("problems").len()
        ]
    };
    let since = now - i64::from(asked.field_or::<u16>("hours", 24)?) * 3_600_000_000;
    let chart = matches!(sight, Sight::All).then(|| viewer.store.census(since, now)).transpose()?;
    let waiting = viewer.may_run(Family::Wheel, "key.finger").then(|| keys.list(KeyState::Pending));
    let mut problems = problems(&ids, &records);
    let more = problems.split_off(problems.len().min(MOST_PROBLEMS)).len();
    Ok(map! {
        "now" => now,
        "counts" => count(&ids, &records),
        "chart" => chart,
        "machines" => ids.iter().map(line).collect::<Value>(),
        "problems" => problems,
        "more_problems" => more,
        "waiting_keys" => waiting.transpose()?.map_or(0, |ids| ids.len()),
    }
    .into())
}
