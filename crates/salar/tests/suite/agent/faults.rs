//! Instances that die, freeze, babble or pry.

use std::process::{Child, Stdio};

use super::{sls_applied, write_outer};
use crate::lab::{self, Container, on_both};
use crate::scratch::Scratch;

/// Starts a run, and waits until it is in the middle of a command that does not end.
fn start_endless(scratch: &Scratch, container: &Container) -> Child {
    scratch.write(
        "states/main.sls",
        "endless: {cmd.run: [name: touch /begun; sleep 9999]}\n/after: file.touch",
    );
    scratch.write("conf/minion.d/agent.conf", "agent_timeout: 10");
    write_outer(scratch, container, "mods: main");
    container.run("rm -f /begun").exits(0);
    let running = container
        .server
        .command(scratch, "apply -c conf outer")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    lab::eventually("the command has begun", || container.holds("test -e /begun"));
    running
}

fn failure(running: Child) -> String {
    let output = running.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_run_that_is_cut_off_fails_clearly_and_stops_inside() {
    on_both(|server| {
        let (container, scratch) = (server.busybox(), Scratch::new());
        let name = &container.name;
        let has_stopped = || {
            container
                .holds("! ps | grep -q 'sleep 999[9]' && test -z \"$(ls /var/lib/salar/cache)\"")
        };

        let mut running = start_endless(&scratch, &container);
        scratch.finish(scratch.command("kill", &format!("-INT {}", running.id()))).exits(0);
        assert!(!running.wait().unwrap().success());
        lab::eventually("Ctrl-C has stopped the command", has_stopped);

        let running = start_endless(&scratch, &container);
        server.cli(&format!("pause {name}")).exits(0);
        assert!(
            failure(running)
                .contains(&format!("lost the agent on `{name}`: it has been silent for 10 s"))
        );
        server.cli(&format!("start {name}")).exits(0);
        lab::eventually("the abandoned command has stopped", has_stopped);
        container.run("test ! -e /after").exits(0);

        let running = start_endless(&scratch, &container);
        server.cli(&format!("stop --force {name}")).exits(0);
        assert!(failure(running).contains(&format!("lost the agent on `{name}`")));
    });
}

#[test]
fn an_agent_that_answers_garbage_fails_clearly() {
    let hello = r"\0salar agent\n\0\0\0\066\011\0\0\0\002\005\0\0\0\004kind\005\0\0\0\005hello\005\0\0\0\010protocol\003\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\001";
    on_both(|server| {
        let (container, scratch) = (server.busybox(), Scratch::with_main("a: test.nop"));
        for (script, cause) in [
            ("yes garbage".to_owned(), "not salar's protocol"),
            ("echo out of memory >&2".into(), "it said: out of memory"),
            (
                r"printf '\0salar agent\n\377\377\377\377'; sleep 9999".into(),
                "not salar's protocol",
            ),
            (format!("printf '{hello}'; yes garbage"), "lost the agent"),
        ] {
            container.run(&format!("rm -f /bin/salar; cat > /bin/salar <<'END'\n#!/bin/sh\n{script}\nEND\nchmod +x /bin/salar")).exits(0);
            sls_applied(&scratch, &container, "mods: main, transport: baked", "")
                .exits(1)
                .says(cause);
        }
    });
}

#[test]
fn an_instance_gets_the_file_roots_and_nothing_else() {
    on_both(|server| {
        let (container, scratch) = (server.busybox(), Scratch::new());
        scratch
            .write("pillar/secret.sls", "key: hunter2")
            .write("conf/minion.d/secret.conf", "api_key: hunter2")
            .write("states/unnamed", "in the roots");
        let call = |line: &str| {
            server.salar(
                &scratch,
                &format!("call -c conf --on {}:{} {line}", server.module, container.name),
            )
        };
        call("cp.get_file_str salt://unnamed").says("in the roots");
        for prying in [
            "cp.get_file_str salt://../pillar/secret.sls",
            "cp.get_file_str salt://@BASE@/pillar/secret.sls",
            "cp.get_file_str 'salt://secret.sls?saltenv=../pillar'",
            "test.get_opts",
        ] {
            call(prying).never_says("hunter2");
        }
        call("cp.list_master prefix=..").never_says("secret");

        scratch.write("states/t.j2", "{% include 'un' ~ 'named' %}").write(
            "states/main.sls",
            "/f: {file.managed: [source: 'salt://t.j2', template: jinja]}",
        );
        sls_applied(&scratch, &container, "mods: main, precompiled: true", "")
            .exits(1)
            .says("no precompiled state names it");
        sls_applied(
            &scratch,
            &container,
            "mods: main, precompiled: true, extra_filerefs: 'salt://unnamed'",
            "",
        )
        .exits(0);
    });
}
