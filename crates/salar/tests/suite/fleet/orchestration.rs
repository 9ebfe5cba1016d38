//! `state.orchestrate` and the reactor.

use serde_json::{Value, json};

use super::rig::{Daemon, Fleet, Make};

fn step<'a>(run: &'a Value, id: &str) -> &'a Value {
    let steps = run["data"].as_object().unwrap().values().next().unwrap();
    steps
        .as_object()
        .unwrap_or_else(|| panic!("{run}"))
        .values()
        .find(|step| step["__id__"] == id)
        .unwrap()
}

#[test]
fn an_orchestration_directs_minions_and_runners() {
    let fleet = Fleet::of(&["a", "b"]);
    fleet.write(
        "states/mark.sls",
        "@ROOT@/{{ grains.id }}: {file.managed: [contents: '{{ pillar.word }}']}",
    );
    fleet.write(
        "states/picky.sls",
        "x: test.{{ 'nop' if grains.id == 'a' else 'fail_without_changes' }}",
    );
    fleet.write(
        "states/orch.sls",
        "mark: {salt.state: [tgt: '*', sls: mark, batch: 1, pillar: {word: {{ pillar.word }}}]}
read: {salt.function: [name: cmd.run, tgt: a, arg: ['cat @ROOT@/b'], require: [mark]]}
who: {salt.runner: [name: manage.up, tgt: 'b*']}
lenient: {salt.state: [tgt: '*', sls: [picky], fail_minions: b]}",
    );
    let run =
        |flags| fleet.runner(&format!("state.orchestrate orch pillar='{{word: hi}}' {flags}"));
    let dry = run("test=True");
    assert_eq!([&step(&dry, "mark")["result"], &step(&dry, "read")["result"]], [&Value::Null; 2]);
    assert!(!fleet.path("root/a").exists());
    let real = run("");
    assert_eq!(real["retcode"], 0, "{real}");
    assert_eq!(step(&real, "mark")["changes"]["ret"].as_object().unwrap().len(), 2);
    assert_eq!(step(&real, "read")["changes"], json!({"ret": {"a": "hi"}}));
    assert_eq!(step(&real, "who")["changes"], json!({"return": ["b"]}));
    assert_eq!(step(&run(""), "mark")["changes"], json!({}));

    fleet.write("states/bad.sls", "one: {salt.state: [tgt: '*', sls: picky]}\ntwo: {salt.function: [name: test.false, tgt: a]}\nthree: {salt.state: [tgt: nobody, highstate: True]}");
    let failed = fleet.run("state.orch bad");
    failed
        .exits(1)
        .says("The run failed on b")
        .says("              Summary for b")
        .says("`test.false` failed on a")
        .says("no minion matches `nobody`");
    fleet.run("state.orchestrate_single salt.wait_for_event 'my/*'").exits(1).says("`id_list`");
    fleet.call_as("a", "state.apply bad").exits(1).says("runs only on a master");
}

#[test]
fn an_orchestration_waits_for_a_minion_and_for_events_and_takes_no_lock() {
    let mut fleet = Fleet::of(&[]);
    fleet
        .write("states/top.sls", "base: {late: [mark]}")
        .write("states/mark.sls", "@ROOT@/marked: file.touch");
    fleet.write(
        "states/orch.sls",
        "@BASE@/began: file.touch
late: {salt.wait_for_minion: [timeout: 170, interval: 1]}
apply: {salt.state: [tgt: late, highstate: True, require: [late]]}
my/*: {salt.wait_for_event: [id_list: [late], timeout: 170]}",
    );
    fleet.run("state.orchestrate orch test=True").exits(0).says("It would wait for `late`");
    fleet.write("orch/log", "");
    let mut orchestration = Daemon::start(
        fleet.program(Make::Salar, "salt-run", "master", "state.orchestrate orch"),
        fleet.path("orch/log"),
    );
    fleet.await_file("began");
    let meanwhile = fleet.run("state.orchestrate_single salt.wait_for_minion late timeout=0.1");
    meanwhile.exits(1).says("the master has no accepted key for it");

    fleet.add_minion("late", Make::Salar, "");
    fleet.await_file("root/marked");
    while orchestration.0.try_wait().unwrap().is_none() {
        fleet.call_as("late", "event.send my/go").exits(0);
    }
    assert!(orchestration.0.wait().unwrap().success(), "{}", fleet.log("orch"));
}

#[test]
fn the_reactor_answers_events() {
    let rules = "auto_accept: False\nreactor:\n- salt/auth: salt://admit.sls\n- 'salt/minion/*/start': [salt://greet.sls]\n- my/*: [@BASE@/broken.sls, @BASE@/deploy.sls]";
    let mut fleet = Fleet::plan(Make::Salar, rules);
    fleet.write("states/admit.sls", "{% if data.act == 'pend' %}admit: {wheel.key.accept: [args: [match: {{ data.id }}]]}{% endif %}");
    fleet.write(
        "states/greet.sls",
        "greet: {local.cmd.run: [tgt: {{ data.id }}, arg: ['touch @ROOT@/greeted']]}",
    );
    fleet.write("broken.sls", "{{ nothing.here }}");
    fleet.write("deploy.sls", "go: {runner.state.orchestrate: [args: [mods: orch, pillar: {name: {{ data.data.name }}}]]}");
    fleet.write(
        "states/orch.sls",
        "file.touch: {salt.function: [tgt: a, arg: ['@ROOT@/{{ pillar.name }}']]}",
    );
    fleet.start_master();
    fleet.add_minion("a", Make::Salar, "");
    fleet.await_file("root/greeted");
    fleet.exec("a event.send my/deploy name=deployed").exits(0);
    fleet.await_file("root/deployed");
    fleet.await_log("master", "broken.sls:1");
}

/// The minion's own pillar does not hold the secret, so only the job tells it what to hide.
#[test]
fn a_secret_in_a_step_s_arguments_stays_hidden_while_it_runs_and_when_it_is_killed() {
    let mut fleet = Fleet::plan(Make::Salar, "gpg_keydir: @BASE@/keys").with(&["a"]);
    let script = "mkdir -m 700 keys; export GNUPGHOME=$PWD/keys
        gpg -q --batch --passphrase '' --quick-generate-key test future-default
        printf hunter2 | gpg --armor --encrypt -r test";
    let sealed = fleet.write("seal.sh", script).finish(fleet.command("sh", "-e seal.sh"));
    let message = json!(sealed.exits(0).stdout);
    let command = "touch @BASE@/began; while [ -e @BASE@/states ]; do sleep 0.1; done";
    fleet.write(
        "states/orch.sls",
        &format!("#!yaml|gpg\ncmd.run: {{salt.function: [tgt: a, arg: ['{command}'], kwarg: {{stdin: {message}}}]}}"),
    );
    fleet.watch_events();
    let orchestrate = fleet.program(Make::Salar, "salt-run", "master", "state.orchestrate orch");
    let mut running = Daemon::start(orchestrate, fleet.path("orch.log"));
    fleet.await_file("began");
    fleet.exec("a saltutil.running").exits(0).says("**********").never_says("hunter2");
    fleet.finish(fleet.command("grep", "-rla hunter2 a")).exits(1);
    fleet.exec("a saltutil.kill_all_jobs").exits(0);
    assert!(!running.0.wait().unwrap().success());
    fleet.await_log("events", "ended by signal 9");
    fleet.finish(fleet.command("grep", "-rla hunter2 a master events orch.log")).exits(1);
}
