//! Reactions that did not get to run, and that the next run performs.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::fleet::rig::kill;
use crate::interruptions::start;
use crate::scratch::{SALAR, Scratch};

const REACTIONS: [&str; 5] = [
    "cmd.wait: [name: echo x >>@ROOT@/reacted, watch: [conf]",
    "cmd.wait: [name: echo x >>@ROOT@/reacted, watch_any: [conf]",
    "cmd.wait: [name: echo x >>@ROOT@/reacted, listen: [file: conf]",
    "cmd.run: [name: echo x >>@ROOT@/reacted, onchanges: [conf]",
    "cmd.run: [name: echo x >>@ROOT@/reacted, onchanges_any: [conf]",
];

/// Makes a tree in which `between` stands between a change and its reaction, which requires it.
fn tree(between: &str, reaction: &str) -> Scratch {
    Scratch::with_main(&format!(
        "conf: {{file.managed: [name: @ROOT@/conf, contents: new]}}
between: {{cmd.run: [{between}]}}
reload: {{{reaction}, require: [between]]}}"
    ))
}

/// Checks that a plan shows the reaction, that a run performs it, and that the next one does not.
#[track_caller]
fn is_performed_once(scratch: &Scratch) {
    let reason = "Owed since an earlier run, which changed `conf`";
    for _ in 0..2 {
        scratch.salar("plan -c conf main --exit-code").exits(2).says(reason);
    }
    assert!(!scratch.path("root/reacted").exists());
    scratch.salar("apply -c conf main").exits(0).says(reason);
    scratch.salar("apply -c conf main").exits(0).says("0 changed");
    assert_eq!(scratch.read("root/reacted"), "x\n");
}

#[test]
fn a_reaction_outlasts_a_kill() {
    for reaction in REACTIONS {
        for signal in ["KILL", "TERM"] {
            let scratch =
                tree("name: touch @BASE@/began; sleep 600, creates: @BASE@/began", reaction);
            let mut child = start(&scratch, "apply -c conf main");
            kill(signal, &format!("-{}", child.id()));
            child.wait().unwrap();
            is_performed_once(&scratch);
        }
    }
}

#[test]
fn a_reaction_outlasts_the_failure_of_another_requisite() {
    for reaction in REACTIONS {
        let scratch = tree("name: 'false', creates: @BASE@/mended", reaction);
        scratch.salar("apply -c conf main").exits(1);
        scratch.salar("apply -c conf main --failhard").exits(1);
        // A run that lacks the reaction leaves it owed.
        scratch.call("state.sls_id conf main").exits(0);
        scratch.write("mended", "");
        is_performed_once(&scratch);
    }
}

#[test]
fn a_reaction_that_failed_is_tried_again_once_it_is_corrected() {
    let scratch = tree("name: 'true', creates: /", &REACTIONS[3].replace("echo", "ehco"));
    scratch.salar("apply -c conf main").exits(1);
    fs::remove_file(scratch.path("root/reacted")).unwrap();
    scratch.write("states/main.sls", &scratch.read("states/main.sls").replace("ehco", "echo"));
    is_performed_once(&scratch);
}

#[test]
fn nothing_is_owed_for_a_plan_or_for_a_state_that_changed_nothing() {
    let scratch = Scratch::with_main(
        "quiet: {cmd.run: [name: echo changed=no, stateful: True]}
@ROOT@/conf: {file.managed: [onlyif: test ! -e @BASE@/mended -a -e @BASE@/planning]}
gate: {cmd.run: [name: 'false', creates: @BASE@/mended]}
reload: {cmd.run: [name: touch @ROOT@/reacted, onchanges: [quiet, @ROOT@/conf], require: [gate]]}",
    );
    scratch.salar("apply -c conf main").exits(1);
    scratch.write("planning", "").salar("plan -c conf main").says("@ROOT@/conf");
    scratch.write("mended", "").salar("apply -c conf main").exits(0);
    assert!(!scratch.path("root/reacted").exists());
}

#[test]
fn a_command_that_fails_leaves_no_debt() {
    let scratch = Scratch::with_main(
        "build: {cmd.run: [name: 'false', creates: @BASE@/skipped]}
install: {cmd.run: [name: touch @ROOT@/reacted, onchanges: [build]]}",
    );
    for _ in 0..2 {
        scratch.salar("apply -c conf main").exits(1);
    }
    scratch.write("skipped", "").salar("apply -c conf main").exits(0);
    assert!(!scratch.path("root/reacted").exists());
}

#[test]
fn two_hundred_runs_that_are_killed_at_random_end_as_one_that_was_left_alone() {
    // Each reaction copies its source, so its file shows which version it last answered.
    let scratch = Scratch::with_main(
        "{% for n in range(6) %}
conf{{ n }}: {file.managed: [name: @ROOT@/conf{{ n }}, contents: 'version {{ pillar.round }}', parallel: {{ n == 5 }}]}
{% endfor %}
{% for how in ['watch', 'listen', 'onchanges', 'watch', 'listen', 'onchanges'] %}
load{{ loop.index0 }}:
  cmd.{{ 'run' if how == 'onchanges' else 'wait' }}:
    - name: cp @ROOT@/conf{{ loop.index0 }} @ROOT@/loaded{{ loop.index0 }}
    - shell: /bin/sh
    - {{ how }}: [file: conf{{ loop.index0 }}]
{% endfor %}
chained: {cmd.run: [name: cp @ROOT@/loaded0 @ROOT@/chained, shell: /bin/sh, onchanges: [load0]]}",
    );
    let files = || {
        let names = fs::read_dir(scratch.path("root")).unwrap().map(|it| it.unwrap().file_name());
        let mut files: Vec<_> =
            names.map(|name| (scratch.read(&format!("root/{}", name.display())), name)).collect();
        files.sort();
        files
    };
    let line = |round: u32| format!("apply -c conf main --queue --pillar round={round}");
    let started = Instant::now();
    scratch.salar(&line(0)).exits(0);
    let (mut whole, left_alone) = (started.elapsed(), files());
    assert_eq!(left_alone.len(), 13);
    let (mut round, mut killed) = (0, 0);
    while killed < 200 {
        round += 1;
        let mut command = scratch.command(SALAR, &line(round));
        let mut child = command.process_group(0).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole.mul_f64(fastrand::f64()));
        let group = rustix::process::Pid::from_child(&child);
        rustix::process::kill_process_group(group, rustix::process::Signal::KILL).unwrap();
        // The span of the moments follows the machine's speed.
        if child.wait().unwrap().success() {
            whole = whole.mul_f64(0.9);
        } else {
            killed += 1;
            whole = whole.mul_f64(1.01) + Duration::from_micros(10);
        }
        scratch.salar(&line(round)).exits(0);
        let version = |(_, name): &(String, _)| (format!("version {round}\n"), Clone::clone(name));
        assert_eq!(files(), left_alone.iter().map(version).collect::<Vec<_>>(), "round {round}");
    }
    scratch.salar(&line(round)).exits(0).says("0 changed");
}

#[test]
fn a_debt_follows_a_command_whose_text_changes_and_each_source_has_one() {
    let scratch = Scratch::with_main(
        "{% if not pillar.get('part') %}
first: {file.managed: [name: @ROOT@/first, watch_in: [reload]]}
{% endif %}
conf: {cmd.run: [name: 'echo {{ pillar.get('part') }} >@ROOT@/conf', creates: @ROOT@/conf]}
gate: {cmd.run: [name: 'false', creates: @BASE@/mended]}
reload: {cmd.wait: [name: touch @ROOT@/reacted, watch: [conf], require: [gate]]}",
    );
    scratch.salar("apply -c conf main").exits(1);
    scratch.write("mended", "").salar("apply -c conf main --pillar part=1").exits(0);
    assert!(scratch.path("root/reacted").exists());
}
