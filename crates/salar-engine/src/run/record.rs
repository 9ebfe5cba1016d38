//! The result of one state.

use std::time::{Duration, SystemTime};

use salar_compile::Chunk;
use salar_data::secrets::{MASK, Secrets};
use salar_data::{Error, Map, Str, Value};
use salar_host::credentials;

use crate::contract::private_files::masked;
use crate::{Action, Outcome, Synopsis, Verdict};

/// The status sums up how a state ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// The machine was already right, or a guard said that there was nothing to do.
    Unchanged,
    /// The state changed something.
    Changed,
    /// A dry run found something to change.
    WouldChange,
    /// The state failed, or a requisite did.
    Failed,
    /// The state's requisites gave no reason to run it.
    Skipped,
}

/// The start is when a state began.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Start {
    /// The state began at this time.
    At(SystemTime),
    /// Another machine gave this time of day, by its own clock.
    Clock(Str),
    /// The record stands for no state that ran.
    Unknown,
}

impl Start {
    /// Returns the time of day, as Salt prints it.
    pub fn clock(&self) -> Option<Str> {
        match self {
            Self::At(time) => Some(salar_data::time::clock(*time).into()),
            Self::Clock(clock) => Some(clock.clone()),
            Self::Unknown => None,
        }
    }
}

/// A record is the result of one state, as it is reported.
#[derive(Clone, Debug)]
pub struct Record {
    /// Salt's key of the result: the module, id, name and function, joined by `_|-`.
    pub tag: String,
    pub id: Str,
    pub sls: Option<Str>,
    /// The state's full name, such as `file.managed`.
    pub function: Str,
    pub name: Value,
    /// Salt's `result`. [`Record::status`] says more.
    pub result: Verdict,
    pub changes: Map,
    pub comment: String,
    /// The cause of a failure, which the comment repeats on one line.
    pub error: Option<Error>,
    pub warnings: Vec<Error>,
    pub noticeable: bool,
    pub inner: Vec<Record>,
    pub synopsis: Option<Box<Synopsis>>,
    /// The place in the run, which is Salt's `__run_num__`.
    pub number: usize,
    pub started: Start,
    pub duration: Duration,
    pub(super) course: Course,
    /// The state ran beside others.
    pub parallel: bool,
    /// The installed package whose module ran the state, if salar lacks it.
    pub bridged: Option<Str>,
    pub(super) inconsequential: bool,
    pub(super) has_file_part: bool,
    /// The job was interrupted while the state was at work.
    pub(super) was_cut_off: bool,
    /// The number of the state's chunk, in a record that was made here.
    pub(crate) chunk: Option<usize>,
    /// The digests by which a saved plan knows the state again.
    pub seal: Option<Map>,
}

/// The course is how a state came by its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Course {
    Ran,
    /// `onlyif`, `unless` or `creates` stopped it.
    Guarded,
    /// The state's requisites gave no reason to run.
    Skipped,
    /// A requisite failed.
    Blocked,
    /// The state's function is unknown, or an argument that it needs is missing.
    Rejected,
    /// The state's declaration cannot be read as its author meant it.
    Refused,
    /// A dry run cannot tell what it would change before earlier states have run.
    Uncertain,
}

impl Record {
    pub(super) fn new(chunk: &Chunk, mut outcome: Outcome, course: Course) -> Self {
        let (mut tag, mut id) = (chunk.tag(), chunk.id.clone());
        let mut name = outcome.name.take().unwrap_or_else(|| chunk.name.clone());
        // The name of a `git` state, and so often its id, is an address that may hold a login.
        if chunk.state == "git" {
            (tag, id) = (credentials::redact(&tag), credentials::redact(&id).into());
            name = credentials::redact(&name.to_str()).into();
        }
        Self {
            tag,
            id,
            sls: chunk.sls.clone(),
            function: [&*chunk.state, &*chunk.function].join(".").into(),
            started: Start::At(SystemTime::now()),
            ..Self::bare(name, outcome, course)
        }
    }

    /// Makes a record that has no declaration here, and is known only by its key.
    pub(super) fn of_tag(tag: &str, name: Value, outcome: Outcome, course: Course) -> Self {
        let mut record = Self { tag: tag.into(), ..Self::bare(name, outcome, course) };
        let [module, .., function] = record.tag_parts();
        record.function = format!("{module}.{function}").into();
        record
    }

    /// Makes the record of work that is no declared state, such as a step of an undo.
    pub fn of_work(id: &str, function: &str, name: &str, outcome: Outcome) -> Self {
        let (module, function) = function.split_once('.').unwrap_or((function, ""));
        let record = Self::of_tag(
            &[module, id, name, function].join("_|-"),
            name.into(),
            outcome,
            Course::Ran,
        );
        Self { id: id.into(), started: Start::At(SystemTime::now()), ..record }
    }

    fn bare(name: Value, outcome: Outcome, course: Course) -> Self {
        Self {
            tag: String::new(),
            id: Str::default(),
            sls: None,
            function: Str::default(),
            name,
            result: outcome.result,
            changes: outcome.changes,
            comment: outcome.comment,
            error: None,
            warnings: Vec::new(),
            noticeable: outcome.noticeable,
            inner: outcome.inner,
            synopsis: outcome.synopsis,
            number: 0,
            started: Start::Unknown,
            duration: Duration::ZERO,
            course,
            parallel: false,
            bridged: None,
            inconsequential: outcome.inconsequential,
            has_file_part: outcome.has_file_part,
            was_cut_off: false,
            chunk: None,
            seal: None,
        }
    }

    pub(super) fn failure(chunk: &Chunk, error: Error) -> Self {
        let error = if error.location().is_some() { error } else { error.at(chunk.location()) };
        Self {
            error: Some(error.clone()),
            ..Self::new(chunk, Outcome::failure(error.to_string()), Course::Ran)
        }
    }

    pub(super) fn rejection(chunk: &Chunk, error: Error) -> Self {
        Self { course: Course::Rejected, ..Self::failure(chunk, error) }
    }

    pub(super) fn refusal(chunk: &Chunk, error: Error) -> Self {
        Self { course: Course::Refused, ..Self::failure(chunk, error) }
    }

    /// Tells whether the fault is in the declaration, so that no retry or `check_cmd` can mend it.
    pub(super) fn is_refusal(&self) -> bool {
        matches!(self.course, Course::Rejected | Course::Refused)
    }

    /// Sums up how the state ended.
    pub fn status(&self) -> Status {
        match self.result {
            _ if self.failed() => Status::Failed,
            Verdict::Pending => Status::WouldChange,
            _ if !self.changes.is_empty() => Status::Changed,
            _ if !self.ran() => Status::Skipped,
            _ => Status::Unchanged,
        }
    }

    /// Returns what the state does to its thing, if it does anything.
    pub fn action(&self) -> Action {
        let is_new = |change: &Value| change.get("old").is_some_and(|old| !old.is_truthy());
        match &self.synopsis {
            Some(synopsis) => synopsis.action,
            None if self.function == "pkg.installed"
                && !self.changes.is_empty()
                && self.changes.entries().values().all(is_new) =>
            {
                Action::Create
            }
            // A minion's result has only Salt's own marks of a new file.
            None if self.function == "file.managed"
                && (self.changes.contains("newfile")
                    || self.changes.get("diff") == Some("New file".into())) =>
            {
                Action::Create
            }
            None => Action::of_function(&self.function),
        }
    }

    /// Tells whether a dry run could not check the state, because an earlier one has yet to do its work.
    pub fn is_uncertain(&self) -> bool {
        self.course == Course::Uncertain
    }

    /// Tells whether the state failed. Salt's `result` can be pending although a requisite failed.
    pub fn failed(&self) -> bool {
        self.result == Verdict::Failure
            || (self.course == Course::Blocked && self.result == Verdict::Pending)
    }

    /// Returns the module, id, name and function in the key.
    pub fn tag_parts(&self) -> [&str; 4] {
        let (rest, function) = self.tag.rsplit_once("_|-").unwrap_or_default();
        let mut parts = rest.splitn(3, "_|-");
        let [module, id, name] = std::array::from_fn(|_| parts.next().unwrap_or_default());
        [module, id, name, function]
    }

    /// Returns the duration as Salt gives it.
    pub fn milliseconds(&self) -> f64 {
        self.duration.as_micros() as f64 / 1000.0
    }

    pub(super) fn changed(&self) -> bool {
        (!self.changes.is_empty() && !self.inconsequential) || self.course == Course::Uncertain
    }

    /// Tells whether the state's requisites let it run.
    pub fn ran(&self) -> bool {
        !matches!(self.course, Course::Skipped | Course::Blocked)
    }

    /// Takes the state's name out of its result and out of the result's key.
    pub(super) fn hide_name(&mut self, chunk: &Chunk) {
        // The number keeps the keys of several `names` apart.
        let hidden = format!("{MASK}{}", self.number);
        if chunk.state == "cmd" && chunk.name == chunk.id.as_str() {
            self.id = hidden.as_str().into();
        }
        let function = self.tag.rsplit_once("_|-").map_or("", |(_, function)| function);
        self.tag = format!("{}_|-{}_|-{hidden}_|-{function}", chunk.state, self.id);
        self.name = masked(&self.name);
    }

    /// Starts the comment with the reason why the state answers a change of an earlier run.
    pub(super) fn explain(&mut self, reason: Option<&str>) {
        if let Some(reason) = reason.filter(|_| self.ran()) {
            self.comment = format!("{reason}\n{}", self.comment).trim_end().into();
        }
    }

    /// Keeps the shape of the result and none of its text, for `no_log`.
    pub(super) fn mask(&mut self, chunk: &Chunk) {
        self.hide_name(chunk);
        self.comment = masked(&self.comment.as_str().into()).to_string();
        let changes = Value::from(self.changes.clone()).deep_copy().unwrap_or_default();
        self.changes = masked(&changes).as_map().cloned().unwrap_or_default();
        self.error = None;
        self.inner.clear();
        self.synopsis = Some(Synopsis::new(self.action(), "").into());
    }

    /// Returns a copy that hides these secrets.
    pub fn redacted(&self, secrets: &Secrets) -> Self {
        Self {
            tag: secrets.redact_key(&self.tag),
            id: secrets.redact(&self.id).as_ref().into(),
            name: secrets.redact_value(&self.name),
            changes: secrets.redact_map(&self.changes),
            comment: secrets.redact(&self.comment).into(),
            error: self.error.as_ref().map(|error| error.redacted(secrets)),
            warnings: self.warnings.iter().map(|warning| warning.redacted(secrets)).collect(),
            inner: self.inner.iter().map(|inner| inner.redacted(secrets)).collect(),
            synopsis: self.synopsis.as_ref().map(|it| it.redacted(secrets).into()),
            ..self.clone()
        }
    }
}
