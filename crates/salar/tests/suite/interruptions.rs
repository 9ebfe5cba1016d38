//! Runs that a signal stops, and commands that print without end.

use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::fleet::rig::kill;
use crate::lab::{eventually, on_both};
use crate::scratch::{SALAR, Scratch};

/// Starts salar in a process group of its own, and waits until a state makes the file `began`.
pub fn start(scratch: &Scratch, line: &str) -> Child {
    let mut command = scratch.command(SALAR, line);
    command.env("TMPDIR", scratch.path("tmp")).process_group(0);
    fs::create_dir_all(scratch.path("tmp")).unwrap();
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    scratch.await_file("began");
    child
}

/// Waits for the end of a process, and returns the signal that ended it and all that it printed.
fn ending(child: Child) -> (Option<i32>, String) {
    let output = child.wait_with_output().unwrap();
    (output.status.signal(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn is_alive(scratch: &Scratch, pid_file: &str) -> bool {
    salar_host::Process::find(scratch.read(pid_file).trim().parse().unwrap()).is_some()
}

#[test]
fn a_signal_stops_the_commands_and_reports_what_had_changed() {
    let script = "#!/bin/sh\nsleep 600 & echo $! >@BASE@/child; touch @BASE@/began; wait\n";
    for (signal, number, whom) in [("TERM", 15, ""), ("INT", 2, "-"), ("HUP", 1, "")] {
        for more in ["", ", timeout: 900", ", parallel: True"] {
            let scratch = Scratch::with_main(&format!(
                "@ROOT@/first: {{file.managed: [contents: new]}}
slow: {{cmd.script: [source: 'salt://slow.sh'{more}]}}
@ROOT@/never: {{file.managed: [require: [slow]]}}"
            ));
            scratch.write("states/slow.sh", script);
            let child = start(&scratch, "call -c conf state.apply main");
            kill(signal, &format!("{whom}{}", child.id()));
            let (ended_by, said) = ending(child);
            assert_eq!(ended_by, Some(number), "{said}");
            assert!(
                said.contains("root/first") && said.contains("interrupted during `slow`"),
                "{said}"
            );
            assert!(!is_alive(&scratch, "child"), "{signal}{more}");
            assert!(!scratch.path("root/never").exists());
            assert_eq!(fs::read_dir(scratch.path("tmp")).unwrap().count(), 0);
        }
    }
}

#[test]
fn a_command_that_ignores_the_signal_is_killed() {
    let scratch = Scratch::with_main(
        "deaf: {cmd.run: [name: \"trap '' TERM; echo $$ >@BASE@/child; touch @BASE@/began; exec sleep 600\"]}",
    );
    let child = start(&scratch, "apply -c conf main");
    kill("TERM", &child.id().to_string());
    assert!(ending(child).1.contains("interrupted during `deaf`"));
    assert!(!is_alive(&scratch, "child"));
}

#[test]
fn a_signal_ends_a_wait_and_custom_python() {
    let python = "import time\ndef stall(name):\n    open('@BASE@/began', 'w').close()\n    time.sleep(600)\n";
    for state in ["module.run: [test.sleep: [600], onlyif: touch @BASE@/began]", "own.stall: []"] {
        let scratch = Scratch::with_main(&format!("slow: {{{state}}}"));
        scratch.write("states/_states/own.py", python);
        let child = start(&scratch, "apply -c conf main");
        kill("TERM", &child.id().to_string());
        assert!(ending(child).1.contains("interrupted during `slow`"));
    }
}

#[test]
fn the_next_run_removes_the_scratch_files_of_a_killed_one() {
    let scratch = Scratch::with_main("slow: {cmd.script: [source: 'salt://slow.sh', cwd: @ROOT@]}");
    scratch.write("states/slow.sh", "[ -e @BASE@/began ] && exit; touch @BASE@/began; sleep 600");
    scratch.write("root/salar-notes", "a user's own");
    let child = start(&scratch, "apply -c conf main");
    kill("KILL", &format!("-{}", child.id()));
    ending(child);
    assert_eq!(fs::read_dir(scratch.path("root")).unwrap().count(), 2);
    scratch.salar("apply -c conf main").exits(0);
    assert_eq!(fs::read_dir(scratch.path("root")).unwrap().count(), 1);
}

#[test]
fn a_package_manager_finishes_and_an_interrupted_one_is_repaired() {
    on_both(|server| {
        if server.module != "incus" {
            return;
        }
        let container = server.debian();
        let scratch = Scratch::with_main(
            "slow: {pkg.installed: [refresh: False, sources: [slow: 'salt://slow.deb']]}",
        );
        let control =
            "Package: slow\nVersion: 1\nArchitecture: all\nMaintainer: x\nDescription: x\n";
        let script = "#!/bin/sh\ntouch /began; until [ -e /go ]; do sleep 0.1; done; echo done\n";
        scratch.write("deb/DEBIAN/control", control).write("deb/DEBIAN/postinst", script);
        scratch
            .finish(scratch.command(
                "sh",
                "-c 'chmod 755 deb/DEBIAN deb/DEBIAN/postinst; dpkg-deb -b deb states/slow.deb'",
            ))
            .exits(0);
        let line = format!("apply -c conf main --on incus:{}", container.name);
        let begin = || {
            container.run("rm -f /began /go; dpkg --purge slow").exits(0);
            let child = server
                .command(&scratch, &line)
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn();
            eventually("the package is being configured", || container.holds("test -e /began"));
            child.unwrap()
        };
        let is_installed = || container.holds("dpkg-query -s slow | grep -q 'ok installed'");

        for signal in ["KILL", "TERM"] {
            let child = begin();
            kill(signal, &child.id().to_string());
            std::thread::sleep(std::time::Duration::from_secs(1));
            container.run("touch /go").exits(0);
            let (_, said) = ending(child);
            assert!(signal == "KILL" || said.contains("1 created"), "{said}");
            eventually("dpkg has finished", || {
                is_installed() && container.holds("! pidof apt-get dpkg")
            });
        }

        let child = begin();
        container.run("kill -9 $(pidof dpkg); touch /go").exits(0);
        ending(child);
        assert!(!is_installed());
        server.salar(&scratch, &line).exits(0);
        assert!(is_installed());
    });
}

#[test]
fn long_output_keeps_its_head_and_its_tail() {
    let scratch = Scratch::with_main(
        "noisy: {cmd.run: [name: 'echo first; head -c 40M /dev/zero | tr \"\\0\" x; echo; echo last']}
@ROOT@/next: file.managed",
    );
    let noisy = scratch.call("--out json state.apply main").exits(0).state("noisy");
    let Value::String(output) = &noisy["changes"]["stdout"] else { panic!("there is no output") };
    assert!(output.starts_with("first\n") && output.ends_with("\nlast"));
    assert!(output.contains(" bytes are left out ...]") && output.len() < 17 << 20);
    assert!(scratch.path("root/next").exists());
}
