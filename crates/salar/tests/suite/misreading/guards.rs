//! `onlyif`, `unless`, `creates` and `listen`.

use super::{APPLY, has_run, is_refused, touching};
use crate::scratch::Scratch;

#[test]
fn a_boolean_means_what_it_says() {
    for (guard, runs) in [
        ("onlyif: False", false),
        ("onlyif: True", true),
        ("unless: yes", false),
        ("unless: False", true),
        ("unless: '{{ 1 == 1 }}'", false),
        ("onlyif: '{{ 1 == 1 }}'", true),
        ("onlyif: [True, 'false']", false),
        ("unless: ['true', False]", true),
        ("creates: []", true),
    ] {
        let scratch = touching(guard);
        scratch.call(APPLY).exits(0);
        assert_eq!(has_run(&scratch), runs, "{guard}");
    }
}

#[test]
fn a_guard_with_nothing_to_test_is_refused() {
    for guard in ["onlyif:", "unless: ''", "onlyif: ['true', null]", "creates:"] {
        is_refused(&touching(guard), "is empty", 4);
    }
    is_refused(&touching("onlyif: 0"), "not a number", 4);
}

#[test]
fn a_guard_that_could_not_run_has_not_answered() {
    for guard in ["onlyif", "unless"] {
        for (command, option) in [
            ("exit 0", "cwd: @ROOT@/absent"),
            ("exit 0", "runas: no-such-user"),
            ("exit 0", "shell: /no/such/shell"),
            ("sleep 60", "timeout: 0.1"),
            ("kill -9 $$", "env: {}"),
        ] {
            let state = format!("@ROOT@/ran: {{file.managed: [{guard}: {command}, {option}]}}");
            let scratch = Scratch::with_main(&state);
            scratch.call(APPLY).exits(1).says(&format!("`{guard}` has not answered"));
            assert!(!has_run(&scratch), "{state}");
        }
    }
    let another_answers = touching("cwd: /absent\n    - unless: 'false'\n    - creates: @ROOT@");
    another_answers.call(APPLY).exits(0).says("`creates` exists");
}

#[test]
fn a_dry_run_waits_for_what_a_guard_needs() {
    let scratch = Scratch::with_main(
        "@ROOT@/new: file.directory\nit: {cmd.run: [name: ls, cwd: @ROOT@/new, unless: test -f x]}",
    );
    assert!(scratch.call(&format!("{APPLY} test=True")).exits(0).state("it")["result"].is_null());
}

#[test]
fn only_a_commands_shell_is_its_guards_shell() {
    let scratch = Scratch::with_main(
        "salar-test-user: {user.present: [shell: /bin/false, onlyif: 'test -d /']}
command: {cmd.run: [name: ls, shell: /bin/bash, onlyif: '[[ -d / ]]']}",
    );
    let ran = scratch.call(&format!("{APPLY} test=True"));
    assert!(
        ran.state("salar-test-user")["result"].is_null()
            && ran.state("command")["result"].is_null()
    );
}

#[test]
fn a_listener_does_not_react_after_a_failure() {
    let listener = "it: {cmd.wait: [name: touch @ROOT@/ran, listen: [change], MORE]}\n";
    for (others, more) in [
        ("change: test.succeed_with_changes\nprobe: test.fail_without_changes", "require: [probe]"),
        ("change: test.succeed_with_changes\nprobe: test.fail_without_changes", "watch: [probe]"),
        ("change: test.fail_with_changes", "order: last"),
    ] {
        let scratch = Scratch::with_main(&(listener.replace("MORE", more) + others));
        scratch.call(APPLY).exits(1);
        assert!(!has_run(&scratch), "{more}");
    }
}

#[test]
fn a_function_whose_command_timed_out_has_not_answered() {
    let scratch = touching("unless: [{fun: cmd.run, cmd: sleep 60, timeout: 0.1}]");
    scratch.call(APPLY).exits(1).says("took longer than `timeout`");
    assert!(!has_run(&scratch));
}

#[test]
fn a_relative_path_in_creates_starts_from_cwd() {
    let scratch = Scratch::with_main(
        "it: {cmd.run: [name: echo once >> built, cwd: @ROOT@, creates: built]}
@ROOT@: {file.directory: [clean: True, require: [it]]}",
    );
    scratch.call(APPLY).exits(0);
    scratch.salar("plan --exit-code -c conf main").exits(0);
    assert_eq!(scratch.read("root/built"), "once\n");
}
