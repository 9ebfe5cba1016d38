//! The rules of a job that no command line shows by itself: what may change the machine, and how a
//! job is stopped.

use std::sync::{Arc, OnceLock};

use salar_config::{Config, MachineSettings, Overrides, ProcessSettings, Role, SourceSettings};
use salar_data::{Args, Arguments, ErrorKind, Result, Value, list, map};
use salar_engine::{Call, Cancel, Event, Function, Job, JobOptions, Module, Modules, Observer};
use salar_engine::{Output, Registry, Setup, Status, function};
use salar_host::Host;
use salar_python::TreePython;
use salar_sources::{Local, gpg_renderer};

use crate::scratch::Scratch;

/// Write a file through the host.
#[derive(Arguments)]
struct Write {
    /// The file.
    path: String,
}

impl Function for Write {
    fn call(self, cx: &Call) -> Result<Value> {
        cx.host_mut()?.write(self.path, "").map(Value::from)
    }
}

const PROBE: Module = Module::new("probe", "One function under each mark.").functions(&[
    function::<Write>("changes"),
    function::<Write>("pure").pure(),
    function::<Write>("reads").reads(),
]);

/// An observer that cancels its job when the state with the id `last` starts.
#[derive(Default)]
struct Canceller(OnceLock<Cancel>);

impl Observer for Canceller {
    fn observe(&self, _: usize, event: Event) {
        if let Event::Started { id: "last", .. } = event {
            self.0.get().unwrap().cancel();
        }
    }
}

fn job(scratch: &Scratch) -> Job {
    let roots = |folder| map! { "base" => list![scratch.path(folder)] };
    let settings = Overrides::new()
        .set(MachineSettings::ID, "m1")
        .set(ProcessSettings::CACHEDIR, scratch.path("cache"))
        .set(ProcessSettings::STATE_LOCK_DIR, scratch.path("cache"))
        .set(SourceSettings::FILE_ROOTS, roots("states"))
        .set(SourceSettings::PILLAR_ROOTS, roots("pillar"));
    let (host, config) = (Host::new(), Config::new(Role::Minion, &settings).unwrap());
    let registry = Registry::new("salar", &[salar_modules::MODULES, &[&PROBE]].concat());
    let canceller = Arc::new(Canceller::default());
    let setup = Setup {
        upstream: Arc::new(Local::new(&host, &config).unwrap()),
        modules: Modules::new(Arc::new(TreePython), registry, gpg_renderer),
        observer: canceller.clone(),
        config,
        host,
    };
    let job = Job::new(setup, JobOptions::default());
    canceller.0.get_or_init(|| job.cancel().clone());
    job
}

#[test]
fn only_a_function_that_is_marked_as_changing_can_write() {
    let scratch = Scratch::new();
    let (job, path) = (job(&scratch), scratch.path("made"));
    let args = || Args::new().arg(&path);
    for name in ["probe.pure", "probe.reads"] {
        assert_eq!(*job.call(name, args()).unwrap_err().kind(), ErrorKind::Internal);
    }
    // This is all that a state's `check` can call with.
    assert_eq!(*job.query("probe.changes", args()).unwrap_err().kind(), ErrorKind::Internal);
    assert!(!path.exists());
    job.call("probe.changes", args()).unwrap();
    assert!(path.exists());
}

#[test]
fn a_cancelled_run_stops_waiting_and_starts_no_further_state() {
    let scratch = Scratch::with_main(
        "@ROOT@/first: {file.managed: [listen_in: [test: listener]]}
listener: test.nop
last: {test.fail_without_changes: [retry: {attempts: 2, interval: 86400}]}
@ROOT@/never: file.managed",
    );
    let returned = job(&scratch).call("state.sls", Args::new().arg("main")).unwrap();
    let Output::Report(report) = returned.output else { panic!("no state ran") };
    let statuses: Vec<_> = report.records.iter().map(|record| record.status()).collect();
    assert_eq!(statuses, [Status::Changed, Status::Unchanged, Status::Failed, Status::Failed]);
    assert_eq!(report.records[3].comment, "the run was interrupted during `last`");
    assert_eq!(returned.retcode, 2);
    assert!(!scratch.path("root/never").exists());
}

#[test]
fn the_debug_log_has_each_change_and_a_plan_has_none() {
    let scratch = Scratch::with_main(
        "@ROOT@/made: {file.managed: [contents: x]}\nrun: {cmd.run: [name: true word, shell: /bin/sh]}",
    );
    scratch.salar("plan -c conf -l debug main").exits(0).never_says("changing the machine");
    let applied = scratch.salar("apply -c conf -l debug main");
    applied.exits(0).says("changing the machine: write @ROOT@/made");
    applied.says("changing the machine: run /bin/sh\n");
}
