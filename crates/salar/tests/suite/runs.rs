//! What happens around states in a run: the lock, dry runs, users and reloads.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::scratch::{SALAR, Scratch, is_root};

#[test]
fn one_run_at_a_time_whatever_its_id_or_command() {
    let scratch = Scratch::with_main(
        "hold: {cmd.run: [name: 'touch @ROOT@/held; until test -f @ROOT@/go; do sleep 0.02; done; echo first >> @ROOT@/log', timeout: 120]}",
    );
    scratch
        .write("states/next.sls", "next: {cmd.run: [name: echo second >> @ROOT@/log]}")
        .write("states/idle.sls", "a: test.nop");
    let start = |line: &str| {
        let mut command = scratch.command(SALAR, &format!("call -c conf --out quiet {line}"));
        command.stderr(Stdio::piped()).spawn().unwrap()
    };
    let mut first = start("state.apply main");
    scratch.await_file("root/held");
    scratch.call("state.apply next").exits(1).says(&format!("as process {}", first.id()));
    scratch.call("--id other state.apply idle").exits(1).says("under way");
    scratch.salar("apply -c conf --id other idle").exits(1).says("under way");
    scratch.call("state.apply idle concurrent=True").exits(0);

    let mut second = start("state.apply next queue=True");
    let mut notice = String::new();
    let mut log = std::io::BufReader::new(second.stderr.take().unwrap());
    std::io::BufRead::read_line(&mut log, &mut notice).unwrap();
    assert!(notice.contains("under way"), "{notice}");
    scratch.write("root/go", "");
    assert!(first.wait().unwrap().success() && second.wait().unwrap().success());
    assert_eq!(scratch.read("root/log"), "first\nsecond\n");
}

#[test]
fn a_run_started_by_a_command_shares_the_lock() {
    let scratch = Scratch::with_main(&format!(
        "outer: {{cmd.run: [name: {SALAR} call -c @BASE@/conf state.apply inner]}}"
    ));
    scratch.write("states/inner.sls", "@ROOT@/inner: file.touch").call("state.apply main").exits(0);
    assert!(scratch.path("root/inner").exists());
}

#[test]
fn a_run_of_salts_and_one_of_salars_keep_each_other_out() {
    if !crate::lab::is_offered() {
        return;
    }
    let salt = crate::fleet::rig::installed("salt").join("salt-call");
    let programs = [(salt.clone(), ""), (SALAR.into(), "call")];
    for (first, second) in [(0, 1), (1, 0)] {
        let scratch = Scratch::with_main(
            "hold: {cmd.run: [name: 'touch @ROOT@/held; until test -f @ROOT@/go; do sleep 0.02; done', timeout: 120]}",
        );
        scratch.write("states/next.sls", "@ROOT@/next: file.managed");
        scratch.finish(scratch.command(&salt, "-c conf test.ping")).exits(0);
        let command = |index: usize, sls: &str| {
            scratch.command(
                &programs[index].0,
                &format!("{} -c conf state.apply {sls}", programs[index].1),
            )
        };
        let mut holder = command(first, "main").stdout(Stdio::null()).spawn().unwrap();
        scratch.await_file("root/held");
        scratch
            .finish(command(second, "next"))
            .exits(1)
            .says(["is running as PID", "of Salt's"][second]);
        assert!(!scratch.path("root/next").exists());
        scratch.write("root/go", "");
        assert!(holder.wait().unwrap().success());
        scratch.finish(command(second, "next")).exits(0);
    }
}

#[test]
fn a_run_through_an_agent_keeps_out_one_that_starts_on_the_machine() {
    crate::lab::on_both(|server| {
        let container = server.busybox();
        let scratch = Scratch::with_main(
            "hold: {cmd.run: [name: 'touch /held; until test -f /go; do sleep 0.1; done']}",
        );
        let line = format!("apply -c conf main --on {}:{}", server.module, container.name);
        let mut holder = server.command(&scratch, &line).stdout(Stdio::null()).spawn().unwrap();
        crate::lab::eventually("the run has begun", || container.holds("test -e /held"));
        container
            .run("/var/lib/salar/agent/* call --local --id other state.single test.nop a")
            .exits(1)
            .says("under way");
        container.run("touch /go").exits(0);
        assert!(holder.wait().unwrap().success());
    });
}

#[test]
fn a_killed_run_leaves_no_lock() {
    let scratch = Scratch::with_main("die: {cmd.run: [name: kill -9 $PPID]}");
    assert_eq!(scratch.call("state.apply main").status, None);
    scratch.call("state.single test.nop a").exits(0);
}

#[test]
fn a_dry_run_forgives_what_a_command_may_create() {
    let edit = "edit: {file.replace: [name: @ROOT@/made, pattern: a, repl: b]}\nthen: {cmd.run: [name: 'true', onchanges: [edit]]}";
    let scratch =
        Scratch::with_main(&format!("make: {{cmd.run: [name: echo a > @ROOT@/made]}}\n{edit}"));
    let ran = scratch.call("--out json state.apply main test=True");
    assert_eq!(
        [&ran.exits(0).state("edit")["result"], &ran.state("then")["result"]],
        [&Value::Null; 2]
    );
    let alone =
        scratch.write("states/main.sls", edit).call("--out json state.apply main test=True");
    assert_eq!(alone.exits(1).state("edit")["result"], false);
}

#[test]
fn a_state_whose_prereq_failed_blocks_those_that_need_it() {
    let scratch = Scratch::with_main(
        "drain: {cmd.run: [name: 'false', prereq: [deploy]]}
deploy: {cmd.run: [name: touch @ROOT@/deployed]}
announce: {cmd.run: [name: touch @ROOT@/announced, require: [deploy]]}",
    );
    assert_eq!(
        scratch.call("--out json state.apply main").exits(1).state("announce")["result"],
        false
    );
    assert_eq!(scratch.path("root").read_dir().unwrap().count(), 0);
}

#[test]
fn every_requisite_takes_every_form_of_reference() {
    let references = [
        "target",
        "real-name",
        "{id: target}",
        "{test: target}",
        "{test: real-name}",
        "'tar*'",
        "{test: 'real-*'}",
        "{sls: other}",
        "{sls: 'oth*'}",
    ];
    let scratch = Scratch::new();
    for reference in references {
        // The state that waits is `source` for a plain requisite, and `target` for an `_in` one.
        for (requisite, inward) in ["require", "watch", "onchanges", "onfail", "prereq", "listen"]
            .into_iter()
            .flat_map(|name| [(name, false), (name, true)])
        {
            let trigger = match requisite {
                "require" | "onfail" => "fail_without_changes",
                "onchanges" | "prereq" => "nop",
                _ => "succeed_with_changes",
            };
            let waiter = if matches!(requisite, "watch" | "listen") {
                "nop"
            } else {
                "succeed_with_changes"
            };
            let trigger = if requisite == "onfail" { "nop" } else { trigger };
            let (source, target, suffix) =
                if inward { (trigger, waiter, "_in") } else { (waiter, trigger, "") };
            scratch.write("states/main.sls", &format!("include: [other]\nsource: {{test.{source}: [{requisite}{suffix}: [{reference}]]}}"));
            scratch.write(
                "states/other.sls",
                &format!("target: {{test.{target}: [name: real-name]}}"),
            );
            let id = [
                if requisite == "listen" { "listener_" } else { "" },
                if inward { "target" } else { "source" },
            ]
            .concat();
            let changes = scratch.call("--out json state.apply main").state(&id)["changes"].clone();
            assert_eq!(changes != json!({}), waiter == "nop", "{requisite}{suffix}: {reference}");
        }
        scratch.write(
            "states/main.sls",
            &format!("include: [other]\nsource: {{test.nop: [use: [{reference}]]}}"),
        );
        scratch
            .write("states/other.sls", "target: {test.nop: [name: real-name, comment: inherited]}");
        assert_eq!(
            scratch.call("--out json state.apply main").state("source")["comment"],
            "inherited",
            "use: {reference}"
        );
    }
}

#[test]
fn an_excluded_state_adds_no_edges() {
    let scratch = Scratch::with_main(
        "exclude: [id: gone]
gone: {test.fail_without_changes: [require_in: [test: kept], prereq: [test: kept], listen_in: [test: kept]]}
kept: {test.nop: [watch_in: [test: gone], listen: [test: gone]]}",
    );
    assert_eq!(
        scratch.call("--out json state.apply main").exits(0).returned().as_object().unwrap().len(),
        1
    );
}

#[test]
fn pillar_and_grains_are_reloaded_when_asked() {
    let scratch = Scratch::with_main(
        "write: {cmd.run: [name: 'echo \"k: new\" | tee @BASE@/pillar/a.sls > @BASE@/conf/grains', reload_pillar: true, reload_grains: true]}
@ROOT@/seen: {file.managed: [template: jinja, contents: '{% raw %}{{ pillar.k }} {{ grains.k }}{% endraw %}']}",
    );
    scratch
        .write("pillar/top.sls", "base: {'*': [a]}")
        .write("pillar/a.sls", "k: old")
        .write("conf/grains", "k: old");
    scratch.call("state.apply main").exits(0);
    assert_eq!(scratch.read("root/seen"), "new new\n");
}

#[test]
fn a_template_that_a_state_rewrites_is_read_again() {
    let render = |name| {
        format!("@ROOT@/{name}: {{file.managed: [source: 'salt://t.j2', template: jinja]}}\n")
    };
    let scratch = Scratch::with_main(&format!(
        "{}swap: {{cmd.run: [name: echo new > @BASE@/states/t.j2]}}\n{}",
        render("a"),
        render("b")
    ));
    scratch.write("states/t.j2", "old\n").call("state.apply main").exits(0);
    assert_eq!([scratch.read("root/a"), scratch.read("root/b")], ["old\n", "new\n"]);
}

#[test]
fn a_disabled_state_does_not_run() {
    let scratch = Scratch::with_main("a: {cmd.run: [name: touch @ROOT@/ran]}");
    for name in ["main", "cmd.*"] {
        scratch.call(&format!("state.disable '{name}'")).exits(0);
        scratch.call("state.apply main").exits(1).says("is disabled");
        scratch.call(&format!("state.enable '{name}'")).exits(0);
    }
    scratch
        .write("conf/minion.d/only.conf", "global_state_conditions: {cmd: ['G@role:db']}")
        .call("state.apply main")
        .says("Not run");
    assert!(!scratch.path("root/ran").exists());
    scratch
        .write("conf/minion.d/only.conf", "global_state_conditions: {cmd: ['G@role:web']}")
        .call("state.apply main")
        .exits(0);
    assert!(scratch.path("root/ran").exists());
}

#[test]
fn runas_covers_the_command_its_guards_and_scripts() {
    if !is_root("the runas test") {
        return;
    }
    let scratch = Scratch::with_main(
        "who: {cmd.run: [name: id -un, runas: nobody, onlyif: test $(id -un) = nobody]}
script: {cmd.script: [source: 'salt://who.sh', runas: nobody]}",
    );
    let ran =
        scratch.write("states/who.sh", "#!/bin/sh\nid -un\n").call("--out json state.apply main");
    assert_eq!(
        [
            &ran.exits(0).state("who")["changes"]["stdout"],
            &ran.state("script")["changes"]["stdout"]
        ],
        ["nobody"; 2]
    );
}

#[test]
fn an_inner_run_that_outlives_the_outer_one_keeps_others_out() {
    let inner = format!("{SALAR} call -c @BASE@/conf state.apply inner >/dev/null 2>&1 &");
    let scratch = Scratch::with_main(&format!(
        "outer: {{cmd.run: [name: '{inner} until test -e @ROOT@/held; do sleep 0.02; done']}}"
    ));
    scratch.write("states/inner.sls", "hold: {cmd.run: [name: 'touch @ROOT@/held; until test -e @ROOT@/go; do sleep 0.02; done', timeout: 120]}");
    scratch.call("state.apply main").exits(0);
    scratch.call("state.single test.nop a").exits(1).says("under way");
    scratch.write("root/go", "").call("state.single test.nop a queue=True").exits(0);
}
