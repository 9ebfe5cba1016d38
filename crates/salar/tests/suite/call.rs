//! `salar call`, and the commands around it.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::scratch::{SALAR, Scratch, is_root};

const STATES: &str = "
same: test.nop
changed:
  test.succeed_with_changes:
    - name: other
broken: test.fail_without_changes
";

#[test]
fn each_format_prints_as_salt_does() {
    let scratch = Scratch::new();
    let printed = |flags: &str| {
        scratch
            .call(&format!("{flags} test.echo '{{b: [1, [x], {{k: null}}], a: é}}'"))
            .exits(0)
            .stdout
            .clone()
    };
    let nested = "local:\n    ----------\n    a:\n        é\n    b:\n        - 1\n        |_\n          - x\n        |_\n          ----------\n          k:\n              None\n";
    assert_eq!(printed(""), nested);
    assert_eq!(printed("--out highstate"), nested);
    assert_eq!(printed("--out=txt"), "local: {'b': [1, ['x'], {'k': None}], 'a': 'é'}\n");
    assert_eq!(printed("--out=yaml"), "local:\n  a: é\n  b:\n  - 1\n  - - x\n  - k: null\n");
    assert_eq!(
        printed("--out=json --out-indent -1"),
        "{\"local\": {\"b\": [1, [\"x\"], {\"k\": null}], \"a\": \"é\"}}\n"
    );
    assert_eq!(printed("--out=quiet"), "");
    assert_eq!(printed("--out=txt --out-file out"), "");
    assert!(scratch.read("out").starts_with("local: {"));
}

#[test]
fn a_highstate_prints_as_salt_does() {
    let scratch = Scratch::with_main(STATES);
    scratch.write("conf/minion.d/times.conf", "state_output_profile: False");
    let expected = include_str!("highstate.txt");
    assert_eq!(scratch.call("state.apply main --state-verbose=False").stdout, expected);
    let terse = "  Name: other - Function: test.succeed_with_changes - Result: Changed\n";
    scratch
        .call("state.apply main --state-output=terse")
        .says(terse)
        .says("Result: Clean")
        .never_says("ID:");
    scratch
        .call("state.apply main --state-output=mixed_id")
        .says("Name: changed - ")
        .says("ID: broken");
    scratch
        .call("state.apply main --state-output=changes")
        .says("Name: same - ")
        .says("ID: changed");
    scratch
        .call("state.apply main --state-output=loud")
        .exits(1)
        .says("`loud` is not a state output");
}

#[test]
fn exit_statuses_are_salts() {
    let scratch = Scratch::with_main(STATES);
    for (line, own, plain) in [
        ("state.apply main", 2, 1),
        ("state.apply none", 1, 1),
        ("cmd.run 'exit 7'", 7, 1),
        ("test.pnig", 255, 255),
        ("--nope", 2, 2),
    ] {
        scratch.call(&format!("--retcode-passthrough {line}")).exits(own);
        scratch.call(line).exits(plain);
    }
    scratch.call("test.pnig").says("did you mean `test.ping`?");
    scratch.call("test.echo txet=1").exits(1).says("`text`");
    scratch.write("pillar/top.sls", "base: {'*': [missing]}");
    scratch.call("--retcode-passthrough state.apply main").exits(5).says("pillar/top.sls:1");
}

#[test]
fn configuration_comes_in_layers() {
    let scratch = Scratch::new();
    scratch.write(
        "conf/minion",
        "id: first\nroot_dir: @BASE@/var\ngrains: {a: minion, b: minion}\nmine: {x: 1}",
    );
    scratch
        .write("conf/minion.d/1.conf", "id: second\nmine: {y: [1]}")
        .write("conf/minion.d/2.conf", "mine: {y: [2]}");
    scratch.write("conf/minion.d/3.off", "id: never").write("conf/grains", "b: file\nc: file");
    let ask = |line: &str| scratch.call(&format!("--local --out json {line}")).exits(0).returned();
    assert_eq!(
        ask("grains.item id a b c"),
        json!({"id": "second", "a": "minion", "b": "minion", "c": "file"})
    );
    assert_eq!(ask("config.get mine"), json!({"y": [1, 2]}));
    assert_eq!(ask("config.get cachedir"), "@BASE@/var/var/cache/salt/minion");
    assert_eq!(ask("--id third grains.get id"), "third");

    scratch.write("one/a.sls", "{{ pillar.k }}: test.nop").write("two/b.sls", "include: [a]");
    scratch.write("p/top.sls", "base: {'*': [p]}").write("p/p.sls", "k: v");
    assert_eq!(
        ask("--file-root one --file-root two --pillar-root p state.show_low_sls b")[0]["name"],
        "v"
    );
    scratch.call("test.ping").exits(1).says("--local");
}

#[test]
fn a_setting_that_supplies_states_is_not_passed_over() {
    let scratch = Scratch::with_main(STATES);
    scratch.write("conf/minion.d/x.conf", "test: False\ndisable_pillars: [hunter2]");
    scratch
        .call("state.apply main")
        .exits(1)
        .says("`disable_pillars`")
        .says("x.conf:2:1")
        .never_says("hunter2");
}

#[test]
fn a_link_behaves_as_salt_call() {
    let scratch = Scratch::new();
    scratch.write("bin/salt-call", "the real one").salar("link bin").exits(1).says("--force");
    assert_eq!(scratch.read("bin/salt-call"), "the real one");
    scratch.salar("link bin --force").exits(0);
    scratch.salar("link bin").exits(0);
    let ran = scratch.finish(scratch.command(scratch.path("bin/salt-call"), "-c conf test.ping"));
    assert_eq!(ran.exits(0).stdout, "local:\n    True\n");
}

#[test]
fn the_manual_is_built_in() {
    let scratch = Scratch::new();
    scratch.salar("doc").exits(0).says("slsutil");
    scratch.salar("doc file").exits(0).says("file.managed");
    scratch.salar("doc file.managed").exits(0).says("contents_pillar (");
    scratch.salar("doc file.manged").exits(1).says("did you mean `file.managed`?");
    assert!(
        scratch.call("--out json sys.doc test.echo").returned()["test.echo"]
            .as_str()
            .unwrap()
            .contains("text (any, required)")
    );
    assert_eq!(
        scratch.call("--out json sys.list_functions 'test.pi*'").returned(),
        json!(["test.ping"])
    );
    assert_eq!(
        scratch.call("--out json sys.list_state_functions module").returned(),
        json!(["module.run", "module.wait", "module.watch"])
    );
    scratch.write("completions", &scratch.salar("completions bash").exits(0).stdout);
    let script = "-c 'source completions; COMP_WORDS=(salar pl); COMP_CWORD=1; _salar salar pl salar; echo ${COMPREPLY[@]}'";
    assert_eq!(scratch.finish(scratch.command("bash", script)).stdout, "plan\n");
}

#[test]
fn the_binary_runs_a_state_in_an_empty_chroot() {
    if !is_root("the chroot test") {
        return;
    }
    let scratch = Scratch::new();
    scratch.write(
        "root/salt/a.sls",
        "/made: {file.managed: [contents: '{{ grains.kernel }}', mode: 600]}",
    );
    std::fs::copy(SALAR, scratch.path("root/salar")).unwrap();
    scratch.finish(scratch.command("chroot", "root /salar apply a")).exits(0);
    assert_eq!(scratch.read("root/made"), "Linux\n");
    assert_eq!(scratch.path("root/made").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn the_declared_schedule_can_be_read() {
    let scratch = Scratch::new();
    scratch.write("conf/minion.d/jobs.conf", "schedule: {nightly: {function: state.apply}}");
    scratch
        .write("pillar/top.sls", "base: {'*': [a]}")
        .write("pillar/a.sls", "schedule: {enabled: false}");
    let ask =
        |name: &str| scratch.call(&format!("--out json schedule.is_enabled {name}")).returned();
    assert_eq!(
        ["nightly", "other", ""].map(ask),
        [json!({"function": "state.apply", "enabled": true}), json!({}), json!(false)]
    );
}

#[test]
fn the_main_file_and_an_included_one_may_both_include() {
    let scratch = Scratch::new();
    scratch.write("conf/minion", &format!("{}include: a.conf", crate::scratch::CONFIGURATION));
    scratch.write("conf/minion.d/x.conf", "include: ../b.conf");
    scratch.write("conf/a.conf", "a: 1\nlog_level: loud").write("conf/b.conf", "b: 2");
    for (key, value) in [("a", 1), ("b", 2)] {
        assert_eq!(
            scratch.call(&format!("-l error --out json config.get {key}")).returned(),
            value
        );
    }
    scratch.salar("plan -c conf").exits(1).says("`loud` is not a log level");
}

#[test]
fn each_log_function_writes_at_its_level() {
    let scratch = Scratch::new();
    for (call, level) in [
        ("log.critical noted", "ERROR"),
        ("log.exception noted", "ERROR"),
        ("log.error noted", "ERROR"),
        ("log.warning noted", "WARNING"),
        ("log.info noted", "INFO"),
        ("log.debug noted", "DEBUG"),
    ] {
        let ran = scratch.call(&format!("-l debug --out json {call}"));
        assert_eq!(ran.exits(0).returned(), true);
        ran.says(&format!("[{level:8}] noted"));
    }
}

#[test]
fn clearing_the_cache_spares_what_cannot_be_fetched_again() {
    let (scratch, cache) = (Scratch::new(), "var/var/cache/salt/minion");
    let files = ["extrn_files/v1/host/file", "file_backup/etc/file", "salar/outbox.v1/return"]
        .map(|it| format!("{cache}/{it}"));
    files.iter().for_each(|it| _ = scratch.write(it, ""));
    scratch.call("saltutil.clear_cache").exits(0);
    assert_eq!(files.map(|it| scratch.path(&it).exists()), [false, true, true]);
}
