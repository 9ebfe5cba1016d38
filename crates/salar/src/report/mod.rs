//! The report for people: what differs, as it happens, and one line to sum up.

mod changes;
mod progress;
mod timings;

use std::time::Duration;

use parking_lot::Mutex;
pub use progress::Progress;
use salar_data::{Error, Severity};
use salar_engine::{Event, Observer, Record, Status};
use timings::Timings;

use crate::console::{self, BOLD, CYAN, DIM, GREEN, Paint, RED, YELLOW, defused};

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Nothing,
    Differences,
    Everything,
}

/// The counts of a run's states by result, and of its warnings and errors.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    planned: usize,
    /// Or in a dry run, would change.
    pub changed: usize,
    failed: usize,
    right: usize,
    warnings: usize,
    /// Reasons why nothing ran, or why the run broke off.
    errors: usize,
    /// The run was dry, whether or not the command asked for that.
    pending: bool,
}

impl Tally {
    pub fn is_failure(&self) -> bool {
        self.failed > 0 || self.errors > 0
    }
}

/// The report on one target.
pub struct Report {
    detail: Detail,
    paint: Paint,
    /// `web01: `, or nothing for this machine.
    prefix: String,
    progress: Progress,
    tally: Mutex<Tally>,
    timings: Option<Mutex<Timings>>,
}

/// Returns a count with its noun, as in "1 state" or "2 states".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn differs(record: &Record) -> bool {
    matches!(record.status(), Status::Changed | Status::WouldChange)
}

impl Report {
    pub fn new(detail: Detail, dry: bool, target: Option<&str>, progress: Progress) -> Self {
        let (tally, prefix) = (
            Tally { pending: dry, ..Tally::default() },
            target.map(|target| format!("{target}: ")),
        );
        Self {
            detail,
            paint: Paint::for_stream(&std::io::stdout()),
            prefix: prefix.unwrap_or_default(),
            progress,
            tally: tally.into(),
            timings: None,
        }
    }

    /// Starts to collect timings, if they are wanted.
    pub fn timed(self, wanted: bool) -> Self {
        Self { timings: wanted.then(|| Timings::start().into()), ..self }
    }

    pub fn tell_timings(&self) {
        if let Some(timings) = &self.timings {
            self.progress.above(|| console::print_error(&timings.lock().table(&self.prefix)));
        }
    }

    pub fn tally(&self) -> Tally {
        *self.tally.lock()
    }

    /// Reports that the run did not start, or did not end.
    pub fn broke(&self, error: &Error) {
        self.tally.lock().errors += 1;
        self.problem(Severity::Error, error);
    }

    pub fn summary(&self, elapsed: Duration) -> String {
        let (Tally { planned, changed, failed, right, warnings, errors, pending }, paint) =
            (self.tally(), self.paint);
        if errors > 0 && planned == 0 {
            return format!(
                "{}{}\n",
                self.prefix,
                paint.on(RED, format!("Nothing was applied: {}", counted(errors, "error")))
            );
        }
        let unreached = planned.saturating_sub(changed + failed + right);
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
        parts.extend((errors > 0).then(|| (RED, counted(errors, "error"))));
        let parts: Vec<_> =
            parts.into_iter().map(|(style, text)| paint.on(style, text).to_string()).collect();
        let time = if elapsed.as_secs() == 0 {
            format!("{} ms", elapsed.as_millis())
        } else {
            format!("{:.1} s", elapsed.as_secs_f64())
        };
        format!("{}{} in {time}\n", self.prefix, parts.join(", "))
    }

    fn problem(&self, severity: Severity, error: &Error) {
        self.tally.lock().warnings += usize::from(severity == Severity::Warning);
        let error = self
            .prefix
            .strip_suffix(": ")
            .map_or_else(|| error.clone(), |target| error.clone().context(target));
        self.progress.above(|| console::problem(severity, &error));
    }

    fn finished(&self, record: &Record) {
        {
            let mut tally = self.tally.lock();
            let status = record.status();
            tally.pending |= status == Status::WouldChange;
            match status {
                Status::Failed => tally.failed += 1,
                Status::Changed | Status::WouldChange => tally.changed += 1,
                Status::Unchanged | Status::Skipped => tally.right += 1,
            }
        }
        let text = self.entry(record, &self.prefix);
        if !text.is_empty() {
            // The run goes on without its reader: half an apply would be worse. The summary reports
            // the fault.
            self.progress.above(|| _ = console::print(&text));
        }
    }

    /// Returns what is printed for one state, which is most often nothing. Its warnings go out at
    /// once.
    fn entry(&self, record: &Record, prefix: &str) -> String {
        record.warnings.iter().for_each(|warning| self.problem(Severity::Warning, warning));
        let inner: String = record.inner.iter().map(|inner| self.entry(inner, "")).collect();
        let notable = record.failed() || differs(record) || record.noticeable || !inner.is_empty();
        if self.detail == Detail::Nothing || !(notable || self.detail == Detail::Everything) {
            return String::new();
        }
        let (mark, style) = if record.failed() {
            ("!", RED)
        } else if differs(record) {
            ("~", CYAN)
        } else {
            ("=", GREEN)
        };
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
        let heading = format!(
            "{} {prefix}{} {}\n",
            paint.on(style.bold(), mark),
            paint.on(BOLD, defused(&record.id)),
            paint.on(DIM, defused(&about))
        );
        let mut body = match &record.error {
            _ if !notable => return heading,
            Some(error) => error.report(Severity::Error, paint.0),
            // The rest of it names the failures, which follow in full.
            None if !record.inner.is_empty() => {
                defused(record.comment.lines().next().unwrap_or_default()).into_owned()
            }
            None => defused(&record.comment).into_owned(),
        };
        if !body.is_empty() {
            body.push('\n');
        }
        if record.inner.is_empty() {
            changes::describe(&mut body, &record.changes, 0, paint);
        }
        heading
            + &body
                .lines()
                .chain(inner.lines())
                .map(|line| format!("    {line}\n"))
                .collect::<String>()
    }
}

impl Observer for Report {
    fn observe(&self, depth: usize, event: Event) {
        match event {
            Event::Problem(severity, error) => self.problem(severity, error),
            Event::Started { id, .. } => self.progress.begin(id),
            // A nested run reports through the state that started it.
            _ if depth > 1 => {}
            Event::Refused(error) => self.broke(error),
            Event::Planned(count) => {
                self.tally.lock().planned = count;
                self.timings.as_ref().inspect(|timings| timings.lock().planned());
                self.progress.expect(count);
            }
            Event::Finished(record) => {
                self.progress.advance();
                self.timings.as_ref().inspect(|timings| timings.lock().add(record));
                self.finished(record);
            }
        }
    }
}
