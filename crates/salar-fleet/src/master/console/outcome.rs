//! Reduces a return to its outcome, which is the same on all machines that fared alike.

use salar_data::hash::Algorithm;
use salar_data::{Map, Value, map};
use salar_engine::{Record, Report, Status};

use crate::fields::Fields;

/// The function of the entry that stands for a run which gave no results, as when its tree does not compile.
pub(super) const NO_RESULTS: &str = "state.compile";

fn digest(text: &str) -> String {
    Algorithm::Sha256.hex(text.as_bytes()).chars().take(20).collect()
}

/// Returns the first characters of a text, without those that PostgreSQL or a line cannot hold.
pub(super) fn brief(text: &str, most: usize) -> String {
    text.chars().take(most).map(|it| if it.is_control() { ' ' } else { it }).collect()
}

/// Returns a state's id. One that could not be read has it only in its key.
pub(super) fn id_of(record: &Record) -> &str {
    if record.id.is_empty() {
        record.tag.split("_|-").nth(1).unwrap_or_default()
    } else {
        &record.id
    }
}

fn entry(function: &str, id: &str, name: &str) -> Map {
    let title = if name == id || name.is_empty() { id.into() } else { format!("{id} ({name})") };
    map! {
        "key" => digest(&format!("{function}\0{id}\0{name}")),
        "title" => brief(&title, 200),
        "function" => function,
        "id" => id,
    }
}

/// Tells whether a state of a plan that has nothing to change now may still do something.
fn is_unsure(record: &Record) -> bool {
    record.seal.is_some() || record.function == "state.verify"
}

/// Describes one state. Its `status` is `right` if there is nothing to say of it.
pub(super) fn of_state(record: &Record) -> Map {
    let status = match record.status() {
        Status::Failed if !record.ran() => "blocked",
        Status::Failed => "failed",
        Status::WouldChange => "pending",
        Status::Changed => "changed",
        _ if is_unsure(record) => "unsure",
        _ => "right",
    };
    let changes = record.changes.shallow_copy();
    // The number of a command's process would make every machine the odd one.
    changes.remove("pid");
    let state = entry(&record.function, id_of(record), &record.name.to_str());
    state.update(&map! {
        "sls" => record.sls.clone(),
        "status" => status,
        "comment" => &record.comment,
        "changes" => changes,
        "unknown" => record.seal.as_ref().is_some_and(|seal| seal.is_on("unknown")),
    });
    state
}

/// Returns the outcome of a run that had these states to speak of.
pub(super) fn of_states(states: Vec<Map>) -> Map {
    let has = |status: &&str| states.iter().any(|it| it.raw("status") == *status);
    let status = match ["failed", "blocked", "pending", "changed"].into_iter().find(has) {
        Some("blocked") => "failed",
        other => other.unwrap_or("right"),
    };
    map! { "status" => status, "states" => states }
}

/// Returns the outcome of a function that runs states, and its report if it gave one.
pub(super) fn of_run(returned: &Value) -> (Map, Option<Report>) {
    let Some(report) = Report::from_salt(returned) else {
        let lines: Vec<_> = returned.one_or_many().iter().map(Value::to_string).collect();
        let state = entry(NO_RESULTS, "The run did not start", "");
        state.update(
            &map! { "status" => "failed", "comment" => lines.join("\n"), "changes" => Map::new() },
        );
        return (of_states(vec![state]), None);
    };
    let noted = report
        .records
        .iter()
        .filter(|it| is_unsure(it) || !matches!(it.status(), Status::Unchanged | Status::Skipped));
    (of_states(noted.map(of_state).collect()), Some(report))
}

/// Returns the outcome of a stored return of any function.
pub(super) fn of_return(stored: &Value, runs_states: bool) -> Map {
    match stored.get("return") {
        Some(returned) if runs_states => of_run(&returned).0,
        value => {
            let status = if stored.flag("retcode") { "failed" } else { "returned" };
            map! { "status" => status, "value" => value }
        }
    }
}
