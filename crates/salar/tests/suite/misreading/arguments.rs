//! Arguments that a state does not have.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use super::{APPLY, has_run, is_refused, touching};
use crate::scratch::{Scratch, is_root, repository};

#[test]
fn a_near_miss_stops_the_state() {
    for (written, meant) in [
        ("unles: 'true'", "unless"),
        ("only_if: 'false'", "onlyif"),
        ("requires: [other]", "require"),
        ("onchange: [other]", "onchanges"),
        ("watch_for: [other]", "watch"),
        ("create: /etc", "creates"),
        ("run_as: nobody", "runas"),
        ("cdw: /", "cwd"),
        ("unless_any: ['true']", "unless"),
        ("retry: {atempts: 2}", "attempts"),
    ] {
        is_refused(&touching(written), &format!("did you mean `{meant}`?"), 4);
    }
    for (state, meant) in [
        ("file.managed: [content: x]", "contents"),
        ("file.managed: [groups: root]", "group"),
        ("file.directory: [Mode: 700]", "mode"),
        ("file.directory: [clean: True, exclude: keep]", "exclude_pat"),
        ("file.tidied: [match: [old]]", "matches"),
        ("file.tidied: [days: 30]", "age"),
        ("service.running: [name: x, enabled: True]", "enable"),
        ("module.run: [name: file.touch, m_name: @ROOT@/x, mtiem: 1]", "mtime"),
        ("incus.absent: [projet: staging]", "project"),
        ("kubernetes.secret_absent: [namespce: shop]", "namespace"),
        ("pkgrepo.managed: [name: 'deb file:/x a b', ulness: 'true']", "unless"),
    ] {
        let scratch = Scratch::with_main(&format!("@ROOT@/x: {{{state}}}"));
        is_refused(&scratch, &format!("did you mean `{meant}`?"), 1);
    }
}

#[test]
fn no_guard_runs_beside_a_near_miss() {
    let scratch = touching("runass: nobody\n    - unless: touch @ROOT@/asked");
    is_refused(&scratch, "no argument `runass`", 4);
}

#[test]
fn a_harmless_keyword_is_a_warning() {
    for word in ["batch: True", "create: True", "owner: ops", "show_changes: False", "batch: 5%"] {
        let scratch = touching(word);
        scratch.call(APPLY).exits(0).says("has no argument");
        assert!(has_run(&scratch), "{word}");
        scratch.salar("check -c conf main").exits(0).says("1 warning");
    }
    Scratch::with_main("@ROOT@/x: {file.absent: [user: root]}").call(APPLY).exits(0);
}

#[test]
fn spellings_that_public_formulas_use_are_honoured() {
    let scratch =
        Scratch::with_main("@ROOT@/a/b: {file.directory: [make_dirs: True, dirmode: 750]}");
    scratch.call(APPLY).exits(0);
    assert_eq!(scratch.path("root/a/b").metadata().unwrap().mode() & 0o777, 0o750);
}

#[test]
fn a_variable_of_the_template_is_no_near_miss() {
    let state =
        "@ROOT@/x: {file.managed: [source: 'salt://t', template: jinja, users: [a], mdoe: 600]}";
    let scratch = Scratch::with_main(state);
    scratch.write("states/t", "mdoe {% include 'part' %}").write("states/part", "{{ users[0] }}");
    is_refused(&scratch, "did you mean `mode`?", 1);
    scratch.write("states/main.sls", &state.replace(", mdoe: 600", ""));
    scratch.call(APPLY).exits(0);
    assert_eq!(scratch.read("root/x"), "mdoe a");
}

#[test]
fn a_custom_state_gets_free_keywords_but_no_misspelt_guard() {
    let scratch = Scratch::with_main("it: {own.make: [colour: red, ulness: 'true']}");
    scratch.write(
        "states/_states/own.py",
        "def make(name, **more):\n    return dict(name=name, result=True, changes={}, comment=more['colour'])",
    );
    is_refused(&scratch, "did you mean `unless`?", 1);
    scratch
        .write("states/main.sls", "it: {own.make: [colour: red]}")
        .call(APPLY)
        .exits(0)
        .says("red");
}

/// Prints each state of Salt's that takes no free keywords.
const CLOSED_IN_SALT: &str = r#"
import importlib, inspect, sys
files = {"acl": "linux_acl", "ini": "ini_manage", "pip": "pip_state", "salt": "saltmod"}
for state in sys.argv[1:]:
    module, name = state.split(".")
    try:
        function = getattr(importlib.import_module("salt.states." + files.get(module, module)), name)
        if not inspect.getfullargspec(function).varkw and module != "x509":
            print(state)
    except (ImportError, AttributeError, TypeError):
        pass
"#;

#[test]
fn what_salts_function_refuses_is_refused() {
    if !crate::lab::is_offered() {
        return;
    }
    let scratch = Scratch::new();
    let states = scratch.call("--out json sys.list_state_functions").returned();
    let lab = Command::new(repository().join("dev/lab")).arg("salt").output().unwrap().stdout;
    let mut python = Command::new(format!("{}/python", String::from_utf8(lab).unwrap().trim()));
    python.args(["-c", CLOSED_IN_SALT]);
    python.args(states.as_array().unwrap().iter().map(|name| name.as_str().unwrap()));
    let closed = String::from_utf8(python.output().unwrap().stdout).unwrap();
    assert!(closed.lines().count() > 60, "{closed}");

    let tree: String = closed.lines().map(|it| format!("{it}: {{{it}: [flavour: x]}}\n")).collect();
    let checked = scratch.write("states/main.sls", &tree).salar("check -c conf main");
    for state in closed.lines() {
        checked.exits(1).says(&format!("error: `{state}` has no argument `flavour`"));
    }
}

#[test]
fn a_command_runs_as_its_user() {
    if !is_root("running as another user") {
        return;
    }
    let command =
        |id, more| format!("{id}: {{cmd.run: [name: id -un, cwd: /, user: nobody{more}]}}\n");
    let guarded = command("guarded", ", onlyif: 'test $(id -un) = nobody'");
    let scratch = Scratch::with_main(&(guarded + &command("both", ", runas: daemon")));
    let ran = scratch.call(APPLY);
    assert_eq!(ran.state("guarded")["changes"]["stdout"], "nobody");
    assert_eq!(ran.says("`runas` is given twice").state("both")["changes"], serde_json::json!({}));
}

#[test]
fn arguments_that_would_be_dropped_stop_the_state() {
    is_refused(&touching("[unless: 'true']"), "a list is not an argument", 4);
    is_refused(&touching("use: [no-such-model]"), "no state matches", 4);
    let beside = "it:\n  file.managed:\n    - names:\n      - @ROOT@/key:\n        mode: 600\n";
    is_refused(&Scratch::with_main(beside), "stands beside an entry of `names`", 5);
}

#[test]
fn a_bare_name_is_a_list_of_one() {
    let scratch = Scratch::with_main(
        "react: {cmd.wait: [name: touch @ROOT@/ran]}\nit: {test.succeed_with_changes: [watch_in: react]}",
    );
    scratch.call(APPLY).exits(0);
    assert!(has_run(&scratch));
}

#[test]
fn an_option_of_a_top_file_that_is_not_read_as_one_is_reported() {
    for (tree, slip) in
        [("states", "match:grain"), ("pillar", "match:grain"), ("states", "mach: grain")]
    {
        let scratch = Scratch::with_main("it: test.nop");
        scratch.write("states/top.sls", "base: {'*': [main]}").write("pillar/main.sls", "a: 1");
        let top =
            |role| format!("base:\n  '*': [main]\n  'role:{role}':\n    - {slip}\n    - main\n");
        scratch.write(&format!("{tree}/top.sls"), &top("db"));
        scratch.salar("check -c conf").exits(0).says("top.sls:4").says("write `match: grain`");
        // This machine has the role, so it would miss what was meant for it.
        scratch.write(&format!("{tree}/top.sls"), &top("web"));
        scratch.salar("apply -c conf").exits(1).says("write `match: grain`");
    }
}
