//! The `highstate` format: a block for each state, and a summary.

use std::fmt::Write;

use anstyle::Style as Ink;
use salar_data::{Result, Value, bail, map};

use super::nested;
use crate::console::{CYAN, GREEN, Paint, RED, YELLOW, defused};

/// What stands in front of a block's values.
const MARGIN: &str = "              ";

pub(super) struct Style {
    /// Whether a state gets a block and not a line.
    in_full: fn(&Entry) -> bool,
    by_id: bool,
    verbose: bool,
    times: bool,
}

impl Style {
    pub(super) fn new(name: &str, verbose: bool, times: bool) -> Result<Self> {
        let name = name.to_lowercase();
        let in_full: fn(&Entry) -> bool = match name.trim_end_matches("_id") {
            "full" | "filter" => |_| true,
            "terse" => |_| false,
            "mixed" => |entry| entry.result == Some(false),
            "changes" => |entry| !entry.is_clean(),
            _ => bail!(
                "`{name}` is not a state output: use full, terse, mixed or changes, or one of them with `_id`"
            ),
        };
        Ok(Self { in_full, by_id: name.ends_with("_id"), verbose, times })
    }
}

struct Entry<'a> {
    tag: &'a str,
    value: &'a Value,
    result: Option<bool>,
    changed: bool,
}

impl Entry<'_> {
    fn field(&self, key: &str) -> Value {
        self.value.get(key).unwrap_or_default()
    }

    fn is_clean(&self) -> bool {
        self.result == Some(true) && !self.changed
    }

    fn ink(&self) -> Ink {
        match self.result {
            Some(false) => RED,
            None => YELLOW.bold(),
            Some(true) if self.changed => CYAN,
            Some(true) => GREEN,
        }
    }

    /// The module, id, name and function.
    fn parts(&self) -> [&str; 4] {
        let (rest, function) = self.tag.rsplit_once("_|-").unwrap_or_default();
        let mut parts = rest.splitn(3, "_|-");
        let [module, id, name] = std::array::from_fn(|_| parts.next().unwrap_or_default());
        // Salt's key holds the name even when `no_log` hid it.
        let hidden = self.field("name") == salar_engine::MASK;
        [module, id, if hidden { salar_engine::MASK } else { name }, function]
    }
}

pub(super) fn render(minion: &str, returned: &Value, style: &Style, paint: Paint) -> String {
    if returned.as_str().is_some() {
        return nested::render(&map! { minion => returned }.into(), 0, true, paint);
    }
    let Value::Map(states) = returned else {
        let errors: String = returned
            .one_or_many()
            .iter()
            .map(|error| format!("----------\n    {}\n", error.to_string().replace('\n', "\n    ")))
            .collect();
        return format!(
            "{}\n",
            paint.on(
                RED.bold(),
                format!("{minion}:\n    Data failed to compile:\n{}", defused(errors.trim_end()))
            )
        );
    };
    let states = states.entries();
    let mut entries: Vec<_> = states
        .iter()
        .filter_map(|(tag, value)| {
            let changed = value.get("changes").is_some_and(|changes| changes.is_truthy());
            Some(Entry {
                tag: tag.as_str()?,
                value,
                result: value.get("result")?.as_bool(),
                changed,
            })
        })
        .collect();
    entries.sort_by_cached_key(|entry| entry.field("__run_num__").as_int());

    let worst =
        entries.iter().filter(|entry| entry.result != Some(true)).max_by_key(|entry| entry.result);
    let mut text =
        format!("{}\n", paint.on(worst.map_or(GREEN, Entry::ink), format_args!("{minion}:")));
    for entry in entries.iter().filter(|entry| style.verbose || !entry.is_clean()) {
        if (style.in_full)(entry) {
            block(&mut text, entry, style, paint)
        } else {
            line(&mut text, entry, style, paint)
        }
    }
    summary(&mut text, minion, &entries, style, paint);
    text
}

fn block(text: &mut String, entry: &Entry, style: &Style, paint: Paint) {
    let [module, id, name, function] = entry.parts();
    let _ = writeln!(text, "{}", paint.on(entry.ink(), "----------"));
    let row = |text: &mut String, ink, label: &str, value: &str| {
        let value = defused(value.trim());
        let value = if value.contains('\n') {
            value.replace('\n', &["\n", MARGIN].concat()).into()
        } else {
            value
        };
        let padding = &MARGIN[..MARGIN.len() - label.len() - ": ".len()];
        let _ = writeln!(text, "{}", paint.on(ink, format_args!("{padding}{label}: {value}")));
    };
    let ink = entry.ink();
    row(text, ink, "ID", id);
    row(text, ink, "Function", &format!("{module}.{function}"));
    if name != id && !style.by_id {
        row(text, ink, "Name", name);
    }
    row(text, ink, "Result", &entry.field("result").to_str());
    row(text, ink, "Comment", &entry.field("comment").to_str());
    if let Some(started) = entry.value.get("start_time").filter(|_| style.times) {
        row(text, ink, "Started", &started.to_str());
        row(text, ink, "Duration", &format!("{} ms", entry.field("duration")));
    }
    let _ = writeln!(text, "{}", paint.on(ink, "     Changes:   "));
    let changes = entry.field("changes");
    // A step of an orchestration holds the runs of its minions.
    let runs =
        changes.get("ret").filter(|_| changes.get("out").is_some_and(|out| out == "highstate"));
    if let Some(Value::Map(runs)) = runs {
        for (minion, run) in runs.entries().iter() {
            for line in render(&minion.to_str(), run, style, paint).lines() {
                let _ = writeln!(text, "{MARGIN}{line}");
            }
        }
    } else if entry.changed {
        *text += &nested::render(&changes, MARGIN.len(), false, paint);
    }
    for warning in entry.field("warnings").one_or_many() {
        row(text, RED.bold(), "Warnings", &warning.to_str());
    }
}

fn line(text: &mut String, entry: &Entry, style: &Style, paint: Paint) {
    let [module, id, name, function] = entry.parts();
    let verdict = match entry.result {
        Some(false) => "Failed",
        None => "Differs",
        Some(true) if entry.changed => "Changed",
        Some(true) => "Clean",
    };
    let mut line = format!(
        " Name: {} - Function: {module}.{function} - Result: {verdict}",
        if style.by_id { id } else { name }
    );
    if let Some(started) = entry.value.get("start_time").filter(|_| style.times) {
        let _ = write!(line, " - Started: {started} - Duration: {} ms", entry.field("duration"));
    }
    for warning in entry.field("warnings").one_or_many() {
        let _ = writeln!(text, "{}", paint.on(RED.bold(), format_args!("Warnings:\n{warning}")));
    }
    let _ = writeln!(text, " {}", paint.on(entry.ink(), defused(&line)));
}

fn summary(text: &mut String, minion: &str, entries: &[Entry], style: &Style, paint: Paint) {
    let count = |test: fn(&Entry) -> bool| entries.iter().filter(|entry| test(entry)).count();
    let (failed, pending) =
        (count(|entry| entry.result == Some(false)), count(|entry| entry.result.is_none()));
    let (changed, warned) =
        (count(|entry| entry.changed), count(|entry| entry.value.get("warnings").is_some()));
    let largest = [entries.len() - failed - pending, failed, pending, warned]
        .into_iter()
        .max()
        .unwrap_or_default();
    let width =
        "Succeeded: ".len() + if entries.is_empty() { 0 } else { largest.to_string().len() };
    let rule = "-".repeat(width);
    let row = |label: &str, count: usize| format!("{label}: {count:>0$}", width - label.len() - 2);

    let notes = [("unchanged", pending, YELLOW.bold()), ("changed", changed, GREEN)]
        .into_iter()
        .filter(|(_, count, _)| *count > 0);
    let notes: Vec<_> = notes
        .map(|(label, count, ink)| paint.on(ink, format!("{label}={count}")).to_string())
        .collect();
    let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
    let _ = writeln!(text, "{}", paint.on(CYAN, format_args!("\nSummary for {minion}\n{rule}")));
    let _ = writeln!(text, "{}{notes}", paint.on(GREEN, row("Succeeded", entries.len() - failed)));
    let _ =
        writeln!(text, "{}", paint.on(if failed > 0 { RED } else { CYAN }, row("Failed", failed)));
    if warned > 0 {
        let _ = writeln!(text, "{}", paint.on(RED.bold(), row("Warnings", warned)));
    }
    let _ = writeln!(
        text,
        "{}",
        paint.on(CYAN, format_args!("{rule}\nTotal states run: {:>1$}", entries.len(), width - 7))
    );
    if style.times {
        let durations = |parallel| {
            let chosen = entries
                .iter()
                .filter(move |entry| entry.value.get("__parallel__").is_some() == parallel);
            chosen.filter_map(|entry| entry.field("duration").as_float())
        };
        let total = durations(false).sum::<f64>() + durations(true).fold(0.0, f64::max);
        let (total, unit) = if total > 999.0 { (total / 1000.0, "s") } else { (total, "ms") };
        let _ = writeln!(
            text,
            "{}",
            paint.on(CYAN, format_args!("Total run time: {total:>0$.3} {unit}", width - 5))
        );
    }
}
