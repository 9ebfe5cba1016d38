//! Real servers that are killed or frozen in the middle of a run. Each belongs to its test alone.

mod incus;
mod kubernetes;
mod master;
mod sshd;

use std::fs::File;
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::fleet::rig::Daemon;
use crate::lab::eventually;
use crate::scratch::{Ran, Scratch, repository};

/// How long a run may outlast its server. The tests set limits of seconds; the rest is for a busy machine.
const BOUND: Duration = Duration::from_secs(50);

/// For an agent. The second state lasts until the file `/go` is made.
const GATED: &str = "/first: {file.managed: [contents: one]}
gate: {cmd.run: [name: 'touch /began; until test -e /go; do sleep 0.1; done; touch /passed', creates: /passed]}
/last: {file.managed: [contents: two]}";

/// A command that goes on while the test deals with its server.
struct Run<'a> {
    process: Daemon,
    scratch: &'a Scratch,
}

impl<'a> Run<'a> {
    fn start(scratch: &'a Scratch, mut command: Command) -> Self {
        let [stdout, stderr] =
            ["stdout", "stderr"].map(|it| File::create(scratch.path(it)).unwrap());
        command.stdout(stdout).stderr(stderr);
        Self { process: Daemon::spawn(command), scratch }
    }

    #[track_caller]
    fn await_that(&mut self, what: &str, mut holds: impl FnMut() -> bool) {
        eventually(what, || {
            assert!(self.process.0.try_wait().unwrap().is_none(), "{:?}", self.ran());
            holds()
        });
    }

    fn ran(&mut self) -> Ran {
        let status = self.process.0.try_wait().unwrap().and_then(|status| status.code());
        Ran { status, stdout: self.scratch.read("stdout"), stderr: self.scratch.read("stderr") }
    }

    /// It must end by itself, within the bound.
    #[track_caller]
    fn end(mut self) -> Ran {
        let since = Instant::now();
        while self.process.0.try_wait().unwrap().is_none() {
            assert!(since.elapsed() < BOUND, "it still runs: {:?}", self.ran());
            std::thread::sleep(Duration::from_millis(50));
        }
        self.ran()
    }
}

/// What `dev/lab spare` runs, in the scratch folder's `spare/`.
pub struct Spare {
    keeper: Child,
    said: Lines<BufReader<ChildStdout>>,
    log: std::path::PathBuf,
}

impl Spare {
    pub fn start(scratch: &Scratch, kind: &str, port: Option<u16>) -> Self {
        let (log, mut command) =
            (scratch.path("spare.log"), Command::new(repository().join("dev/lab")));
        command
            .args(["spare", kind])
            .arg(scratch.path("spare"))
            .args(port.map(|it| it.to_string()));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(&log).unwrap());
        let mut keeper = command.spawn().unwrap();
        let said = BufReader::new(keeper.stdout.take().unwrap()).lines();
        let mut spare = Self { keeper, said, log };
        spare.expect("ready");
        spare
    }

    /// `KILL`, `STOP` or `back`.
    fn order(&mut self, order: &str) {
        writeln!(self.keeper.stdin.as_ref().unwrap(), "{order}").unwrap();
        self.expect("done");
    }

    fn expect(&mut self, word: &str) {
        let (said, log) =
            (self.said.next().map(Result::unwrap), std::fs::read_to_string(&self.log));
        let tail: Vec<_> = log.iter().flat_map(|log| log.lines().rev().take(10)).collect();
        assert_eq!(said.as_deref(), Some(word), "{tail:#?}");
    }
}

impl Drop for Spare {
    fn drop(&mut self) {
        // This closes its input first.
        self.keeper.wait().unwrap();
    }
}

/// Each state's id, with `changed`, `right` or `failed`, in the order of the run.
#[track_caller]
fn fates(returned: &Value) -> String {
    let all = returned.as_object().unwrap_or_else(|| panic!("no results: {returned}"));
    let mut states: Vec<_> = all.values().collect();
    states.sort_by_key(|state| state["__run_num__"].as_u64());
    let fate = |state: &&Value| {
        let fate = match (state["result"].as_bool(), state["changes"].as_object().unwrap().len()) {
            (Some(true), 0) => "right",
            (Some(true), _) => "changed",
            _ => "failed",
        };
        format!("{} {fate}", state["__id__"].as_str().unwrap())
    };
    states.iter().map(fate).collect::<Vec<_>>().join(", ")
}

#[track_caller]
fn mentions(state: &Value, texts: &[&str]) {
    let comment = state["comment"].as_str().unwrap();
    assert!(texts.iter().all(|text| comment.contains(text)), "not all of {texts:?} in: {comment}");
}
