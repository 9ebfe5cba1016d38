//! What a daemon does by itself: engines, the master's schedule, presence, tops and the limit on jobs.

use serde_json::{Value, json};

use super::returners::{EVENTS_TO_FILE, await_data, await_line, lines};
use super::rig::{Fleet, Make, WAITING_JOB};
use crate::lab::eventually;
use crate::scratch::Scratch;

/// A classifier that gives each minion the state of its own name.
const CLASSIFIER: &str = "master_tops: {ext_nodes: sh @BASE@/classify}\n";

fn plant_tops(scratch: &Scratch) {
    scratch.write("classify", "test -e @BASE@/down && exit 3\necho \"classes: {$1: }\"");
    scratch.write("states/top.sls", "base: {'*': [common]}");
    scratch.write(
        "states/_tops/kernels.py",
        "def top(opts, grains):\n    return {'base': [grains['kernel'].lower()]}",
    );
    for name in ["a", "s", "web01", "common", "linux"] {
        scratch.write(&format!("states/{name}.sls"), &format!("{name}: test.nop"));
    }
}

fn applied(run: &Value) -> Vec<&str> {
    let mut ids: Vec<_> = run
        .as_object()
        .unwrap_or_else(|| panic!("{run}"))
        .values()
        .map(|it| it["__id__"].as_str().unwrap())
        .collect();
    ids.sort();
    ids
}

#[test]
fn salts_minion_gets_it_all_from_a_salar_master() {
    let settings = format!(
        "{EVENTS_TO_FILE}presence_events: True\ngather_job_timeout: 8\nmaster_tops: {{ext_nodes: sh @BASE@/classify, kernels: True}}"
    );
    let mut fleet = Fleet::plan(Make::Salar, &settings).with(&[]);
    plant_tops(&fleet);
    for (id, make) in [("a", Make::Salar), ("s", Make::Salt)] {
        fleet.add_minion(id, make, "beacons: {diskusage: ['/': 0%, run_once: True]}");
    }
    ["a", "s"].into_iter().for_each(|id| fleet.await_minion(id));

    let [ours, salts] =
        ["a", "s"].map(|id| await_data(&fleet, &format!("salt/beacon/{id}/diskusage/")));
    let keys = |data: &Value| {
        data.as_object().unwrap().keys().cloned().collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(keys(&ours), keys(&salts));
    assert!(
        (ours["diskusage"].as_f64().unwrap() - salts["diskusage"].as_f64().unwrap()).abs() < 5.0,
        "{ours} {salts}"
    );

    let runs = fleet
        .ask("'*' state.apply --return rawfile_json --return_kwargs '{filename: @BASE@/returns}'");
    assert_eq!(
        [applied(&runs["a"]), applied(&runs["s"])],
        [["a", "common", "linux"], ["common", "linux", "s"]]
    );
    for id in ["a", "s"] {
        assert_eq!(await_line(&fleet, "returns", |it| it["id"] == id)["fun"], "state.apply");
    }
    fleet.write("down", "");
    fleet.exec("a state.apply").exits(1).says("`master_tops` failed");

    await_line(&fleet, "events.json", |it| it["data"]["present"] == json!(["a", "s"]));
    fleet.stop("a");
    await_line(&fleet, "events.json", |it| {
        it["tag"] == "salt/presence/change" && it["data"]["lost"] == json!(["a"])
    });
}

#[test]
fn a_salar_minion_does_it_all_for_salts_master() {
    let mut fleet = Fleet::plan(Make::Salt, &format!("{EVENTS_TO_FILE}{CLASSIFIER}"));
    plant_tops(&fleet);
    fleet.write("states/_beacons/own.py", "def beacon(config):\n    return [{'tag': 'x', 'n': 1}]");
    fleet.write(
        "states/_engines/own.py",
        "import time\ndef start():\n    while __salt__['event.send']('shop/engine', {'n': 2}):\n        time.sleep(3)",
    );
    fleet.start_master();
    fleet.add_minion(
        "a",
        Make::Salar,
        "engines: [own]\nbeacons: {memusage: [percent: 0, interval: 3], own: [interval: 3]}",
    );
    fleet.await_minion("a");

    assert_eq!(await_data(&fleet, "salt/beacon/a/memusage/")["id"], "a");
    assert_eq!(await_data(&fleet, "salt/beacon/a/own/x")["n"], 1);
    assert_eq!(await_data(&fleet, "shop/engine")["data"]["n"], 2);
    let run = fleet
        .ask("a state.apply --return rawfile_json --return_kwargs '{filename: @BASE@/returns}'");
    assert_eq!(applied(&run["a"]), ["a", "common"]);
    assert_eq!(applied(&await_line(&fleet, "returns", |_| true)["return"]), ["a", "common"]);
}

#[test]
fn tops_hold_without_a_master() {
    let scratch = Scratch::new();
    plant_tops(&scratch);
    scratch.write("conf/minion.d/tops.conf", CLASSIFIER);
    assert_eq!(
        applied(&scratch.call("--out json state.apply").exits(0).returned()),
        ["common", "web01"]
    );
    scratch.write("down", "");
    scratch.call("state.apply").exits(1).says("`ext_nodes` of `master_tops`").says("status 3");
}

#[test]
fn engines_use_the_bus_restart_and_end_with_their_daemon() {
    let settings = format!(
        "{EVENTS_TO_FILE}engines: [reactor, relay: {{engine_module: own, word: hi}}, nothing]"
    );
    let mut fleet = Fleet::plan(Make::Salar, &settings);
    fleet.write(
        "states/_engines/own.py",
        "import os, salt.utils.event
def start(word):
    if not os.path.exists('@BASE@/tried'):
        open('@BASE@/tried', 'w')
        raise ValueError('not yet')
    bus = salt.utils.event.get_master_event(__opts__, __opts__['sock_dir'])
    bus.subscribe('shop/ask')
    print('listening')
    bus.fire_event({'pid': os.getpid()}, 'shop/ready')
    for event in bus.iter_events(tag='shop/ask', full=True):
        answer = {'word': word, 'up': __runners__['manage.up'](), 'file': __salt__['cp.get_file_str']('salt://note')}
        bus.fire_event(answer, 'shop/answer/' + str(event['data']['n']))",
    );
    fleet.write("states/_engines/sender.py", "import time\ndef start():\n    __salt__['event.send']('shop/minion', {'id': __grains__['id']})\n    time.sleep(600)");
    fleet.start_master();
    fleet.add_minion("a", Make::Salar, "engines: {sender: }");
    let pid = await_data(&fleet, "shop/ready")["pid"].clone();
    assert_eq!(await_data(&fleet, "shop/minion")["data"]["id"], "a");
    for said in ["not yet", "no `nothing` among its engines", "Python printed: listening"] {
        fleet.await_log("master", said);
    }

    for n in ["1", "2"] {
        fleet.write("states/note", n);
        fleet.run(&format!("event.send shop/ask '{{n: {n}}}'")).exits(0);
        let answer = await_data(&fleet, &format!("shop/answer/{n}"));
        assert_eq!(
            [&answer["word"], &answer["up"], &answer["file"]],
            [&json!("hi"), &json!(["a"]), &json!(n)]
        );
    }
    assert_eq!(fleet.runner("reactor.list"), json!([]));
    assert_eq!(
        fleet.ask("a saltutil.sync_engines refresh=False")["a"],
        json!(["engines.own", "engines.sender"])
    );
    assert_eq!(fleet.ask("a saltutil.sync_returners refresh=False")["a"], json!([]));

    assert!(std::path::Path::new(&format!("/proc/{pid}")).exists());
    fleet.daemons["master"].signal("TERM");
    let has_ended = || {
        std::fs::read_to_string(format!("/proc/{pid}/stat"))
            .map_or(true, |stat| stat.contains(") Z "))
    };
    eventually("the engine ends", has_ended);
}

#[test]
fn the_modules_of_an_installed_salt_are_hosted() {
    let python = format!("python_interpreter: {}/python\n", Make::Salt.programs().display());
    let mut fleet = Fleet::plan(
        Make::Salar,
        &format!(
            "{EVENTS_TO_FILE}{python}engines: [script: {{cmd: cat @BASE@/line, interval: 600}}]"
        ),
    );
    fleet.write("line", r#"{"tag": "shop/script", "data": {"n": 1}}"#);
    fleet.start_master();
    fleet.add_minion("a", Make::Salar, &format!("{python}beacons: {{network_info: [interfaces: {{lo: {{type: greater, bytes_sent: 0}}}}]}}"));
    fleet.await_minion("a");

    assert_eq!(await_data(&fleet, "shop/script")["n"], 1);
    assert_eq!(await_data(&fleet, "salt/beacon/a/network_info/")["interface"], "lo");
    assert_eq!(fleet.runner("test.arg 1"), json!({"args": [1], "kwargs": {}}));
    fleet.run("cluster.members").exits(1).says("has no function");
    fleet.exec("a test.echo printed --return local").exits(0);
    fleet.await_log("a", "'return': 'printed'");
}

#[test]
fn a_master_runs_its_schedule() {
    let fleet = Fleet::plan(
        Make::Salar,
        "schedule:
  tick: {function: salt.cmd, args: [test.echo, tick], seconds: 1, returner: rawfile_json, return_kwargs: {filename: @BASE@/ticks}}
  slow: {function: salt.cmd, args: [test.sleep, 600], seconds: 1}
  slip: {function: no.runner, hours: 1}",
    )
    .with(&[]);
    eventually("it has run twice", || lines(&fleet, "ticks").len() > 1);
    let tick = &lines(&fleet, "ticks")[0];
    assert_eq!(
        [&tick["schedule"], &tick["return"], &tick["fun"]],
        ["tick", "tick", "runner.salt.cmd"]
    );
    fleet.await_log("master", "is not started again\" schedule=slow");
    fleet.await_log("master", "a scheduled job failed\" schedule=slip");
    let at_work = fleet.runner("jobs.master");
    assert_eq!(
        at_work.as_array().unwrap().iter().filter(|it| it["fun_args"][0] == "test.sleep").count(),
        1,
        "{at_work}"
    );
}

#[test]
fn jobs_beyond_the_limit_wait_their_turn() {
    let mut fleet = Fleet::of(&[]);
    fleet.add_minion("a", Make::Salar, "process_count_max: 1");
    fleet.await_minion("a");
    let first = fleet.send(&format!("a {WAITING_JOB}"));
    fleet.await_file("began");
    let add = |fleet: &Fleet, word: &str| {
        fleet.send(&format!("a cmd.run 'echo {word} >>@BASE@/order' python_shell=True"))
    };
    let dropped = add(&fleet, "dropped");
    assert_eq!(fleet.ask(&format!("a saltutil.find_job {dropped}"))["a"]["queued"], true);

    // The job that runs outlives its minion, and keeps its place.
    fleet.stop("a");
    fleet.start("a", Make::Salar, "salt-minion");
    assert!(fleet.await_return(&dropped, "a").to_string().contains("the job did not run"));
    let [_, ended, last] = ["one", "ended", "two"].map(|word| add(&fleet, word));
    fleet.exec(&format!("a saltutil.kill_job {ended}")).exits(0).says("before it started");
    assert!(fleet.await_return(&ended, "a").to_string().contains("before it started"));
    assert!(!fleet.path("order").exists());

    fleet.write("go", "");
    assert_eq!([fleet.await_return(&first, "a"), fleet.await_return(&last, "a")], ["done", ""]);
    assert_eq!(fleet.read("order"), "one\ntwo\n");
}
