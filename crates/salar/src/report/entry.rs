//! What is printed for one state.

use anstyle::Style;
use salar_data::{Map, Severity, Value};
use salar_engine::{Action, Record, Synopsis};

use super::tally::differs;
use super::{Detail, changes};
use crate::console::{BOLD, CYAN, DIM, GREEN, Paint, RED, YELLOW, defused};

/// The most characters with which a creation's line describes it.
const LONGEST_SUMMARY: usize = 120;

/// The way in which states are printed.
#[derive(Clone, Copy)]
pub struct Entries {
    pub detail: Detail,
    pub paint: Paint,
}

fn mark(action: Action) -> (&'static str, Style) {
    match action {
        Action::Create => ("+", GREEN),
        Action::Change => ("~", CYAN),
        Action::Delete => ("-", RED),
        Action::Replace => ("-/+", YELLOW),
    }
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("    {line}\n")).collect()
}

/// Returns the short and plain entries of a creation's changes, such as a file's owner.
fn in_brief(changes: &Map) -> String {
    let word = |(key, value): (&Value, &Value)| {
        let value = value.get("new").unwrap_or_else(|| value.clone());
        let is_plain =
            value.is_truthy() && value.as_map().is_none() && !value.to_str().contains('\n');
        let is_telling = !changes::is_idle(key, &value)
            && !["diff", "new", "newfile"].iter().any(|it| *key == *it)
            && !key.to_str().starts_with('/');
        let text = value.as_str().map_or_else(|| changes::spelt(&value), String::from);
        (is_plain && is_telling).then(|| format!("{key}: {text}"))
    };
    let words = changes.entries().iter().filter_map(word).collect::<Vec<_>>().join(", ");
    let more = if words.chars().count() > LONGEST_SUMMARY { "..." } else { "" };
    format!("{words:.LONGEST_SUMMARY$}{more}")
}

impl Entries {
    /// Returns what is printed for one state, which is most often nothing. `prefix` names its target.
    pub fn of(self, record: &Record, prefix: &str) -> String {
        if self.detail == Detail::Nothing {
            return String::new();
        }
        let inner: String = record.inner.iter().map(|inner| self.of(inner, "")).collect();
        let (is_changed, has_failed) = (differs(record), record.failed());
        // A minion's result does not say that it is noticeable.
        let is_noticeable = record.noticeable || record.function == salar_engine::LEFT;
        if !(is_changed || has_failed || is_noticeable || !inner.is_empty()) {
            let is_listed = self.detail == Detail::Everything;
            return if is_listed {
                self.heading(record, prefix, ("=", GREEN), "")
            } else {
                String::new()
            };
        }
        let plain = Synopsis::default();
        let synopsis = record.synopsis.as_deref().unwrap_or(&plain);
        let has_own_details = !synopsis.details.is_empty()
            || !synopsis.parts.is_empty()
            || !synopsis.summary.is_empty();
        let details = if has_own_details { &synopsis.details } else { &record.changes };
        let is_creation = is_changed && !has_failed && record.action() == Action::Create;
        // A state that was asked for the diff of its new file has one.
        let has_diff = details.get("diff").is_some_and(|diff| diff.to_str().contains("\n@@"));
        let is_one_line = self.detail == Detail::Lines
            || (is_creation && !has_diff && self.detail != Detail::Everything);
        let summary = match synopsis.summary.as_str() {
            "" if is_one_line && (is_creation || record.is_uncertain()) => in_brief(details),
            summary => summary.into(),
        };
        let mark = match () {
            () if has_failed => ("!", RED),
            () if record.function == salar_engine::LEFT => ("x", YELLOW),
            () if is_changed => mark(record.action()),
            () => ("=", GREEN),
        };
        let mut body = String::new();
        if has_failed
            || is_noticeable
            || (!is_one_line && (!has_own_details || record.is_uncertain()))
        {
            body = self.comment(record);
        }
        if !is_one_line && record.inner.is_empty() {
            changes::describe(&mut body, details, 0, self.paint);
        }
        body.extend(synopsis.parts.iter().map(|part| self.part(part)));
        self.heading(record, prefix, mark, &summary) + &indented(&(body + &inner))
    }

    fn line(self, (mark, style): (&str, Style), subject: &str, summary: &str) -> String {
        let gap = if summary.is_empty() { "" } else { "  " };
        format!("{} {subject}{gap}{}\n", self.paint.on(style.bold(), mark), defused(summary))
    }

    fn heading(self, record: &Record, prefix: &str, mark: (&str, Style), summary: &str) -> String {
        let name = record
            .name
            .as_str()
            .filter(|name| record.id != *name)
            .and_then(|name| name.lines().next());
        let bridged = record.bridged.as_ref().map(|package| format!("(from {package})"));
        let about = [
            Some(record.function.as_str()).filter(|it| !it.starts_with("undo.")),
            bridged.as_deref(),
            name,
        ]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" ");
        let (id, about) =
            (self.paint.on(BOLD, defused(&record.id)), self.paint.on(DIM, defused(&about)));
        self.line(mark, &format!("{prefix}{id} {about}"), summary)
    }

    fn comment(self, record: &Record) -> String {
        let text = match &record.error {
            Some(error) if self.detail != Detail::Lines => {
                error.report(Severity::Error, self.paint.0)
            }
            // The rest of it names the failures, which follow in full.
            _ if !record.inner.is_empty() || self.detail == Detail::Lines => {
                defused(record.comment.lines().next().unwrap_or_default()).into_owned()
            }
            _ => defused(&record.comment).into_owned(),
        };
        if text.is_empty() { text } else { text + "\n" }
    }

    fn part(self, part: &Synopsis) -> String {
        let mut text = self.line(mark(part.action), &defused(&part.name), &part.summary);
        let is_edit = matches!(part.action, Action::Change | Action::Replace);
        if self.detail == Detail::Everything || (self.detail == Detail::Differences && is_edit) {
            changes::describe(&mut text, &part.details, 4, self.paint);
        }
        text
    }
}
