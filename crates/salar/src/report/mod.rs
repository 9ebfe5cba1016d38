//! The report for people: what differs, as it happens, and one line to sum up.

mod changes;

use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use salar_data::{Error, Severity};
use salar_engine::{Event, Observer, Record};

use crate::console::{self, BOLD, CYAN, DIM, GREEN, Paint, RED, YELLOW, defused};

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Nothing,
    Differences,
    Everything,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// Or in a dry run, would change.
    pub changed: usize,
    failed: usize,
    right: usize,
    warnings: usize,
    /// Reasons why nothing ran.
    refusals: usize,
    /// The run was dry, whether or not the command asked for that.
    pending: bool,
}

impl Tally {
    pub fn is_failure(&self) -> bool {
        self.failed > 0 || self.refusals > 0
    }
}

pub struct Report {
    detail: Detail,
    paint: Paint,
    progress: Option<ProgressBar>,
    tally: Mutex<Tally>,
    planned: Mutex<usize>,
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Report {
    pub fn new(detail: Detail, dry: bool) -> Self {
        let progress = std::io::stderr().is_terminal().then(|| {
            let style = ProgressStyle::with_template("{spinner} {pos}/{len} {elapsed} {wide_msg}");
            let bar = ProgressBar::new(0)
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
                .with_message("compiling");
            bar.enable_steady_tick(Duration::from_millis(100));
            bar
        });
        let tally = Mutex::new(Tally { pending: dry, ..Tally::default() });
        Self {
            detail,
            paint: Paint::for_stream(&std::io::stdout()),
            progress,
            tally,
            planned: Mutex::new(0),
        }
    }

    pub fn finish(&self) -> Tally {
        self.progress.iter().for_each(ProgressBar::finish_and_clear);
        *self.tally.lock()
    }

    pub fn summary(&self, elapsed: Duration) -> String {
        let (Tally { changed, failed, right, warnings, refusals, pending }, paint) =
            (*self.tally.lock(), self.paint);
        if refusals > 0 {
            return format!(
                "{}\n",
                paint.on(RED, format!("Nothing was applied: {}", counted(refusals, "error")))
            );
        }
        let unreached = self.planned.lock().saturating_sub(changed + failed + right);
        let mut parts = vec![
            (
                if changed > 0 { CYAN } else { DIM },
                format!("{changed} {}", if pending { "to change" } else { "changed" }),
            ),
            (if failed > 0 { RED } else { DIM }, format!("{failed} failed")),
            (GREEN, format!("{right} already right")),
        ];
        parts.extend((unreached > 0).then(|| (YELLOW, format!("{unreached} not reached"))));
        parts.extend((warnings > 0).then(|| (YELLOW, counted(warnings, "warning"))));
        let parts: Vec<_> =
            parts.into_iter().map(|(style, text)| paint.on(style, text).to_string()).collect();
        let time = if elapsed.as_secs() == 0 {
            format!("{} ms", elapsed.as_millis())
        } else {
            format!("{:.1} s", elapsed.as_secs_f64())
        };
        format!("{} in {time}\n", parts.join(", "))
    }

    /// Runs `print` with the progress line out of the way.
    fn above_progress(&self, print: impl FnOnce()) {
        match &self.progress {
            Some(progress) => progress.suspend(print),
            None => print(),
        }
    }

    fn problem(&self, severity: Severity, error: &Error) {
        self.tally.lock().warnings += usize::from(severity == Severity::Warning);
        self.above_progress(|| console::problem(severity, error));
    }

    fn finished(&self, record: &Record) {
        let differs = record.result.is_none() || !record.changes.is_empty();
        let (mark, style) = {
            let mut tally = self.tally.lock();
            tally.pending |= record.result.is_none() && !record.failed();
            let (count, mark, style) = match record.failed() {
                true => (&mut tally.failed, "!", RED),
                false if differs => (&mut tally.changed, "~", CYAN),
                false => (&mut tally.right, "=", GREEN),
            };
            *count += 1;
            (mark, style)
        };
        record.warnings.iter().for_each(|warning| self.problem(Severity::Warning, warning));
        let notable = record.failed() || differs || record.noticeable;
        if self.detail == Detail::Nothing || !(notable || self.detail == Detail::Everything) {
            return;
        }
        let paint = self.paint;
        let name = record
            .name
            .as_str()
            .filter(|name| record.id != *name)
            .and_then(|name| name.lines().next());
        let about = [Some(record.function.as_str()), name]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" ");
        let mut text = format!(
            "{} {} {}\n",
            paint.on(style.bold(), mark),
            paint.on(BOLD, defused(&record.id)),
            paint.on(DIM, defused(&about))
        );
        if notable {
            let comment = match &record.error {
                Some(error) => error.report(Severity::Error, paint.0),
                None => defused(&record.comment).into_owned(),
            };
            text.extend(comment.lines().map(|line| format!("    {line}\n")));
            changes::describe(&mut text, &record.changes, 4, paint);
        }
        // The run goes on without its reader: half an apply would be worse. The summary reports the fault.
        self.above_progress(|| _ = console::print(&text));
    }
}

impl Observer for Report {
    fn observe(&self, depth: usize, event: Event) {
        match event {
            Event::Problem(severity, error) => self.problem(severity, error),
            // A nested run reports through the state that started it.
            _ if depth > 1 => {}
            Event::Refused(error) => {
                self.tally.lock().refusals += 1;
                self.problem(Severity::Error, error);
            }
            Event::Planned(count) => {
                *self.planned.lock() = count;
                self.progress.iter().for_each(|progress| progress.set_length(count as u64));
            }
            Event::Started(chunk) => {
                let id = || defused(chunk.id.lines().next().unwrap_or_default()).into_owned();
                self.progress.iter().for_each(|progress| progress.set_message(id()));
            }
            Event::Finished(record) => {
                self.progress.iter().for_each(|progress| progress.inc(1));
                self.finished(record);
            }
        }
    }
}
