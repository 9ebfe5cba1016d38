//! `salar watch`, on this machine.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{history, shell};
use crate::fleet::rig::Daemon;
use crate::lab::eventually;
use crate::scratch::{SALAR, Scratch};

const TREE: &str = "\
conf: {file.managed: [name: @ROOT@/etc/app/conf, source: 'salt://conf', mode: 640, makedirs: True]}
reload: {cmd.run: [name: echo reloaded >>@BASE@/reloads, onchanges: [conf]]}
always: {cmd.run: [name: echo ran >>@BASE@/always]}
other: {file.managed: [name: @ROOT@/other, contents: other]}
gone: {file.absent: [name: @ROOT@/gone]}
";

fn await_log(scratch: &Scratch, text: &str, count: usize) {
    eventually(&format!("the watch says {text:?}"), || {
        scratch.read("log").matches(text).count() >= count
    });
}

fn await_content(scratch: &Scratch, name: &str, text: &str) {
    eventually(&format!("{name} is repaired"), || {
        fs::read_to_string(scratch.path(name)).is_ok_and(|it| it == text)
    });
}

/// Starts a watch whose checks of every state are too rare to count, unless `flags` say otherwise.
fn watch(scratch: &Scratch, flags: &str) -> Daemon {
    scratch.write("states/conf", "right\n");
    let interval = if flags.contains("--interval") { "" } else { "--interval 1h" };
    let command = scratch.command(SALAR, &format!("watch -c conf main {interval} {flags}"));
    let daemon = Daemon::start(command, scratch.path("log"));
    await_log(scratch, "Watching", 1);
    daemon
}

#[test]
fn each_kind_of_edit_runs_its_state_and_what_answers_it() {
    let scratch = Scratch::with_main(TREE);
    let daemon = watch(&scratch, "");
    // What is kept in place is the tree as it was compiled.
    scratch.write("states/conf", "half written\n");
    let edits = [
        "echo wrong >>etc/app/conf",
        "echo wrong >new; mv new etc/app/conf",
        "rm etc/app/conf",
        "chmod 666 etc/app/conf",
        "mv etc moved",
        "echo wrong >>etc/app/conf",
    ];
    for (done, edit) in edits.into_iter().enumerate() {
        shell(&scratch, edit);
        await_content(&scratch, "reloads", &"reloaded\n".repeat(done + 2));
        assert_eq!(scratch.read("root/etc/app/conf"), "right\n", "{edit}");
        assert_eq!(
            fs::metadata(scratch.path("root/etc/app/conf")).unwrap().permissions().mode() & 0o777,
            0o640
        );
    }
    shell(&scratch, "touch gone");
    eventually("the file is deleted again", || !scratch.path("root/gone").exists());
    daemon.stop();
    assert!(!scratch.path("always").exists());
    let causes = history(&scratch, "--state conf");
    let causes: Vec<_> =
        causes.as_array().unwrap().iter().map(|it| it["states"][0]["cause"].clone()).collect();
    assert_eq!(causes, [vec!["corrective"; 6], vec!["intentional"]].concat());
}

#[test]
fn what_sends_no_event_is_found_by_polling() {
    let scratch = Scratch::with_main(
        "mark: {cmd.run: [name: echo set >@ROOT@/mark, unless: grep -q set @ROOT@/mark]}",
    );
    let _daemon = watch(&scratch, "--interval 1s");
    scratch.write("root/mark", "");
    await_content(&scratch, "root/mark", "set\n");
}

#[test]
fn a_report_changes_nothing() {
    let scratch = Scratch::with_main(TREE);
    scratch.write("root/other", "other\n");
    let _daemon = watch(&scratch, "--report-only");
    scratch.write("root/other", "edited\n");
    await_log(&scratch, "-edited", 1);
    assert_eq!(scratch.read("root/other"), "edited\n");
    scratch.write("root/other", "other\n");
    await_log(&scratch, "`other` is right again", 1);
    assert!(!scratch.path("root/etc").exists() && !scratch.path("always").exists());
}

#[test]
fn a_pause_holds_repairs_back_until_it_ends() {
    let scratch = Scratch::with_main(TREE);
    let _daemon = watch(&scratch, "");
    scratch.salar("watch -c conf --pause 1h").exits(0);
    scratch.write("root/other", "trying\n");
    await_log(&scratch, "Paused for", 1);
    assert!(scratch.call("--out json drift.paused").returned().as_f64().unwrap() > 3000.0);
    assert_eq!(scratch.read("root/other"), "trying\n");
    scratch.call("drift.resume").exits(0);
    await_content(&scratch, "root/other", "other\n");
    scratch.call("drift.pause 1s").exits(0);
    scratch.write("root/other", "trying\n");
    await_content(&scratch, "root/other", "other\n");
}

#[test]
fn a_state_that_keeps_drifting_is_slowed_and_the_others_are_not() {
    let scratch = Scratch::with_main(TREE);
    let _daemon = watch(&scratch, "");
    eventually("the fight is reported", || {
        scratch
            .write("root/other", "theirs\n")
            .read("log")
            .contains("`other` keeps drifting, so its next repair waits 2 s")
    });
    assert!(history(&scratch, "--state other -n 100").as_array().unwrap().len() < 25);
    scratch.write("root/etc/app/conf", "wrong");
    await_content(&scratch, "root/etc/app/conf", "right\n");
}

#[test]
fn a_watch_fights_neither_an_apply_nor_an_undo() {
    let scratch = Scratch::with_main(TREE);
    let _daemon = watch(&scratch, "");
    scratch.write("states/conf", "newer\n").salar("apply -c conf main").exits(0);
    await_log(&scratch, "Watching", 2);
    scratch.write("root/etc/app/conf", "wrong");
    await_content(&scratch, "root/etc/app/conf", "newer\n");
    scratch.salar("undo -c conf --yes").exits(3);
    await_log(&scratch, "`conf` differs after another run", 1);
    scratch.write("root/other", "wrong");
    await_content(&scratch, "root/other", "other\n");
    assert_eq!(scratch.read("root/etc/app/conf"), "wrong");
}

#[test]
fn a_tree_that_does_not_compile_is_not_watched() {
    let scratch = Scratch::with_main("broken: [unclosed");
    scratch.salar("watch -c conf main").exits(1).says("main.sls");
    scratch.call("state.watch main").exits(1).says("main.sls");
}

#[test]
fn a_run_of_other_states_brings_in_no_edit_and_ends_no_repair() {
    let scratch = Scratch::with_main(TREE);
    let _daemon = watch(&scratch, "");
    scratch.salar("watch -c conf --pause 1h").exits(0);
    scratch
        .write("states/main.sls", &TREE.replace("echo reloaded", "echo half"))
        .write("states/conf", "half\n");
    scratch
        .write("root/etc/app/conf", "wrong")
        .write("states/more.sls", "@ROOT@/more: {file.managed: [contents: x]}");
    scratch.salar("apply -c conf more").exits(0);
    scratch.salar("watch -c conf --resume").exits(0);
    await_content(&scratch, "reloads", "reloaded\nreloaded\n");
    assert_eq!(scratch.read("root/etc/app/conf"), "right\n");
}
