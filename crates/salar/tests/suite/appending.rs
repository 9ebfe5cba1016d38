//! An edit that only adds to the end of a file is made in place.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::symlink;

use crate::scratch::{SALAR, Scratch, is_root};

#[test]
fn a_program_that_has_the_file_open_is_not_cut_off() {
    let calls = [
        ("file.append @ROOT@/log args=[a=1]", "a=1\n"),
        ("state.single file.append @ROOT@/link text=a=1", "a=1\n"),
        (
            "state.single file.replace @ROOT@/log pattern=^a=.* repl=a=1 append_if_not_found=True",
            "a=1\n",
        ),
        ("state.single file.keyvalue @ROOT@/log key=a value=1 append_if_not_found=True", "a=1\n"),
        (
            "state.single file.blockreplace @ROOT@/log marker_start=in marker_end=out content=a append_if_not_found=True",
            "in\na\nout\n",
        ),
        ("file.line @ROOT@/log content=a mode=ensure after=first", "a\n"),
        ("ini.set_option @ROOT@/log '{a: 1}'", "a = 1\n"),
    ];
    for (call, added) in calls {
        let scratch = Scratch::new();
        scratch.write("root/log", "first\n");
        symlink("log", scratch.path("root/link")).unwrap();
        let mut writer = File::options().append(true).open(scratch.path("root/log")).unwrap();
        scratch.call(call).exits(0);
        writer.write_all(b"later\n").unwrap();
        assert_eq!(scratch.read("root/log"), format!("first\n{added}later\n"), "{call}");
    }
}

#[test]
fn what_a_program_adds_while_the_state_runs_is_kept() {
    // The source is rendered after the file is read, and before it is written.
    let scratch = Scratch::with_main("@ROOT@/log: {file.append: [source: salt://mark]}");
    scratch.write("root/log", "first\n");
    scratch.write("states/mark", "{% do salt['cmd.shell']('echo meanwhile >>@ROOT@/log') %}mark");
    scratch.call("state.apply main").exits(0);
    assert_eq!(scratch.read("root/log"), "first\nmeanwhile\nmark\n");
}

#[test]
fn a_text_that_fits_only_in_part_is_taken_back() {
    let scratch = Scratch::new();
    let old = "x".repeat(99_990) + "\n";
    scratch.write("root/log", &old);
    let line =
        format!("--fsize=100000 {SALAR} call -c conf file.append @ROOT@/log 'a line too long'");
    scratch.finish(scratch.command("prlimit", &line)).exits(1).says("cannot append to @ROOT@/log");
    assert_eq!(scratch.read("root/log"), old);
}

#[test]
fn a_full_disk_leaves_no_part_of_a_line() {
    if !is_root("mounting a small disk") {
        return;
    }
    let scratch = Scratch::new();
    let script = format!(
        "mount -t tmpfs -o size=8k none root && echo first >root/log
         {SALAR} call -c conf file.append @ROOT@/log {}
         cat root/log >left",
        "x".repeat(20_000)
    );
    scratch.write("script", &script);
    scratch.finish(scratch.command("unshare", "--mount sh script")).says("no space left");
    assert_eq!(scratch.read("left"), "first\n");
}
