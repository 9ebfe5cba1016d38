//! Bad trees get a clear refusal, and change nothing.

use crate::scratch::Scratch;

/// Applies `text` after a state that would leave a mark.
fn refuses(text: &str, place: &str, cause: &str) {
    let scratch = Scratch::with_main(text);
    scratch.write("states/mark.sls", "@ROOT@/mark: file.touch");
    scratch.call("state.apply mark,main").exits(1).says(place).says(cause);
    assert!(!scratch.path("root/mark").exists());
}

#[test]
fn runaway_templates_meet_a_limit() {
    refuses("\n{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "main.sls:2", "deep");
    refuses("{% include 'main.sls' %}", "main.sls:1", "deep");
    refuses("{{ salt['slsutil.renderer']('salt://main.sls') }}", "main.sls:1", "deep");
    refuses("{{ range(10 ** 12) | list }}", "main.sls:1", "");
    refuses("{{ 'x' * 10 ** 12 }}", "main.sls:1", "limit");
    refuses(
        &format!("{{{{ {}1{} }}}}", "(".repeat(100_000), ")".repeat(100_000)),
        "main.sls:1",
        "deep",
    );
    refuses(
        "{% set xs = [] %}{% do xs.append(xs) %}{{ xs | json }}",
        "main.sls:1",
        "contains itself",
    );
}

#[test]
fn runaway_yaml_meets_a_limit() {
    refuses(&format!("a: {}", "[".repeat(100_000)), "main.sls:1", "deep");
    let levels: String =
        (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    refuses(&format!("a0: &a0 [x]\n{levels}"), "main.sls:", "values");
}

#[test]
fn runs_that_start_themselves_meet_a_limit() {
    let again =
        |id| format!("{id}: {{module.run: [state.apply: [main], parallel: {}]}}\n", id == "c");
    Scratch::with_main(&["a", "b", "c"].map(again).concat())
        .call("state.apply main")
        .exits(1)
        .says("levels deep");
}

#[test]
fn a_long_chain_of_includes_or_requisites_is_no_problem() {
    let link = |n| format!("s{n}: {{test.nop: [require: [s{}]]}}\n", n + 1);
    let scratch = Scratch::with_main(&format!(
        "include: [f0]\ns5000: test.nop\n{}",
        (0..5000).map(link).collect::<String>()
    ));
    for n in 0..300 {
        scratch.write(&format!("states/f{n}.sls"), &format!("include: [f{}]", (n + 1) % 300));
    }
    scratch.salar("apply main").exits(0).says("5001 already right");
}

#[test]
fn a_fault_in_the_graph_names_its_line() {
    refuses(
        "a: {test.nop: [require: [b]]}\nb: {test.nop: [watch: [a]]}",
        "main.sls:1",
        "`a` -require-> `b` -watch-> `a`",
    );
    refuses("\n@ROOT@/mark: test.nop", "main.sls:2", "first declared at mark.sls:1");
    refuses(
        "a:\n  test.nop:\n    - require:\n      - cmd: @ROOT@/mark",
        "main.sls:4",
        "did you mean `file: @ROOT@/mark`?",
    );
    refuses("include:\n  - mark\n  - nark", "main.sls:3", "did you mean `mark`?");
}

#[test]
fn what_pasting_leaves_behind_is_named() {
    refuses("a:\n  test.nop:\u{a0}[]\n  cmd.wait: []", "main.sls:3", "no-break space");
    refuses("```yaml\na: test.nop\n```", "main.sls:1", "Markdown fence");
    refuses("a:\n\ttest.nop: []", "main.sls:2", "not tabs");
}

#[test]
fn what_has_no_effect_is_named() {
    let scratch = Scratch::with_main("a:\n  test.nop:\n    - name: b\n    -");
    scratch
        .write("pillar/top.sls", "base:\n  '*':\n    - 2024\n    - app")
        .write("pillar/app.sls", "app:\n  port:\u{a0}hunter2");
    scratch
        .call("state.apply main")
        .exits(0)
        .says("this item is empty")
        .says("pillar/top.sls:3")
        .says("pillar/app.sls: in line 2 of its YAML a no-break space")
        .never_says("hunter2");
}

#[test]
fn a_fault_in_pillar_is_placed_but_not_quoted() {
    let scratch = Scratch::with_main("@ROOT@/mark: file.touch");
    scratch
        .write("pillar/top.sls", "base: {'*': [a, b]}")
        .write("pillar/a.sls", "\npassword: hunter2: x")
        .write("pillar/b.sls", "hunter2: {{ x }}");
    scratch
        .salar("apply main")
        .exits(1)
        .says("pillar/a.sls:2")
        .says("pillar/b.sls:1")
        .never_says("hunter2");
    assert!(!scratch.path("root/mark").exists());
}
