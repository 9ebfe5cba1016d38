//! `salar apply` and `salar plan`.

use crate::scratch::{Scratch, repository};

const TREE: &str = "
@ROOT@/conf:
  file.managed:
    - contents: [kept, {{ pillar.get('app', {}).get('port', 80) }}]
@ROOT@:
  file.directory
";

#[test]
fn the_example_converges() {
    let scratch = Scratch::new();
    let line = format!(
        "apply -C {} --pillar root=@ROOT@/site",
        repository().join("examples/hello").display()
    );
    scratch
        .salar(&line)
        .exits(0)
        .says("now on port 8080")
        .says("4 created, 1 changed, 0 failed, 0 already right in");
    assert!(
        scratch
            .read("root/site/site.conf")
            .ends_with("port = 8080\npage = /index.html\npage = /about.html\n")
    );
    let again = scratch.salar(&line);
    assert_eq!(
        again.exits(0).says("0 changed, 0 failed, 5 already right in").stdout.lines().count(),
        1
    );
}

#[test]
fn a_plan_shows_the_diff_and_tells_drift_from_failure() {
    let scratch = Scratch::with_main(TREE);
    scratch
        .write("root/conf", "kept\nold\n")
        .write("states/bad.sls", "x: test.fail_without_changes");
    scratch
        .salar("plan main")
        .exits(0)
        .says("    -old\n    +80\n")
        .says("1 to change, 0 failed, 1 already right");
    scratch.salar("plan main --force-color").says("\x1b[32m+80").says("\x1b[31m-old");
    scratch.salar("plan main --exit-code").exits(2).never_says("\x1b").never_says("file.directory");
    scratch.salar("plan main bad --exit-code").exits(1);
    scratch.salar("plan nowhere --exit-code").exits(1).says("Nothing was planned");
    scratch.salar("plan main --exit-cod3").exits(64);
    assert_eq!(scratch.read("root/conf"), "kept\nold\n");
    scratch.salar("apply main -v").exits(0).says("= @ROOT@ file.directory");
    scratch.salar("plan main --exit-code").exits(0);
}

#[test]
fn pillar_is_added_in_three_forms() {
    let scratch = Scratch::with_main(TREE);
    scratch.write("extra.yaml", "app: {port: 3}");
    for (data, port) in [
        ("app:port=1", 1),
        (r#"'{"app": {"port": 2}}'"#, 2),
        ("@extra.yaml", 3),
        ("app:port=4 --pillar app:x=y", 4),
    ] {
        let ran = scratch.salar(&format!("apply main --out json --pillar {data}"));
        assert_eq!(ran.exits(0).state("@ROOT@/conf")["result"], true);
        assert_eq!(scratch.read("root/conf"), format!("kept\n{port}\n"));
    }
    scratch.salar("apply main --pillar word").exits(1).says("expected a map");
}

#[test]
fn the_tree_is_found_under_either_name() {
    let scratch = Scratch::new();
    scratch
        .write("other/salt/top.sls", "base: {'db*': [a]}")
        .write("other/salt/a.sls", "a: test.succeed_with_changes");
    scratch.salar("apply -C other --id db1").exits(0).says("1 changed");
    scratch
        .salar("apply -C other --id web1")
        .exits(1)
        .says("no top file gives any state to `web1`");
    scratch.salar("apply -C root").exits(1).says("there is no salt/ or states/ in @ROOT@");
    scratch.salar("apply -C other a.sls").exits(1).says("leave out `.sls`");
}

#[test]
fn a_terminal_gets_live_progress() {
    let scratch = Scratch::with_main(
        "slow-step: {cmd.run: [name: 'until grep -q slow-step @BASE@/screen; do sleep 0.02; done', timeout: 60]}",
    );
    let line = format!("-qfec 'stty cols 100; {} apply main' screen", crate::scratch::SALAR);
    let mut command = scratch.command("script", &line);
    command.env("TERM", "xterm");
    scratch.finish(command).exits(0).says("0/1").says("\x1b[36m1 changed");
}

#[test]
fn hidden_text_stays_hidden() {
    let scratch = Scratch::with_main("a: {cmd.run: [name: echo hunter2; exit 1, no_log: true]}");
    scratch.salar("apply main").exits(1).never_says("hunter2");
    scratch.call("state.apply main -l debug").exits(1).never_says("hunter2");
}
