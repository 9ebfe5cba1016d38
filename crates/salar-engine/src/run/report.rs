//! The results of a run, and the one place where they become Salt's map and back.

use std::time::Duration;

use salar_data::secrets::{MASK, Secrets};
use salar_data::{Error, Map, Result, Value, map};

use super::record::Course;
use super::{Record, Start};
use crate::{Outcome, Verdict};

/// A report holds the results of a run, in the order in which the states ran.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub records: Vec<Record>,
}

impl Report {
    /// Tells whether the run failed. As in Salt, a run of no states has.
    pub fn failed(&self) -> bool {
        self.records.is_empty() || self.records.iter().any(Record::failed)
    }

    /// Adds a failure that is no state's own, such as that of a machine that was lost.
    pub fn add_failure(&mut self, tag: &str, name: &str, comment: String) -> &mut Record {
        let record = Record::of_tag(tag, name.into(), Outcome::failure(comment), Course::Ran);
        self.records.push_mut(Record { number: self.next_number(), ..record })
    }

    /// Adds the results of a later run. With a `label`, that goes before each id and name in the
    /// keys.
    pub fn append(&mut self, other: Self, label: Option<&str>) {
        let first = self.next_number();
        let mut tags: foldhash::HashSet<_> = self.records.iter().map(|it| it.tag.clone()).collect();
        for mut record in other.records {
            record.number += first;
            if let Some(label) = label {
                record.tag = record.tag.replacen("_|-", &format!("_|-{label} "), 2);
            }
            // A failure must not hide behind an earlier state that has the same key.
            while !tags.insert(record.tag.clone()) {
                let at = record.tag.find("_|-").map_or(record.tag.len(), |at| at + "_|-".len());
                record.tag.insert(at, ' ');
            }
            self.records.push(record);
        }
    }

    fn next_number(&self) -> usize {
        self.records.iter().map(|record| record.number + 1).max().unwrap_or(0)
    }

    /// Returns a copy that hides these secrets.
    pub fn redacted(&self, secrets: &Secrets) -> Self {
        let mut records: Vec<_> = self.records.iter().map(|it| it.redacted(secrets)).collect();
        let mut tags = foldhash::HashSet::default();
        for Record { tag, .. } in &mut records {
            // Keys that differ only in their secrets must stay apart, or a failure could vanish.
            while let Some(at) = tag.find(MASK).filter(|_| !tags.insert(tag.clone())) {
                tag.insert(at, '*');
            }
        }
        Self { records }
    }

    /// Fails if a state's changes are too large to print, or contain themselves.
    pub fn check_size(&self) -> Result<()> {
        self.records.iter().try_for_each(|record| Value::from(record.changes.clone()).check_size())
    }

    /// Returns the report as Salt returns one: a map of results under their keys.
    pub fn to_salt(&self) -> Value {
        self.records.iter().map(|record| (&record.tag, record.to_salt())).collect::<Map>().into()
    }

    /// Reads a report that arrives as Salt's map. Returns `None` for any other value, such as the
    /// list of errors from a tree that did not compile.
    pub fn from_salt(returned: &Value) -> Option<Self> {
        let entries = returned.as_map()?.entries();
        let read = |(tag, state): (&Value, &Value)| Record::from_salt(tag.as_str()?, state);
        let mut records = entries.iter().map(read).collect::<Option<Vec<_>>>()?;
        records.sort_by_key(|record| record.number);
        Some(Self { records })
    }
}

impl Record {
    /// Returns the result of one state as Salt returns it.
    pub fn to_salt(&self) -> Value {
        let value = map! {
            "name" => &self.name,
            "changes" => self.changes.clone(),
            "result" => self.result,
            "comment" => &self.comment,
            "__sls__" => self.sls.clone(),
            "__run_num__" => self.number,
        };
        if let Some(clock) = self.started.clock() {
            value.insert("start_time", clock);
            value.insert("duration", self.milliseconds());
        }
        if self.course == Course::Rejected || (self.sls.is_none() && self.started == Start::Unknown)
        {
            value.remove("__sls__");
        }
        if self.course != Course::Rejected && !self.id.is_empty() {
            value.insert("__id__", &self.id);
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
        if self.has_file_part {
            let kept = |key: &'static str| Some((key, self.changes.get(key)?));
            let changes: Map = ["user", "group", "mode"].into_iter().filter_map(kept).collect();
            let part = map! { "name" => &self.name, "changes" => changes, "result" => self.result, "comment" => &self.comment };
            value.insert("sub_state_run", vec![part]);
        }
        if let Some(package) = &self.bridged {
            value.insert("__bridged__", package);
        }
        if let Some(seal) = &self.seal {
            value.insert("__seal__", seal.clone());
        }
        if !self.warnings.is_empty() {
            value.insert("warnings", self.warnings.iter().map(Error::to_string).collect::<Value>());
        }
        value.into()
    }

    /// Reads one state's result. Nothing in it is trusted to have the usual type but its `result`.
    fn from_salt(tag: &str, state: &Value) -> Option<Self> {
        let result = state.get("result").filter(|it| it.is_none() || it.as_bool().is_some())?;
        let field = |name| state.get(name).unwrap_or_default();
        let lines = |name| field(name).one_or_many().into_iter().map(|line| line.to_string());
        let result = Verdict::from_salt(&result);
        let course = match (field("__state_ran__").as_bool(), result) {
            (Some(false), Verdict::Success) => Course::Skipped,
            (Some(false), _) => Course::Blocked,
            _ if field("skip_watch").is_truthy() => Course::Guarded,
            (_, Verdict::Failure) if state.get("__id__").is_none() => Course::Rejected,
            _ => Course::Ran,
        };
        let changes = match field("changes") {
            Value::Map(changes) => changes,
            other if other.is_truthy() => map! { "changes" => other },
            _ => Map::new(),
        };
        let comment = Vec::from_iter(lines("comment")).join("\n");
        let outcome = Outcome::new(result, comment).changes(changes);
        let microseconds = field("duration").as_float().unwrap_or(0.0) * 1000.0;
        Some(Self {
            id: state.get("__id__").map(|id| id.to_str()).unwrap_or_default(),
            sls: field("__sls__").as_str().map(Into::into),
            warnings: lines("warnings").map(Error::new).collect(),
            number: field("__run_num__").as_int().unwrap_or(0).clamp(0, u32::MAX.into()) as usize,
            started: state.get("start_time").map_or(Start::Unknown, |it| Start::Clock(it.to_str())),
            duration: Duration::from_micros(microseconds.round() as u64),
            parallel: field("__parallel__").is_truthy(),
            bridged: field("__bridged__").as_str().map(Into::into),
            inconsequential: field("skip_req").is_truthy(),
            seal: field("__seal__").as_map().cloned(),
            ..Self::of_tag(tag, field("name"), outcome, course)
        })
    }
}

#[cfg(test)]
mod tests {
    use salar_data::{json, list};

    use super::*;
    use crate::Status;

    /// A report with each of Salt's shapes of a result.
    const RETURNED: &str = r#"{
        "file_|-a_|-/a_|-managed": {"name": "/a", "changes": {"diff": "x"}, "result": true, "comment": "c",
            "__sls__": "s", "__run_num__": 0, "start_time": "10:00:00.000001", "duration": 1.234, "__id__": "a",
            "__parallel__": true, "warnings": ["w"]},
        "cmd_|-b_|-b_|-run": {"name": "b", "changes": {}, "result": true, "comment": "", "__sls__": "s",
            "__run_num__": 1, "start_time": "10:00:01.000000", "duration": 0.0, "__id__": "b", "__state_ran__": false},
        "cmd_|-c_|-c_|-run": {"name": "c", "changes": {}, "result": true, "comment": "", "__sls__": null,
            "__run_num__": 2, "start_time": "10:00:01.000000", "duration": 0.5, "__id__": "c", "skip_watch": true},
        "cmd_|-d_|-d_|-run": {"name": "d", "changes": {"cmd": "d"}, "result": null, "comment": "", "__sls__": "s",
            "__run_num__": 3, "start_time": "10:00:01.000000", "duration": 2.0, "__id__": "d"},
        "no_|-states_|-states_|-None": {"name": "No States", "changes": {}, "result": false, "comment": "none",
            "__run_num__": 4}
    }"#;

    #[test]
    fn a_report_that_arrives_leaves_as_it_came() {
        let returned = json::load_str(RETURNED).unwrap();
        let report = Report::from_salt(&returned).unwrap();
        assert_eq!(report.to_salt().to_string(), returned.to_string());
        use Status::*;
        let statuses: Vec<_> = report.records.iter().map(Record::status).collect();
        assert_eq!(statuses, [Changed, Skipped, Unchanged, WouldChange, Failed]);
    }

    #[test]
    fn other_values_are_no_reports() {
        let no_result = map! { "a_|-b_|-c_|-d" => map! { "result" => "yes" } };
        for value in [list!["error"].into(), "text".into(), no_result.into()] {
            assert!(Report::from_salt(&value).is_none());
        }
    }

    #[test]
    fn keys_that_differ_only_in_their_secrets_stay_apart() {
        let mut report = Report::default();
        for name in ["one1", "two2"] {
            report.add_failure(&format!("cmd_|-a_|-{name}_|-run"), name, String::new());
        }
        let shown = report.redacted(&Secrets::of(["one1".into(), "two2".into()])).to_salt();
        assert_eq!(shown.as_map().unwrap().len(), 2);
        assert!(!shown.to_string().contains("one1"));
    }
}
