//! The history of a machine, for people.

use salar_data::{Value, time};

use super::{changes, counted};
use crate::console::{BOLD, CYAN, DIM, GREEN, Paint, RED, YELLOW, defused};

fn field(value: &Value, name: &str) -> Value {
    value.get(name).unwrap_or_default()
}

fn text(value: &Value, name: &str) -> String {
    let given = value.get(name).filter(|it| !it.is_none());
    given
        .map(|it| defused(it.to_str().lines().next().unwrap_or_default()).into_owned())
        .unwrap_or_default()
}

/// Returns one line that says when and by whom a run was made, and what it did.
pub fn heading(run: &Value, paint: Paint) -> String {
    let count = |name| field(run, name).as_int().unwrap_or(0) as usize;
    let started = time::from_timestamp(field(run, "started").as_float().unwrap_or(0.0));
    let started =
        started.and_then(|it| time::strftime(&it, "%Y-%m-%d %H:%M:%S")).unwrap_or_default();
    let revision = text(run, "revision");
    let revision =
        format!("{revision:.10}{}", if revision.ends_with("-dirty") { "-dirty" } else { "" });
    let purpose = match text(run, "undoes").as_str() {
        "" => text(run, "purpose"),
        other => format!("undo of {other}"),
    };
    let parts = [
        (true, CYAN, format!("{} changed", counted(count("changed"), "state"))),
        (count("corrective") > 0, CYAN, format!("{} corrective", count("corrective"))),
        (count("failed") > 0, RED, format!("{} failed", count("failed"))),
        (!field(run, "finished").is_truthy(), YELLOW, "not finished".into()),
        (field(run, "lost").is_truthy(), YELLOW, "cannot be undone".into()),
        (
            field(run, "undone_by").is_truthy(),
            YELLOW,
            format!("undone by {}", text(run, "undone_by")),
        ),
    ];
    let outcome: Vec<_> = parts
        .into_iter()
        .filter(|it| it.0)
        .map(|(_, style, it)| paint.on(style, it).to_string())
        .collect();
    let about = [
        purpose,
        format!("by {}", text(run, "user")),
        if revision.is_empty() { revision } else { format!("from {revision}") },
    ];
    let number = format!("{:>4}", text(run, "run"));
    format!(
        "{}  {started}  {}: {}\n",
        paint.on(BOLD, number),
        about.join(" ").trim_end(),
        outcome.join(", ")
    )
}

fn state(state: &Value, with_changes: bool, paint: Paint) -> String {
    let (mark, style) =
        if field(state, "result") == Value::Bool(false) { ("!", RED) } else { ("~", CYAN) };
    let name = Some(text(state, "name")).filter(|it| *it != text(state, "id"));
    let about = [text(state, "function")].into_iter().chain(name).collect::<Vec<_>>().join(" ");
    let mut lines = format!(
        "{} {} {}  {}\n",
        paint.on(style.bold(), mark),
        paint.on(BOLD, text(state, "id")),
        paint.on(DIM, about.trim_end()),
        text(state, "cause")
    );
    for (path, fate) in field(state, "paths").as_map().map(|it| it.entries()).unwrap_or_default() {
        lines += &format!("    {fate} {}\n", defused(&path.to_str()));
    }
    if with_changes {
        if mark == "!" {
            lines += &format!("    {}\n", text(state, "comment"));
        }
        field(state, "changes").as_map().inspect(|it| changes::describe(&mut lines, it, 4, paint));
        if field(state, "irreversible").is_truthy() {
            lines += &format!(
                "    {}\n",
                paint.on(YELLOW, format!("Cannot be taken back: {}", text(state, "irreversible")))
            );
        }
    }
    lines
}

/// Prints what `history.list` returns.
pub fn runs(runs: &Value, paint: Paint) -> String {
    let indented = |it: &Value| {
        state(it, false, paint).lines().map(|line| format!("      {line}\n")).collect::<String>()
    };
    let one = |run: &Value| {
        heading(run, paint)
            + &field(run, "states").one_or_many().iter().map(indented).collect::<String>()
    };
    if runs.is_truthy() {
        runs.one_or_many().iter().map(one).collect()
    } else {
        "The history has no such run\n".into()
    }
}

/// Prints what `history.show` returns.
pub fn run(run: &Value, paint: Paint) -> String {
    heading(run, paint)
        + &field(run, "states")
            .one_or_many()
            .iter()
            .map(|it| state(it, true, paint))
            .collect::<String>()
}

/// Prints what `history.orphans` returns.
pub fn orphans(orphans: &Value, paint: Paint) -> String {
    let mut lines = String::new();
    for orphan in orphans.one_or_many() {
        let about = format!(
            "{} in {}, last changed by run {}",
            text(&orphan, "function"),
            text(&orphan, "sls"),
            text(&orphan, "run")
        );
        lines += &format!("{} {}\n", paint.on(BOLD, text(&orphan, "id")), paint.on(DIM, about));
        for left in field(&orphan, "left").one_or_many() {
            let kind = Some(text(&left, "kind"))
                .filter(|it| it != "path")
                .map(|it| it + " ")
                .unwrap_or_default();
            lines += &format!("    {} {kind}{}\n", text(&left, "was"), text(&left, "name"));
        }
    }
    if lines.is_empty() {
        format!("{}\n", paint.on(GREEN, "No state has left anything behind"))
    } else {
        lines
    }
}
