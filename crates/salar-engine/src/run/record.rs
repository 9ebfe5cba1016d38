use std::time::{Duration, SystemTime};

use salar_compile::Chunk;
use salar_data::secrets::{KNOWN, MASK};
use salar_data::{Error, Map, Str, Value, map};
use salar_host::credentials;

use crate::Outcome;

/// The result of one state, as it is reported.
#[derive(Clone, Debug)]
pub struct Record {
    pub tag: String,
    pub id: Str,
    pub sls: Option<Str>,
    /// `file.managed`
    pub function: Str,
    pub name: Value,
    pub result: Option<bool>,
    pub changes: Map,
    pub comment: String,
    /// The cause of a failure, which the comment repeats on one line.
    pub error: Option<Error>,
    pub warnings: Vec<Error>,
    pub noticeable: bool,
    pub inner: Vec<Record>,
    pub number: usize,
    pub started: SystemTime,
    pub duration: Duration,
    pub(super) course: Course,
    pub(super) parallel: bool,
    pub(super) inconsequential: bool,
}

/// How a state came by its result.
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
    pub(super) fn new(chunk: &Chunk, outcome: Outcome, course: Course) -> Self {
        let (mut tag, mut id) = (chunk.tag(), chunk.id.clone());
        let mut name = outcome.name.unwrap_or_else(|| chunk.name.clone());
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
            name,
            result: outcome.result,
            changes: outcome.changes,
            comment: outcome.comment,
            error: None,
            warnings: Vec::new(),
            noticeable: outcome.noticeable,
            inner: outcome.inner,
            number: 0,
            started: SystemTime::now(),
            duration: Duration::ZERO,
            course,
            parallel: false,
            inconsequential: outcome.inconsequential,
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

    /// Whether the fault is in the declaration, so that no retry or `check_cmd` can mend it.
    pub(super) fn is_refusal(&self) -> bool {
        matches!(self.course, Course::Rejected | Course::Refused)
    }

    pub fn failed(&self) -> bool {
        self.result == Some(false) || (self.course == Course::Blocked && self.result.is_none())
    }

    pub(super) fn changed(&self) -> bool {
        (!self.changes.is_empty() && !self.inconsequential) || self.course == Course::Uncertain
    }

    /// Whether its own work was reached, or its requisites kept it from that.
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

    /// `no_log`: keeps the shape of the report and none of its text.
    pub(super) fn mask(&mut self, chunk: &Chunk) {
        self.hide_name(chunk);
        self.comment = masked(&self.comment.as_str().into()).to_string();
        let changes = Value::from(self.changes.clone()).deep_copy().unwrap_or_default();
        self.changes = masked(&changes).as_map().cloned().unwrap_or_default();
        self.error = None;
        self.inner.clear();
    }

    /// Returns a copy without the decrypted values that this process knows.
    pub(crate) fn redacted(&self) -> Self {
        Self {
            tag: KNOWN.redact_key(&self.tag),
            id: KNOWN.redact(&self.id).as_ref().into(),
            name: KNOWN.redact_value(&self.name),
            changes: KNOWN.redact_map(&self.changes),
            comment: KNOWN.redact(&self.comment).into(),
            error: self.error.as_ref().map(Error::redacted),
            warnings: self.warnings.iter().map(Error::redacted).collect(),
            inner: self.inner.iter().map(Self::redacted).collect(),
            ..self.clone()
        }
    }

    /// Salt's form of a state's return.
    pub fn to_value(&self) -> Value {
        let value = map! {
            "name" => &self.name,
            "changes" => self.changes.clone(),
            "result" => self.result,
            "comment" => &self.comment,
            "__sls__" => self.sls.clone(),
            "__run_num__" => self.number,
            "start_time" => salar_data::time::clock(self.started),
            "duration" => self.duration.as_micros() as f64 / 1000.0,
            "__id__" => &self.id,
        };
        if self.course == Course::Rejected {
            value.edit(|fields| fields.retain(|key, _| *key != "__id__" && *key != "__sls__"));
        }
        let flags = [
            ("__state_ran__", false, !self.ran()),
            ("skip_watch", true, self.course == Course::Guarded),
            ("skip_req", true, self.inconsequential),
            ("__parallel__", true, self.parallel),
        ];
        for (key, flag, _) in flags.into_iter().filter(|(.., shown)| *shown) {
            value.insert(key, flag);
        }
        if !self.warnings.is_empty() {
            value.insert("warnings", self.warnings.iter().map(Error::to_string).collect::<Value>());
        }
        value.into()
    }
}

fn masked(value: &Value) -> Value {
    match value {
        Value::Map(map) => {
            map.entries().iter().map(|(key, value)| (key, masked(value))).collect::<Map>().into()
        }
        Value::List(list) | Value::Tuple(list) => list.items().iter().map(masked).collect(),
        scalar if scalar.is_truthy() => MASK.into(),
        empty => empty.clone(),
    }
}
