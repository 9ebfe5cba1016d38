//! The `highstate` format: a block for each state, and a summary.

use std::fmt::Write;

use anstyle::Style as Ink;
use salar_data::secrets::MASK;
use salar_data::{Result, Value, bail, float_repr, map};
use salar_engine::{Output, Record, Report, Verdict};

use super::nested;
use crate::console::{CYAN, GREEN, Paint, RED, YELLOW, defused};

/// What stands in front of a block's values.
const MARGIN: &str = "              ";

/// The options that decide how the `highstate` format shows each state.
pub(super) struct Style {
    /// Whether a state gets a block and not a line.
    in_full: fn(&Record) -> bool,
    by_id: bool,
    verbose: bool,
    times: bool,
}

impl Style {
    pub(super) fn new(name: &str, verbose: bool, times: bool) -> Result<Self> {
        let name = name.to_lowercase();
        let in_full: fn(&Record) -> bool = match name.trim_end_matches("_id") {
            "full" | "filter" => |_| true,
            "terse" => |_| false,
            "mixed" => |record| record.result == Verdict::Failure,
            "changes" => |record| !is_clean(record),
            _ => bail!(
                "`{name}` is not a state output: use full, terse, mixed or changes, or one of them with `_id`"
            ),
        };
        Ok(Self { in_full, by_id: name.ends_with("_id"), verbose, times })
    }
}

fn is_clean(record: &Record) -> bool {
    record.result == Verdict::Success && record.changes.is_empty()
}

fn ink_of(record: &Record) -> Ink {
    match record.result {
        Verdict::Failure => RED,
        Verdict::Pending => YELLOW.bold(),
        Verdict::Success if record.changes.is_empty() => GREEN,
        Verdict::Success => CYAN,
    }
}

/// Returns the module, id, name and function to show.
fn parts(record: &Record) -> [&str; 4] {
    let [module, id, name, function] = record.tag_parts();
    // Salt's key holds the name even when `no_log` hid it.
    [module, id, if record.name == MASK { MASK } else { name }, function]
}

/// Prints what a state function returned: its report, or the reasons why no state ran.
pub(super) fn render(minion: &str, output: &Output, style: &Style, paint: Paint) -> String {
    match output {
        Output::Report(report) => render_report(minion, report, style, paint),
        Output::Value(value) => match Report::from_salt(value) {
            Some(report) => render_report(minion, &report, style, paint),
            None => render_failure(minion, value, paint),
        },
    }
}

fn render_failure(minion: &str, returned: &Value, paint: Paint) -> String {
    if matches!(returned, Value::Str(_) | Value::Map(_)) {
        return nested::render(&map! { minion => returned }.into(), 0, true, paint);
    }
    let errors: String = returned
        .one_or_many()
        .iter()
        .map(|error| format!("----------\n    {}\n", error.to_string().replace('\n', "\n    ")))
        .collect();
    let text = format!("{minion}:\n    Data failed to compile:\n{}", defused(errors.trim_end()));
    format!("{}\n", paint.on(RED.bold(), text))
}

fn render_report(minion: &str, report: &Report, style: &Style, paint: Paint) -> String {
    let records = &report.records;
    let with = |result| records.iter().find(|record| record.result == result);
    let worst = with(Verdict::Failure).or_else(|| with(Verdict::Pending));
    let mut text =
        format!("{}\n", paint.on(worst.map_or(GREEN, ink_of), format_args!("{minion}:")));
    // A block of a state with no changes is about this long.
    text.reserve(256 * records.len());
    for record in records.iter().filter(|record| style.verbose || !is_clean(record)) {
        if (style.in_full)(record) {
            block(&mut text, record, style, paint)
        } else {
            line(&mut text, record, style, paint)
        }
    }
    summary(&mut text, minion, records, style, paint);
    text
}

fn block(text: &mut String, record: &Record, style: &Style, paint: Paint) {
    let [module, id, name, function] = parts(record);
    paint.line(text, ink_of(record), &["----------"]);
    let row = |text: &mut String, ink, label: &str, value: &str| {
        let value = defused(value.trim());
        let value = if value.contains('\n') {
            value.replace('\n', &["\n", MARGIN].concat()).into()
        } else {
            value
        };
        let padding = &MARGIN[..MARGIN.len() - label.len() - ": ".len()];
        paint.line(text, ink, &[padding, label, ": ", &value]);
    };
    let ink = ink_of(record);
    row(text, ink, "ID", id);
    row(text, ink, "Function", &[module, function].join("."));
    if let Some(package) = &record.bridged {
        row(text, ink, "Bridged", package);
    }
    if name != id && !style.by_id {
        row(text, ink, "Name", name);
    }
    row(
        text,
        ink,
        "Result",
        match record.result {
            Verdict::Success => "True",
            Verdict::Failure => "False",
            Verdict::Pending => "None",
        },
    );
    row(text, ink, "Comment", &record.comment);
    if let Some(started) = record.started.clock().filter(|_| style.times) {
        row(text, ink, "Started", &started);
        row(text, ink, "Duration", &(float_repr(record.milliseconds()) + " ms"));
    }
    paint.line(text, ink, &["     Changes:   "]);
    let changes = &record.changes;
    // A step of an orchestration holds the runs of its minions.
    let runs =
        changes.get("ret").filter(|_| changes.get("out").is_some_and(|out| out == "highstate"));
    if let Some(Value::Map(runs)) = runs {
        for (minion, run) in runs.entries().iter() {
            for line in render(&minion.to_str(), &run.clone().into(), style, paint).lines() {
                let _ = writeln!(text, "{MARGIN}{line}");
            }
        }
    } else if !changes.is_empty() {
        *text += &nested::render(&changes.clone().into(), MARGIN.len(), false, paint);
    }
    for warning in &record.warnings {
        row(text, RED.bold(), "Warnings", &warning.to_string());
    }
}

fn line(text: &mut String, record: &Record, style: &Style, paint: Paint) {
    let [module, id, name, function] = parts(record);
    let verdict = match record.result {
        Verdict::Failure => "Failed",
        Verdict::Pending => "Differs",
        Verdict::Success if record.changes.is_empty() => "Clean",
        Verdict::Success => "Changed",
    };
    let mut line = format!(
        " Name: {} - Function: {module}.{function} - Result: {verdict}",
        if style.by_id { id } else { name }
    );
    if let Some(started) = record.started.clock().filter(|_| style.times) {
        let _ = write!(
            line,
            " - Started: {started} - Duration: {} ms",
            Value::from(record.milliseconds())
        );
    }
    for warning in &record.warnings {
        let _ = writeln!(text, "{}", paint.on(RED.bold(), format_args!("Warnings:\n{warning}")));
    }
    let _ = writeln!(text, " {}", paint.on(ink_of(record), defused(&line)));
}

fn summary(text: &mut String, minion: &str, records: &[Record], style: &Style, paint: Paint) {
    let count = |test: fn(&Record) -> bool| records.iter().filter(|record| test(record)).count();
    let (failed, pending) =
        (count(|it| it.result == Verdict::Failure), count(|it| it.result == Verdict::Pending));
    let (changed, warned) =
        (count(|record| !record.changes.is_empty()), count(|record| !record.warnings.is_empty()));
    let largest = [records.len() - failed - pending, failed, pending, warned]
        .into_iter()
        .max()
        .unwrap_or_default();
    let width =
        "Succeeded: ".len() + if records.is_empty() { 0 } else { largest.to_string().len() };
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
    let _ = writeln!(text, "{}{notes}", paint.on(GREEN, row("Succeeded", records.len() - failed)));
    let _ =
        writeln!(text, "{}", paint.on(if failed > 0 { RED } else { CYAN }, row("Failed", failed)));
    if warned > 0 {
        let _ = writeln!(text, "{}", paint.on(RED.bold(), row("Warnings", warned)));
    }
    let _ = writeln!(
        text,
        "{}",
        paint.on(CYAN, format_args!("{rule}\nTotal states run: {:>1$}", records.len(), width - 7))
    );
    if style.times {
        let durations = |parallel| {
            let chosen = records.iter().filter(move |record| record.parallel == parallel);
            chosen.map(Record::milliseconds)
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
