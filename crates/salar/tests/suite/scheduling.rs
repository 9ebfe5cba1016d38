//! States that run beside others, and states that do not run.

use crate::scratch::Scratch;

#[test]
fn a_state_that_waits_for_a_parallel_one_is_not_forgotten() {
    // `early` ends while the run waits for `late`, which is after `waiter` was last looked at.
    let scratch = Scratch::with_main(
        "\
early: {cmd.run: [name: 'until [ -e @ROOT@/late ]; do sleep 0.01; done', parallel: true]}
first: {cmd.run: [name: 'until [ -e @ROOT@/all ]; do sleep 0.01; done; sleep 0.2', parallel: true]}
waiter: {cmd.run: [name: touch @ROOT@/waiter, parallel: true, require: [early]]}
late: {cmd.run: [name: touch @ROOT@/late; sleep 1, parallel: true, require: [first]]}
plain: {test.nop: [require: [late]]}
all: {cmd.run: [name: touch @ROOT@/all]}
",
    );
    assert_eq!(
        scratch.call("--out json state.apply main").exits(0).state("waiter")["result"],
        true
    );
    assert!(scratch.path("root/waiter").exists());
}

#[test]
fn no_log_covers_a_parallel_states_guards_and_a_state_that_does_not_run() {
    let scratch = Scratch::with_main(
        "\
a: {test.nop: [onlyif: 'true hunter2', parallel: true, no_log: true]}
b: {cmd.run: [name: echo hunter2, onchanges: [a], no_log: true]}
",
    );
    scratch.call("state.apply main -l debug").exits(0).never_says("hunter2");
}

#[test]
fn a_guard_is_tested_whatever_else_its_state_has() {
    let scratch = Scratch::with_main(
        "a: {test.succeed_with_changes: [env: base, root: /mnt, unless: 'false']}",
    );
    scratch.salar("apply main").exits(0).says("1 changed");
}

#[test]
fn a_state_that_can_never_start_is_not_retried() {
    let scratch = Scratch::with_main("a: {pkg.instaled: [retry: {attempts: 2, interval: 0}]}");
    scratch.call("state.apply main").exits(1).says("pkg.instaled").never_says("Attempt");
}

#[test]
fn only_salts_own_requisites_have_a_reverse() {
    let scratch =
        Scratch::with_main("a: {test.nop: [onchanges_any_in: [b]]}\nb: test.succeed_with_changes");
    scratch.salar("apply main").exits(1).says("no argument `onchanges_any_in`").says("1 changed");
}

#[test]
fn no_id_exists_in_an_sls_that_does_not() {
    let ran = Scratch::new().call("--out json state.id_exists a missing");
    assert_eq!(ran.returned(), false);
}

#[test]
fn the_key_of_a_result_holds_no_secret() {
    let scratch = Scratch::with_main(
        "a: {cmd.run: [names: [echo hunter2, echo hunter2 again], no_log: true]}
echo hunter2 as id: {cmd.wait: [listen: [a], no_log: true]}
https://me:hunter2@127.0.0.1:1/r.git: {git.cloned: [target: @ROOT@/r]}",
    );
    let ran = scratch.call("--out json state.apply main");
    assert_eq!(ran.never_says("hunter2").returned().as_object().unwrap().len(), 5);
}
