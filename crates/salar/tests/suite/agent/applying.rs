use serde_json::{Value, json};

use super::{sls_applied, write_outer};
use crate::lab::{self, on_both};
use crate::scratch::{Scratch, repository};

/// A tree that reaches across folders, and that shows where its templates ran and what they saw.
fn tree(name: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("pillar/top.sls", &format!("base: {{web01: [host], {name}: [own]}}"));
    scratch
        .write("pillar/host.sls", "host_secret: of-the-host")
        .write("pillar/own.sls", "own: for-{{ grains.host }}");
    scratch
        .write("states/lib/words.jinja", "{% set word = 'imported' %}")
        .write("states/other/tree/a/b", "deep\n");
    scratch.write("states/other/init.sls", "/tree: {file.recurse: [source: 'salt://other/tree']}");
    scratch.write("states/app/conf.j2", "{% from 'lib/words.jinja' import word %}{{ word }} {{ pillar.own }} {{ pillar.given | length }}\n");
    scratch.write(
        "states/app/init.sls",
        "include: [other]
/conf: {file.managed: [source: 'salt://app/conf.j2', template: jinja, require: [sls: other]]}
/seen: {file.managed: [contents: \"{{ grains.id }} {{ salt['cmd.run']('hostname') }} {{ salt['file.file_exists']('/marker') }} {{ 'host_secret' in pillar }}\"]}",
    );
    scratch
}

#[test]
fn sls_applied_converges_and_leaves_nothing_behind() {
    on_both(|server| {
        let container = server.busybox();
        let (name, scratch) = (&container.name, tree(&container.name));
        for precompiled in [false, true] {
            container.run("touch /marker; rm -rf /conf /seen /tree").exits(0);
            let arguments = format!(
                "mods: 'app, other', pillar: {{given: hunter2}}, precompiled: {precompiled}"
            );
            let apply = |flags| {
                sls_applied(&scratch, &container, &arguments, flags).exits(0).state("outer")
            };
            assert_eq!(apply("test=True")["result"], Value::Null);
            container.run("test ! -e /conf").exits(0);

            let first = apply("");
            assert_eq!(
                (&first["result"], &first["changes"]["file_|-/conf_|-/conf_|-managed"]["diff"]),
                (&json!(true), &json!("New file"))
            );
            let written = container.run("cat /conf /seen /tree/a/b").stdout;
            assert_eq!(written, format!("imported for-{name} 7\n{name} {name} True False\ndeep\n"));
            for flags in ["", "test=True"] {
                let again = apply(flags);
                assert_eq!((&again["result"], &again["changes"]), (&json!(true), &json!({})));
            }
            assert_eq!(container.run("ls /var/lib/salar").stdout, "agent\nhistory.v1\n");
        }
        sls_applied(
            &scratch,
            &container,
            "mods: app, pillar: {given: hunter2}, cleanup: false",
            "",
        )
        .exits(0);
        container.run("grep -rq imported /var/lib/salar/cache; ! grep -rq hunter2 /var/lib/salar/cache /run /tmp /etc").exits(0);
    });
}

#[test]
fn failures_inside_are_counted_named_and_shown() {
    on_both(|server| {
        let (container, scratch) = (server.busybox(), Scratch::new());
        scratch.write("states/mixed.sls", "good: test.nop\n/made: {file.managed: [contents: x, colour: 1]}\nbad: {cmd.run: [name: echo oops; exit 3]}");
        scratch.write("states/broken.sls", "\n{{ nope }}").write("states/empty.sls", "");
        let outer = sls_applied(&scratch, &container, "mods: [mixed]", "").exits(1).state("outer");
        assert!(
            outer["comment"].as_str().unwrap().starts_with("1 of 3 states inside failed:\n`bad`"),
            "{outer}"
        );
        assert_eq!(outer["changes"].as_object().unwrap().len(), 2);
        let report = server.salar(&scratch, "apply outer");
        report
            .exits(1)
            .says("\n    ! bad cmd.run echo oops; exit 3\n")
            .says("\n        stdout: oops\n")
            .says("mixed.sls:2")
            .never_says("good");

        scratch.write("states/slip.sls", "/slip: {file.managed: [mdoe: 1]}\nlater: test.nop");
        sls_applied(&scratch, &container, "mods: slip", "")
            .exits(1)
            .says("1 of 2 states inside failed")
            .says("did you mean `mode`?");

        for precompiled in [false, true] {
            sls_applied(
                &scratch,
                &container,
                &format!("mods: broken, precompiled: {precompiled}"),
                "",
            )
            .exits(1)
            .says("broken.sls:2");
        }
        sls_applied(&scratch, &container, "mods: empty", "").exits(1).says("No state ran inside");
        sls_applied(&scratch, &container, "mods: mixed, pillar_mode: cli", "")
            .exits(1)
            .says("only `file`");
        server.cli(&format!("stop --force {}", container.name)).exits(0);
        sls_applied(&scratch, &container, "mods: mixed", "").exits(1).says("not running");
        sls_applied(&scratch, &server.reserve(), "mods: mixed", "test=True")
            .exits(1)
            .says("does not exist");
    });
}

#[test]
fn inner_states_show_in_the_live_progress() {
    on_both(|server| {
        let (container, scratch) = (server.busybox(), Scratch::new());
        scratch.write(
            "states/slow.sls",
            "slow-step: {cmd.run: [name: 'until test -e /go; do sleep 0.1; done']}",
        );
        write_outer(&scratch, &container, "mods: slow");
        let mut command = scratch.command(
            "script",
            &format!("-qfec 'stty cols 100; {} apply outer' screen", crate::scratch::SALAR),
        );
        command
            .env("TERM", "xterm")
            .env(format!("{}_SOCKET", server.module.to_uppercase()), server.fact("SOCKET"));
        let mut running = command.stdout(std::process::Stdio::null()).spawn().unwrap();
        scratch.await_file("screen");
        lab::eventually("the inner state shows", || {
            scratch.read("screen").contains(&format!("{}: slow-step", container.name))
        });
        container.run("touch /go").exits(0);
        assert!(running.wait().unwrap().success());
    });
}

#[test]
fn on_runs_a_tree_or_a_function_inside() {
    on_both(|server| {
        let ([one, two], scratch, module) =
            ([server.busybox(), server.busybox()], Scratch::new(), server.module);
        scratch.write("states/top.sls", &format!("base: {{'*': [all], {}: [extra]}}", two.name));
        scratch
            .write("states/all.sls", "/id: {file.managed: [contents: {{ grains.id }}]}")
            .write("states/extra.sls", "/extra: file.touch");
        let on = format!("--on {module}:{} --on {module}:default/{}", one.name, two.name);
        let salar = |line: &str| server.salar(&scratch, &format!("{line} {on}"));
        salar("plan --exit-code")
            .exits(2)
            .says(&format!("{}: 1 to create", one.name))
            .says(&format!("Only {}\n+ /id", two.name))
            .says("\n+ /extra");
        salar("apply").exits(0).says(&format!("{}: 2 created", two.name));
        salar("plan all --exit-code").exits(0);
        let read = salar("call -c conf --out json cmd.run 'cat /id'");
        assert_eq!(
            serde_json::from_str::<Value>(&read.exits(0).stdout).unwrap(),
            json!({&one.name: one.name, &two.name: two.name})
        );
        salar(&format!("apply all --on {module}:absent"))
            .exits(1)
            .says("absent: Nothing was applied")
            .says(&format!("{}: 0 changed", one.name));

        let call = |line: &str| {
            server.salar(
                &scratch,
                &format!("call -c conf --out json --retcode-passthrough {module}.{line}"),
            )
        };
        assert_eq!(
            call(&format!("call {} cmd.run 'cat; exit 3' stdin=in", one.name)).exits(3).returned(),
            "in"
        );
        assert_eq!(
            call(&format!("sls {} extra test=True", one.name)).exits(0).state("/extra")["result"],
            Value::Null
        );
        one.run("test ! -e /extra").exits(0);
    });
}

#[test]
fn jobs_run_instances_side_by_side_and_each_in_order() {
    on_both(|server| {
        let ([one, two], scratch, module) =
            ([server.busybox(), server.busybox()], Scratch::new(), server.module);
        // The first instance cannot end its first state until the test has seen the second one's.
        scratch.write(
            "states/wait.sls",
            "wait: {cmd.run: [name: 'until test -e /go; do sleep 0.1; done; echo 1 >> /log']}",
        );
        scratch.write("states/note.sls", "note: {cmd.run: [name: 'echo {{ pillar.n }} >> /log']}");
        let state = |id, name: &str, more| {
            format!("{id}: {{{module}.sls_applied: [name: {name}, {more}]}}\n")
        };
        let states = [
            // The trial of this `prereq` settles a state in the middle of the first lane.
            "quiet: test.nop\nearly: {test.nop: [prereq: [skipped]]}\n".into(),
            state("a1", &one.name, "mods: wait"),
            state("skipped", &one.name, "mods: note, pillar: {n: 9}, onchanges: [quiet]"),
            state("a2", &one.name, "mods: note, pillar: {n: 2}"),
            state("b1", &two.name, "mods: note, pillar: {n: 1}"),
            state("b2", &two.name, "mods: note, pillar: {n: 2}, require: [a1]"),
            "@ROOT@/after: file.touch\n".into(),
        ];
        scratch.write("states/outer.sls", &states.concat());
        let mut running = server
            .command(&scratch, "apply outer --jobs 4")
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap();
        lab::eventually("the second instance has run", || two.run("cat /log").stdout == "1\n");
        one.run("test ! -e /log").exits(0);
        assert_eq!(
            (two.run("cat /log").stdout.as_str(), scratch.path("root/after").exists()),
            ("1\n", false)
        );
        one.run("touch /go").exits(0);
        assert!(running.wait().unwrap().success());
        assert_eq!([one.run("cat /log").stdout, two.run("cat /log").stdout], ["1\n2\n"; 2]);
    });
}

#[test]
fn the_example_makes_three_instances_and_then_changes_nothing() {
    on_both(|server| {
        let (scratch, prefix) = (Scratch::new(), lab::unique_name());
        let _instances = ["web1", "web2", "worker1"]
            .map(|name| server.afterwards(format!("delete --force {prefix}-{name}")));
        let example = repository().join("examples/incus");
        let flags = format!(
            "-C {} -j 3 --pillar '{{server: {}, image: busybox, prefix: {prefix}}}'",
            example.display(),
            server.module
        );
        server
            .salar(&scratch, &format!("plan --exit-code {flags}"))
            .exits(2)
            .says("3 to create, 3 to change, 0 failed");
        server
            .salar(&scratch, &format!("apply {flags}"))
            .exits(0)
            .says("6 created, 1 changed")
            .says(&format!("reloaded on {prefix}-worker1"));
        server
            .cli(&format!("file pull {prefix}-web2/srv/www/index.html -"))
            .says(&format!("Served by {prefix}-web2"));
        server
            .salar(&scratch, &format!("apply {flags}"))
            .exits(0)
            .says("0 changed, 0 failed, 6 already right");
    });
}
