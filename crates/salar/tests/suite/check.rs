//! `salar check`.

use crate::scratch::Scratch;

#[test]
fn every_problem_is_reported_at_once_with_its_line() {
    let scratch = Scratch::new();
    scratch.write("states/top.sls", "base:\n  '*': [web, jinja, yaml, gone]\n");
    scratch.write(
        "states/web.sls",
        "{% for n in [1, 2] %}
@ROOT@/f{{ n }}:
  file.managed:
    - mdoe: '0600'
{% endfor %}
container:
  glusterfs.peered: []
link:
  file.symlink:
    - require:
      - file: @ROOT@/f3
{% if false %}{{ salt['boto_rds.get_endpoint']() }}{% endif %}
call:
  module.run:
    - mine.nope: []
templated:
  file.managed:
    - name: @ROOT@/t
    - source: salt://t.j2
    - template: jinja
sourceless:
  file.managed:
    - name: @ROOT@/s
    - source: salt://nowhere
",
    );
    scratch.write("states/t.j2", "fine\n{{ undefined_name }}\n");
    scratch
        .write("states/jinja.sls", "{% import 'lib.jinja' as lib %}")
        .write("states/lib.jinja", "\n\n{{ 1 + }}");
    scratch.write("states/yaml.sls", "{% for n in range(9) %}\n# {{ n }}\n{% endfor %}\na: b: c\n");
    let ran = scratch.salar("check");
    ran.exits(1).says("10 errors, 1 warning");
    for (place, message) in [
        ("web.sls:4:7", "did you mean `mode`?"),
        ("web.sls:7:3", "salar has no state `glusterfs.peered`"),
        ("web.sls:9:3", "argument `target` is required"),
        ("web.sls:11:", "no state in this run matches"),
        ("web.sls:12:", "salar has no function `boto_rds.get_endpoint`"),
        ("web.sls:15:7", "salar has no function `mine.nope`"),
        ("web.sls:24:7", "salt://nowhere"),
        ("t.j2:2:", "undefined_name"),
        ("lib.jinja:3:", "jinja.sls:1"),
        ("yaml.sls:4:", "a: b: c"),
        ("top.sls:2:", "there is no SLS `gone`"),
    ] {
        let report =
            ran.stdout.split("\n\n").find(|report| report.contains(&format!("--> {place}")));
        assert!(
            report.is_some_and(|report| report.contains(message)),
            "{place} {message}\n{}",
            ran.stdout
        );
    }
    assert_eq!(scratch.path("root").read_dir().unwrap().count(), 0);
}

#[test]
fn a_warning_fails_only_a_strict_check() {
    let scratch = Scratch::with_main("a: {cmd.run: [name: touch @ROOT@/ran, colour: red]}");
    scratch.write("states/top.sls", "base: {'*': [main]}").write("states/unused.sls", "b: no.such");
    scratch.salar("check").exits(0).says("1 state checked: 0 errors, 1 warning");
    scratch.salar("check --strict").exits(1);
    scratch.salar("check --all").exits(1).says("unused.sls:1");
    assert!(!scratch.path("root/ran").exists());
}

#[test]
fn a_requisite_on_an_sls_without_states_of_its_own_is_explained() {
    let scratch = Scratch::new();
    scratch.write("states/group.sls", "include: [member]\n");
    scratch.write("states/member.sls", "member: test.nop\n");
    scratch.write(
        "states/first.sls",
        "include: [group]\nfirst:\n  test.nop:\n    - require_in: [{sls: group}]\n",
    );
    scratch.salar("check first").exits(0).says("that SLS only includes others");
}

#[test]
fn only_the_accumulator_may_be_undefined_in_a_template() {
    let scratch = Scratch::new();
    let state = "/nowhere/f:\n  file.managed: [{source: 'salt://t.j2'}, {template: jinja}]\n";
    scratch.write("states/a.sls", state);
    scratch.write("states/t.j2", "{{ accumulator['lines'] }}\n");
    scratch.salar("check a").exits(0);
    scratch.write("states/t.j2", "{{ accumulators['lines'] }}\n");
    scratch.salar("check a").exits(1).says("`accumulators` is undefined");
}
