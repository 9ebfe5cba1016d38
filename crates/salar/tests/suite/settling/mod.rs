//! Seeded property tests of the states that edit a file.
//!
//! [`settle`] holds every sample to what is true of any editor: a dry run changes nothing and
//! predicts the real run, a failure changes nothing, and a second run changes nothing. Each
//! submodule adds what its states must do, and which bytes they must keep.

mod addition;
mod blockreplace;
mod commenting;
mod files;
mod ini;
mod keyvalue;
mod line;
mod patch;
mod replace;
mod repositories;
mod serialize;
mod system;

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::os::unix::fs::MetadataExt;

pub use fastrand::Rng;
pub use files::{TextFile, pick, some_of};
use serde_json::{Map, Value, json};

use crate::scratch::{SALAR, Scratch};

/// A file, and a state that edits it.
pub struct Sample {
    pub file: TextFile,
    /// The state's function, such as `file.line`.
    pub state: &'static str,
    /// The state's arguments, where `@FILE@` is the file's path. That is also the default `name`.
    pub arguments: Value,
}

/// What a sample's first real run did.
pub struct Settled {
    pub sample: Sample,
    pub after: Vec<u8>,
    /// The state's return, with its `result`, `changes` and `comment`.
    pub returned: Value,
}

/// Makes `count` samples, each from a seed of its own. `SALAR_SEED` picks other seeds.
pub fn samples(count: u64, make: impl Fn(&mut Rng) -> Sample) -> Vec<Sample> {
    let base: u64 = std::env::var("SALAR_SEED").map_or(0, |seed| seed.parse().unwrap());
    (0..count).map(|index| make(&mut Rng::with_seed(base * count + index))).collect()
}

/// Takes all the samples through a dry run, a run and a second run, with one process for each.
pub fn settle(samples: Vec<Sample>) -> Vec<Settled> {
    settle_in(Scratch::new(), samples)
}

/// As [`settle`], in a folder that may have further settings, and programs in its `bin`.
pub fn settle_in(scratch: Scratch, samples: Vec<Sample>) -> Vec<Settled> {
    let mut states = Map::new();
    for (index, sample) in samples.iter().enumerate() {
        scratch.write_bytes(&format!("root/{index}/file"), &sample.file.bytes());
        states
            .insert(format!("sample{index}"), sample.declaration(&format!("@ROOT@/{index}/file")));
    }
    scratch.write("states/main.sls", &format!("#!json\n{}", Value::from(states)));

    let start = Run::of(&scratch, samples.len(), None);
    let dry = Run::of(&scratch, samples.len(), Some("test=True"));
    let first = Run::of(&scratch, samples.len(), Some(""));
    let second = Run::of(&scratch, samples.len(), Some(""));

    let mut all = Vec::new();
    for (index, sample) in samples.into_iter().enumerate() {
        let after = first[index].folder["file"].bytes.clone();
        let settled = Settled { sample, after, returned: first[index].returned.clone() };
        settled.check_runs(&start[index], &dry[index], &first[index], &second[index]);
        all.push(settled);
    }
    let edited = all.iter().filter(|settled| settled.is_changed()).count();
    assert!(edited * 10 >= all.len(), "only {edited} of {} samples changed a file", all.len());
    all
}

impl Sample {
    /// The text of an argument, or nothing if it is not given.
    pub fn text(&self, argument: &str) -> &str {
        self.arguments[argument].as_str().unwrap_or_default()
    }

    fn declaration(&self, path: &str) -> Value {
        let mut arguments = self.arguments.as_object().unwrap().clone();
        arguments.entry("name").or_insert("@FILE@".into());
        let list: Vec<_> =
            arguments.into_iter().map(|(key, value)| json!({ key: value })).collect();
        let text = json!({ self.state: list }).to_string();
        serde_json::from_str(&text.replace("@FILE@", path)).unwrap()
    }
}

/// What one run returned for one sample, and what it left in the sample's folder.
struct Run {
    returned: Value,
    folder: BTreeMap<String, Stored>,
}

/// A file on disk. Any write changes its stamp.
#[derive(PartialEq)]
struct Stored {
    bytes: Vec<u8>,
    stamp: (u64, i64, i64),
}

impl Run {
    /// Applies the states with `options`, if there are any, and looks at each sample.
    fn of(scratch: &Scratch, count: usize, options: Option<&str>) -> Vec<Self> {
        let mut by_id = BTreeMap::new();
        if let Some(options) = options {
            let call = format!("call -c conf --out json state.apply main {options}");
            let mut command = scratch.command(SALAR, &call);
            command.env("PATH", scratch.expand("@BASE@/bin:/usr/bin:/bin"));
            let ran = scratch.finish(command);
            let Value::Object(states) = ran.returned() else { panic!("no state ran: {ran:?}") };
            for state in states.into_values() {
                by_id.insert(state["__id__"].as_str().unwrap().to_owned(), state);
            }
            assert_eq!(by_id.len(), count);
        }
        let look = |index| {
            let mut folder = BTreeMap::new();
            for entry in fs::read_dir(scratch.path(&format!("root/{index}"))).unwrap() {
                let entry = entry.unwrap();
                let found = entry.metadata().unwrap();
                let stamp = (found.ino(), found.ctime(), found.ctime_nsec());
                let stored = Stored { bytes: fs::read(entry.path()).unwrap(), stamp };
                folder.insert(entry.file_name().into_string().unwrap(), stored);
            }
            Self { returned: by_id.remove(&format!("sample{index}")).unwrap_or_default(), folder }
        };
        (0..count).map(look).collect()
    }
}

impl Settled {
    pub fn succeeded(&self) -> bool {
        self.returned["result"] == true
    }

    pub fn is_changed(&self) -> bool {
        self.after != self.sample.file.bytes()
    }

    /// The lines of the file after the run, without their ends.
    pub fn lines(&self) -> Vec<String> {
        files::lines(&self.after).iter().map(|line| files::text(line)).collect()
    }

    #[track_caller]
    pub fn check(&self, holds: bool, property: &str) {
        assert!(holds, "it is not true that {property}\n{self}");
    }

    /// Checks that the lines for which `is_concerned` is false are the same bytes in the same order,
    /// and that the file keeps its byte order mark and gains no new kind of line end.
    #[track_caller]
    pub fn keeps_lines_but(&self, is_concerned: impl Fn(&str) -> bool) {
        let before = self.sample.file.bytes();
        let [old, new] = [&before, &self.after].map(|bytes| {
            let mut lines = files::lines(bytes);
            lines.retain(|line| !is_concerned(&files::text(line)));
            lines
        });
        // A last line gets the end that it lacked once another follows it.
        let is_kept = |(old, new): (&&[u8], &&[u8])| {
            old == new || (!old.ends_with(b"\n") && files::without_end(new) == *old)
        };
        let are_kept = old.len() == new.len() && old.iter().zip(&new).all(is_kept);
        self.check(are_kept, "the other lines are kept");
        let has_same_mark = before.starts_with(files::BOM) == self.after.starts_with(files::BOM);
        self.check(has_same_mark, "the byte order mark is kept");
        let (old_ends, new_ends) = (files::ends(&before), files::ends(&self.after));
        self.check(old_ends.is_empty() || new_ends.is_subset(&old_ends), "the line ends are kept");
    }

    fn check_runs(&self, start: &Run, dry: &Run, first: &Run, second: &Run) {
        let check = |holds: bool, property: &str, run: &Run| {
            let left = run.folder["file"].bytes.escape_ascii();
            assert!(
                holds,
                "it is not true that {property}\n{self}\nthat run: {}\nleft: {left}",
                run.returned
            );
        };
        let reports_change = |run: &Run| run.returned["changes"] != json!({});
        check(dry.folder == start.folder, "a dry run writes nothing", dry);

        let predicted = if self.is_changed() { &Value::Null } else { &first.returned["result"] };
        check(dry.returned["result"] == *predicted, "the dry run predicts the result", dry);
        if let Some(diff) = dry.returned["changes"].get("diff") {
            check(*diff == first.returned["changes"]["diff"], "the dry run predicts the diff", dry);
        }

        self.check(reports_change(first) == self.is_changed(), "`changes` tells of each change");
        if self.is_changed() {
            self.check(self.succeeded(), "a state that fails changes nothing");
        } else {
            self.check(first.folder == start.folder, "nothing is written when nothing differs");
        }

        check(second.folder == first.folder, "a second run writes nothing", second);
        check(!reports_change(second), "a second run reports no change", second);
        check(second.returned["result"] == first.returned["result"], "the result stays", second);
    }
}

impl fmt::Display for Settled {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "state:  {} {}", self.sample.state, self.sample.arguments)?;
        writeln!(out, "before: {}", self.sample.file.bytes().escape_ascii())?;
        writeln!(out, "after:  {}", self.after.escape_ascii())?;
        write!(out, "result: {} {}", self.returned["result"], self.returned["comment"])
    }
}
