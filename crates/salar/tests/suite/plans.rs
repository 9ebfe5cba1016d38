//! What `plan` and `apply` print.

use crate::scratch::{SALAR, Scratch};

const TREE: &str = "
@ROOT@/new: {file.managed: [contents: fresh words, mode: '0644']}
@ROOT@/private: {file.managed: [contents: quiet words, mode: '0600']}
@ROOT@/edited: {file.managed: [contents: after]}
@ROOT@/old: file.absent
@ROOT@: file.directory";

fn prepared(tree: &str) -> Scratch {
    let scratch = Scratch::with_main(tree);
    scratch.write("root/edited", "before\n").write("root/old", "");
    scratch
}

#[test]
fn creations_changes_and_deletions_are_marked_and_counted() {
    let scratch = prepared(TREE);
    scratch.salar("plan main").exits(0)
        .says("+ @ROOT@/new file.managed\n+ @ROOT@/private file.managed\n~ @ROOT@/edited file.managed\n")
        .says("    -before\n    +after\n- @ROOT@/old file.absent\n")
        .says("2 to create, 1 to change, 1 to delete, 0 failed, 1 already right")
        .never_says("words");
    scratch
        .salar("plan main --force-color")
        .says("\x1b[32m+\x1b")
        .says("\x1b[36m~\x1b")
        .says("\x1b[31m-\x1b");
    assert_eq!(scratch.salar("plan main --summary").stdout.lines().count(), 5);
    scratch.salar("plan main --verbose").says("    +fresh words\n").never_says("quiet words");
    scratch.salar("plan main --verbose --out json").never_says("words");
    scratch
        .salar("apply main")
        .exits(0)
        .says("+ @ROOT@/new file.managed  mode: 0644\n")
        .says("2 created, 1 changed, 1 deleted, 0 failed, 1 already right");
}

#[test]
fn values_are_spelt_as_in_yaml_and_the_changes_of_a_failure_count() {
    let scratch = Scratch::with_main("it: odd.one");
    scratch.write("states/_states/odd.py", &format!("def one(name):\n  return dict(name=name, result=False, comment='no', changes={})",
        "{'flag': {'old': False, 'new': True}, 'list': {'old': ['a'], 'new': ['1', None]}, 'added': {'old': None, 'new': {'a': 1}}}"));

    scratch
        .salar("apply main")
        .exits(1)
        .says("    flag: false -> true\n    list: [a] -> ['1', null]\n    + added: {a: 1}\n")
        .says("1 changed, 1 failed, 0 already right");
}

#[test]
fn a_state_that_waits_for_another_says_what_it_would_do() {
    let scratch = Scratch::with_main(
        "
@ROOT@/first: {file.managed: [contents: one]}
@ROOT@/second: {file.managed: [source: '@ROOT@/first', mode: '0640']}",
    );
    scratch
        .salar("plan main")
        .exits(0)
        .says("+ @ROOT@/second file.managed  source: @ROOT@/first, mode: 0640\n")
        .says("2 to create");
}

#[test]
fn only_runs_some_states_with_what_they_require_and_loses_no_reaction() {
    let scratch = Scratch::with_main(
        "
folder: {file.directory: [name: '@ROOT@/etc']}
conf-main: {file.managed: [name: '@ROOT@/etc/conf', contents: one, require: [folder]]}
other: {file.touch: [name: '@ROOT@/other', creates: '@ROOT@/other']}
reload: {cmd.wait: [name: 'echo reloaded >> @ROOT@/log', watch: [conf-main]]}
last: {cmd.wait: [name: 'echo listened >> @ROOT@/log', listen: [conf-main]]}",
    );
    scratch
        .salar("plan -c conf main --only 'conf-*'")
        .exits(0)
        .says("2 to create, 0 to change, 0 failed, 0 already right");
    scratch
        .salar("apply -c conf main --only conf-main --only othr")
        .exits(1)
        .says("no state has the id `othr`")
        .says("`other`");
    assert!(!scratch.path("root/etc").exists());
    scratch.salar("apply -c conf main --only conf-main").exits(0);
    assert!(
        scratch.path("root/etc/conf").exists()
            && !scratch.path("root/other").exists()
            && !scratch.path("root/log").exists()
    );
    scratch.salar("apply -c conf main").exits(0);
    assert_eq!(scratch.read("root/log"), "reloaded\nlistened\n");
}

#[test]
fn a_long_command_shows_its_last_line_unless_that_is_secret() {
    let scratch = Scratch::with_main("
hidden: {cmd.run: [name: 'echo hidden$((1+1)); sleep 1.5', hide_output: True]}
unlogged: {cmd.run: [name: 'echo hidden$((1+1)); sleep 1.5', no_log: True]}
build: {cmd.run: [name: 'echo step $((1+2)) {{ pillar.password }}; until grep -q \"build: ste[p] 3\" @BASE@/screen; do sleep 0.05; done', timeout: 60]}");
    let line =
        format!("-qfec 'stty cols 200; {SALAR} apply main --pillar password=hunter2-long' screen");
    let mut command = scratch.command("script", &line);
    command.env("TERM", "xterm");
    scratch
        .finish(command)
        .exits(0)
        .says("build: step 3 **********")
        .never_says("hidden2")
        .never_says("hunter2");
}

#[test]
fn the_states_of_an_instance_are_compiled_before_it_exists() {
    let scratch = Scratch::new();
    scratch.write("states/asking.sls", "{{ salt['cmd.run']('touch @ROOT@/asked') }}: test.nop");
    scratch.write("states/inner.sls", "a: test.nop\n/b: {file.managed: [mdoe: '0644']}");
    scratch.write("states/main.sls", "it: {incus.sls_applied: [name: box, mods: [inner]]}");
    scratch.salar("check main").exits(1).says("inner.sls:2").says("`mode`");
    scratch.write("states/main.sls", "it: {incus.sls_applied: [name: box, mods: [asking, innre]]}");
    scratch.salar("check main").exits(1).says("innre");
    assert!(!scratch.path("root/asked").exists());

    scratch.write(
        "states/inner.sls",
        "{{ {'Alpine': 'a'}[grains.os_family] }}-{{ {'box': 1}[grains.id] }}: test.nop",
    );
    scratch.write("states/main.sls", "it: {incus.sls_applied: [name: box, mods: [inner]]}\nthat: {incus.sls_applied: [name: box, mods: asking]}");
    scratch.salar("check main --strict").exits(0);
    scratch
        .write("states/inner.sls", "public: ipset.present")
        .salar("check main")
        .exits(0)
        .says("install Salt");
}
