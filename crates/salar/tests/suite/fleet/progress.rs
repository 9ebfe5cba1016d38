//! `salar exec` shows each state while a run goes on.

use super::rig::{Daemon, Fleet, Make};

const STATES: &str = "\
first: test.succeed_with_changes
wait {{ pillar.password }}: {cmd.run: [name: 'while [ -e @BASE@/states -a ! -e @BASE@/go ]; do sleep 0.1; done']}
last: test.fail_without_changes";

fn plan(settings: &str) -> Fleet {
    let fleet = Fleet::plan(Make::Salar, settings);
    fleet.write("states/main.sls", STATES).write("exec/log", "");
    fleet.write("pillar/top.sls", "base: {'*': [p]}").write("pillar/p.sls", "password: swordfish");
    fleet
}

fn watch(fleet: &mut Fleet, command: std::process::Command) {
    fleet.daemons.insert("exec".into(), Daemon::start(command, fleet.path("exec/log")));
}

#[test]
fn states_are_shown_while_the_run_goes_on() {
    let mut fleet = plan("").with(&["a"]);
    let command = fleet.program(Make::Salar, "salt", "master", "-p a state.apply main");
    watch(&mut fleet, command);
    fleet.await_log("exec", "(cmd.run) running");
    assert!(
        fleet
            .log("exec")
            .contains("a: 1/3 first (test.succeed_with_changes) changed\na: 2/3 wait ")
    );
    fleet.write("go", "");
    fleet.await_log("exec", "Summary for a");
    let log = fleet.log("exec");
    assert!(
        log.contains("a: 3/3 last (test.fail_without_changes) failed")
            && !log.contains("swordfish"),
        "{log}"
    );
    fleet.exec("a state.apply main").exits(1).never_says("1/3");
}

#[test]
fn a_terminal_has_a_line_for_each_minion() {
    let mut fleet = plan("").with(&["a", "b"]);
    let exec = format!(
        "stty rows 24 cols 100; {} exec -c master/etc -L a,b state.apply main",
        crate::scratch::SALAR
    );
    let mut command = fleet.command("script", &format!("-qfc '{exec}' /dev/null"));
    command.env("TERM", "xterm");
    watch(&mut fleet, command);
    for text in ["a: 2/3 wait", "b: 2/3 wait", "0/2 returned"] {
        fleet.await_log("exec", text);
    }
    fleet.write("go", "");
    fleet.await_log("exec", "non-zero exit code");
}

#[test]
#[ignore = "dev/test full runs it"]
fn salts_minion_shows_its_states_with_state_events() {
    let mut fleet = plan("state_events: True").with(&[]);
    fleet.add_minion("a", Make::Salt, "");
    fleet.await_minion("a");
    let command = fleet.program(Make::Salar, "salt", "master", "-p a state.apply main");
    watch(&mut fleet, command);
    fleet.await_log("exec", "a: 1/3 first changed");
    fleet.write("go", "");
    fleet.await_log("exec", "a: 3/3 last failed");
}
