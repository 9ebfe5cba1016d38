//! Keeps the content of a file that only its owner may read out of a report.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use salar_data::secrets::MASK;
use salar_data::{FromValue, Map, Value};
use salar_host::{Host, Mode};

use crate::Step;

/// The bits that let the group or others read.
const SHARED: u32 = 0o044;

/// Tells whether a file exists, and only its owner may read it.
pub fn is_private(host: &Host, path: &Path) -> bool {
    matches!(host.stat(path), Ok(Some(it)) if it.is_file() && it.mode() & SHARED == 0)
}

/// Returns how many lines a diff adds and removes, and none of its content. A text that is no diff,
/// such as `New file`, stays as it is.
pub fn summary_of_diff(diff: &Value) -> Value {
    let Some(text) = diff.as_str() else {
        return if diff.as_bool().is_some() { diff.clone() } else { MASK.into() };
    };
    let body = text.find("\n@@ ").map_or(text, |header| &text[header..]);
    let count = |mark| body.lines().filter(|line| line.starts_with(mark)).count();
    let lines = |count: usize| format!("{count} line{}", if count == 1 { "" } else { "s" });
    match (count('+'), count('-')) {
        (0, 0) => diff.clone(),
        (added, removed) => {
            format!("<private file: {} added, {} removed>", lines(added), lines(removed)).into()
        }
    }
}

/// Tells whether the mode that a state gives its file, if it gives one, lets only the owner read.
pub(super) fn wants_private(step: &Step) -> Option<bool> {
    ["mode", "file_mode"].into_iter().find_map(|name| {
        let typed =
            step.chunk.low.get(name).map(|mode| step.chunk.as_typed(name, mode, Mode::SPELLING));
        typed.and_then(|mode| Mode::from_value(mode).ok()).map(|mode| mode.0 & SHARED == 0)
    })
}

/// Takes the content of private files out of a state's changes, unless its user asked to see it.
/// `was_private` says how `path` was before the state's work. With `are_content`, every value in
/// the changes is a piece of the file.
pub(super) fn hide(
    step: &Step,
    path: &Path,
    changes: &mut Map,
    was_private: bool,
    are_content: bool,
) {
    let low = &step.chunk.low;
    if step.settings().output.show_secrets || low.is_on("show_changes") || low.is_on("show_diff") {
        return;
    }
    let has_lines = |diff: &Value| summary_of_diff(diff) != *diff;
    let may_quote = |(key, value): (&Value, &Value)| {
        if *key == "diff" { has_lines(value) } else { value.get("diff").is_some() }
    };
    if !are_content && !changes.entries().iter().any(may_quote) {
        return;
    }
    // The mode that the state gives the file counts, and else the one that the file has.
    let wants_private = wants_private(step);
    let is_hidden = |path: &Path| wants_private.unwrap_or_else(|| is_private(step.host, path));
    let without_diff = |changes: &Map| {
        let copy = changes.shallow_copy();
        if let Some(diff) = copy.get("diff") {
            copy.insert("diff", summary_of_diff(&diff));
        }
        copy
    };
    let shown = match (was_private && wants_private.is_none()) || is_hidden(path) {
        true if are_content => {
            masked(&changes.clone().into()).as_map().cloned().unwrap_or_default()
        }
        true => without_diff(changes),
        false => changes.shallow_copy(),
    };
    // A state that fills a folder reports each file under its path.
    for (key, of_file) in changes.entries().iter() {
        if let (Some(file), Some(of_file)) = (key.as_str(), of_file.as_map())
            && of_file.contains("diff")
            && Path::new(file).starts_with(path)
            && is_hidden(file.as_ref())
        {
            shown.insert(key, without_diff(of_file));
        }
    }
    *changes = shown;
}

/// Returns data of the same shape, with a mask for each value that is not empty, zero or false.
pub(crate) fn masked(value: &Value) -> Value {
    match value {
        Value::Map(map) => {
            map.entries().iter().map(|(key, value)| (key, masked(value))).collect::<Map>().into()
        }
        Value::List(list) | Value::Tuple(list) => list.items().iter().map(masked).collect(),
        scalar if scalar.is_truthy() => MASK.into(),
        empty => empty.clone(),
    }
}
