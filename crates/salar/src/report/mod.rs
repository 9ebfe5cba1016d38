//! The report for people: what differs, as it happens, and one line to sum up.

mod changes;
mod entry;
pub mod groups;
pub mod history;
mod progress;
mod tally;
mod timings;

use std::time::Duration;

pub use entry::Entries;
use parking_lot::Mutex;
use progress::Activity;
pub use progress::Progress;
use salar_data::{Error, Severity};
use salar_engine::{Event, Observer, Record};
pub use tally::{Tally, differs};
use timings::Timings;

use crate::console::{self, Paint, defused};

/// How much is printed of each state.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Nothing,
    /// One line for each thing that differs.
    Lines,
    Differences,
    /// Also the whole of what is created, and the states that are already right.
    Everything,
}

/// The report on one target.
pub struct Report {
    entries: Entries,
    /// `web01: `, or nothing for this machine.
    prefix: String,
    progress: Progress,
    activity: Mutex<Activity>,
    tally: Mutex<Tally>,
    timings: Option<Mutex<Timings>>,
    /// If there is a list, it gets what would be printed, so that targets can be grouped.
    held: Option<Mutex<Vec<groups::Entry>>>,
}

/// Returns a count with its noun, as in "1 state" or "2 states".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Report {
    pub fn new(detail: Detail, dry: bool, target: Option<&str>, progress: Progress) -> Self {
        let mut tally = Tally::default();
        tally.is_dry = dry;
        Self {
            entries: Entries { detail, paint: Paint::for_stream(&std::io::stdout()) },
            prefix: target.map(|target| format!("{target}: ")).unwrap_or_default(),
            progress,
            activity: Mutex::default(),
            tally: tally.into(),
            timings: None,
            held: None,
        }
    }

    /// Starts to collect timings, if they are wanted.
    pub fn timed(self, wanted: bool) -> Self {
        Self { timings: wanted.then(|| Timings::start().into()), ..self }
    }

    /// Has the report keep what it would print, if that is wanted.
    pub fn holding(self, wanted: bool) -> Self {
        Self { held: wanted.then(Mutex::default), ..self }
    }

    /// Notes that the run may have done anything, although it has reported no state.
    pub fn doubt(&self) {
        self.tally.lock().is_unknown = true;
    }

    pub fn take_held(&self) -> Vec<groups::Entry> {
        self.held.as_ref().map(|it| std::mem::take(&mut *it.lock())).unwrap_or_default()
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
        format!("{}{}\n", self.prefix, self.tally().line(self.entries.paint, elapsed))
    }

    fn problem(&self, severity: Severity, error: &Error) {
        self.tally.lock().warnings += usize::from(severity == Severity::Warning);
        if let Some(held) = &self.held {
            return held.lock().push(groups::Entry::problem(severity, error));
        }
        let error = self
            .prefix
            .strip_suffix(": ")
            .map_or_else(|| error.clone(), |target| error.clone().context(target));
        self.progress.above(|| console::problem(severity, &error));
    }

    fn warn_of(&self, record: &Record) {
        record.warnings.iter().for_each(|warning| self.problem(Severity::Warning, warning));
        record.inner.iter().for_each(|inner| self.warn_of(inner));
    }

    fn finished(&self, record: &Record) {
        self.tally.lock().add(record);
        self.warn_of(record);
        if let Some(held) = &self.held {
            return held.lock().push(groups::Entry::Text(self.entries.of(record, "")));
        }
        let text = self.entries.of(record, &self.prefix);
        if !text.is_empty() {
            // The run goes on without its reader: half an apply would be worse. The summary reports
            // the fault.
            self.progress.above(|| _ = console::print(&text));
        }
    }
}

impl Observer for Report {
    fn observe(&self, depth: usize, event: Event) {
        match event {
            Event::Problem(severity, error) => self.problem(severity, error),
            Event::Started { id, .. } => self.progress.begin(&mut self.activity.lock(), id),
            Event::Progress(text) => self.progress.tell(&mut self.activity.lock(), text),
            Event::Notice(text) => self
                .progress
                .above(|| console::print_error(&format!("{}{}\n", self.prefix, defused(text)))),
            // A nested run reports through the state that started it.
            _ if depth > 1 => {}
            Event::Refused(error) => self.broke(error),
            Event::Planned(count) => {
                self.tally.lock().planned += count;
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
