//! What templates, slots, guards and custom code may do in a dry run.

use std::fs;

use crate::scratch::Scratch;

const DRY: [&str; 4] = [
    "plan -c conf main",
    "check -c conf main",
    "call -c conf state.apply main test=True",
    "call -c conf state.test main",
];

#[test]
fn a_function_that_changes_has_no_effect_and_the_report_says_so() {
    let python = "def touch():\n    return __salt__['file.touch']('@ROOT@/made')\n";
    for (tree, in_check) in [
        ("{% do salt['file.touch']('@ROOT@/made') %}\na: test.nop", true),
        ("{% do salt['own.touch']() %}\na: test.nop", true),
        ("a: {test.nop: [name: '__slot__:salt:file.touch(@ROOT@/made)']}", false),
        ("a: {test.nop: [unless: [{fun: file.touch, args: [@ROOT@/made]}]]}", false),
        ("a: {file.managed: [name: @BASE@/other, source: 'salt://page', template: jinja]}", false),
    ] {
        let scratch = Scratch::with_main(tree);
        scratch.write("states/_modules/own.py", python);
        scratch.write("states/page", "{{ salt['file.touch']('@ROOT@/made') }}");
        for line in DRY.into_iter().filter(|line| in_check || !line.starts_with("check")) {
            scratch
                .salar(line)
                .exits(0)
                .says("`file.touch` had no effect, because this is a dry run");
            assert!(!scratch.path("root/made").exists(), "{line}: {tree}");
        }
        scratch.salar("apply -c conf main").exits(0).never_says("no effect");
        assert!(scratch.path("root/made").exists(), "{tree}");
    }
}

#[test]
fn questions_are_answered_and_grains_last_for_the_run() {
    let scratch = Scratch::with_main(
        "{% do salt['grains.setval']('tier', 'gold') %}
{% do salt['file.replace']('@ROOT@/text', 'a', 'b') %}
{% do salt['state.single']('file.absent', '@ROOT@/text', test=False) %}
{% set diff = salt['file.replace']('@ROOT@/text', 'a', 'c', dry_run=True) %}
{{ salt['cmd.run']('echo asked') }}-{{ salt['grains.get']('tier') }}-{{ '+c' in diff }}: test.succeed_with_changes",
    );
    scratch.write("root/text", "a\n");
    scratch.salar("plan -c conf main").exits(0).says("asked-gold-True").says("`grains.setval` had");
    assert_eq!(scratch.read("root/text"), "a\n");
    assert_eq!(fs::read_dir(scratch.path("root")).unwrap().count(), 1);
    assert!(!scratch.path("conf/grains").exists());
}

#[test]
fn only_a_request_that_reads_is_sent() {
    let tree = |method| {
        format!(
            "{{% do salt['http.query']('http://127.0.0.1:1', method='{method}') %}}\na: test.nop"
        )
    };
    Scratch::with_main(&tree("POST")).salar(DRY[0]).exits(0).says("`http.query` had no effect");
    Scratch::with_main(&tree("GET")).salar(DRY[0]).exits(0).never_says("no effect");
}
