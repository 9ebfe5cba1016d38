//! What a minion does beside running jobs.

use serde_json::json;

use super::rig::{Fleet, Make, WAITING_JOB};
use crate::lab::eventually;

#[test]
fn a_job_can_be_found_and_killed() {
    let fleet = Fleet::of(&["a"]);
    let jid =
        fleet.send("a cmd.run 'sleep 600 & echo $! >@BASE@/new; mv @BASE@/new @BASE@/pid; wait'");
    fleet.await_file("pid");
    assert_eq!(fleet.ask(&format!("a saltutil.find_job {jid}"))["a"]["fun"], "cmd.run");
    assert_eq!(fleet.ask("a saltutil.is_running 'cmd.*'")["a"][0]["jid"], jid);
    fleet.exec(&format!("a saltutil.kill_job {jid}")).exits(0).says("Signal 9 sent");
    assert_eq!(fleet.await_return(&jid, "a"), "ERROR: the job was ended by signal 9");
    let stat = format!("/proc/{}/stat", fleet.read("pid").trim());
    eventually("its command has ended", || {
        std::fs::read_to_string(&stat).map_or(true, |stat| stat.contains(") Z "))
    });
    assert_eq!(fleet.ask(&format!("a saltutil.find_job {jid}"))["a"], json!({}));
}

#[test]
fn a_job_outlasts_its_minion() {
    let mut fleet = Fleet::of(&["a"]);
    let jid = fleet.send(&format!("a {WAITING_JOB}"));
    fleet.await_file("began");
    assert!(fleet.stop("a").success());
    fleet.start("a", Make::Salar, "salt-minion");
    fleet.await_minion("a");
    assert_eq!(fleet.ask(&format!("a saltutil.find_job {jid}"))["a"]["jid"], jid);
    fleet.write("go", "");
    assert_eq!(fleet.await_return(&jid, "a"), "done");
}

#[test]
fn pillar_is_kept_until_a_refresh_but_fresh_for_states() {
    let fleet = Fleet::plan(Make::Salar, "failhard: True");
    fleet.write("pillar/top.sls", "base: {'*': [p]}").write("pillar/p.sls", "n: 1");
    fleet.write("states/show.sls", "n{{ pillar.n }}: test.fail_without_changes\nnever: test.nop");
    let fleet = fleet.with(&["a"]);
    let kept = || fleet.ask("a pillar.get n unmask=True")["a"].clone();
    fleet.write("pillar/p.sls", "n: 2");
    fleet.exec("a state.apply show").says("ID: n2").never_says("never");
    assert_eq!(kept(), 1);
    fleet.exec("a saltutil.refresh_pillar").exits(0);
    assert_eq!(kept(), 2);

    fleet.write("pillar/p.sls", "n: [");
    fleet
        .exec("a state.apply show")
        .exits(1)
        .says("pillar does not compile at pillar/p.sls")
        .never_says("ID: n");
    fleet.call_as("a", "--retcode-passthrough state.apply show").exits(5);
    fleet.exec("a saltutil.refresh_pillar").exits(1);
    assert_eq!(kept(), 2);

    fleet.write("pillar/p.sls", "minion_blackout: True\nminion_blackout_whitelist: [test.ping]");
    fleet.write("a/etc/minion.d/test.conf", "grains: {rack: 9}");
    fleet.exec("a saltutil.refresh_grains").exits(0);
    assert_eq!(fleet.pinged("-G rack:9"), "a");
    fleet.exec("a test.echo x").exits(1).says("minion_blackout");
}

#[test]
fn a_highstate_asks_for_nothing_twice_and_keeps_files_by_hash() {
    let fleet = Fleet::of(&["a"]);
    fleet
        .write("states/top.sls", "base: {'*': [one, two]}")
        .write("states/lib.jinja", "{% set x = 1 %}")
        .write("states/file", "{{ 1 }}");
    for name in ["one", "two"] {
        let state = |n| {
            format!(
                "@ROOT@/{name}{n}: {{file.managed: [source: 'salt://file', template: jinja]}}\n"
            )
        };
        fleet.write(
            &format!("states/{name}.sls"),
            &format!("{{% from 'lib.jinja' import x %}}\n{}{}", state(1), state(2)),
        );
    }
    let requests = || {
        let before = fleet.log("master").len();
        fleet.exec("a state.apply").exits(0);
        fleet.log("master")[before..]
            .lines()
            .filter_map(|line| Some(line.split_once("command=")?.1.to_owned()))
            .collect::<Vec<_>>()
    };
    let downloads =
        |all: &[String]| all.iter().filter(|line| line.starts_with("_serve_file")).count();
    assert!(downloads(&requests()) >= 5);
    let mut again = requests();
    again.sort();
    assert!(again.windows(2).all(|pair| pair[0] != pair[1]) && downloads(&again) == 0, "{again:?}");
    fleet.write("states/file", "{{ 2 }}");
    assert!(
        requests()
            .iter()
            .all(|line| !line.starts_with("_serve_file") || line.ends_with("path=file"))
    );
    assert_eq!(fleet.read("root/two2"), "2");
}

#[test]
fn the_mine_shows_an_entry_to_those_that_may_read_it() {
    let fleet = Fleet::of(&["a", "b", "c"]);
    fleet.exec("'[ab]' mine.send name mine_function=grains.get key=id").exits(0);
    fleet.exec("a mine.send test.echo secret allow_tgt=b").exits(0);
    assert_eq!(
        fleet.ask("'*' mine.get a test.echo"),
        json!({"a": {}, "b": {"a": "secret"}, "c": {}})
    );
    assert_eq!(fleet.ask("a mine.get '*' name exclude_minion=True")["a"], json!({"b": "b"}));
    assert_eq!(
        fleet.ask("b mine.get a name,test.echo")["b"],
        json!({"name": {"a": "a"}, "test.echo": {"a": "secret"}})
    );
    fleet.write("pillar/top.sls", "base: {c: [p]}").write(
        "pillar/p.sls",
        "peers: {{ salt.saltutil.runner('mine.get', tgt='*', fun='name') | list }}",
    );
    assert_eq!(fleet.ask("c pillar.items unmask=True")["c"], json!({"peers": ["a", "b"]}));
    fleet.exec("a mine.delete name").exits(0);
    fleet.exec("b mine.flush").exits(0);
    assert_eq!(fleet.ask("c mine.get '*' name")["c"], json!({}));
}

#[test]
fn events_and_startup_states_reach_the_master() {
    let mut fleet = Fleet::of(&[]);
    fleet.watch_events();
    fleet.write("states/boot.sls", "done: {test.succeed_with_changes: [fire_event: booted]}\nmy/state: {event.wait: [data: {n: 1}, watch: [done]]}");
    fleet.add_minion(
        "a",
        Make::Salar,
        "startup_states: sls\nsls_list: [boot]\nstart_event_grains: [kernel]",
    );
    assert_eq!(fleet.await_event("salt/minion/a/start")["grains"], json!({"kernel": "Linux"}));
    assert_eq!(fleet.await_event("my/state")["data"], json!({"n": 1}));
    assert!(fleet.log("events").contains("/a/booted\t"));
    eventually("the run is in the job store", || {
        fleet.runner("jobs.last_run function=state.sls").is_object()
    });

    fleet.call_as("a", "event.send my/call '{n: 2}' with_grains='[id]' more=3").exits(0);
    assert_eq!(
        fleet.await_event("my/call")["data"],
        json!({"grains": {"id": "a"}, "more": 3, "n": 2})
    );
    fleet.call_as("a", "event.send salt/auth").exits(1).says("may not send");
}

#[test]
fn the_schedule_runs_jobs_from_every_source() {
    let mut fleet = Fleet::plan(Make::Salar, "");
    let job = |name| {
        format!(
            "schedule: {{{name}: {{function: cmd.run, args: ['echo >>@ROOT@/{name}'], seconds: 0.2}}}}"
        )
    };
    fleet.write("pillar/top.sls", "base: {'*': [p]}").write("pillar/p.sls", &job("pillar"));
    fleet.start_master();
    fleet.add_minion("a", Make::Salar, &job("config"));
    ["root/pillar", "root/config"].into_iter().for_each(|name| fleet.await_file(name));
    eventually("a job runs again", || fleet.read("root/config").len() > 1);
    eventually("its return is stored", || {
        fleet.runner("jobs.last_run function=cmd.run").is_object()
    });
    fleet.await_minion("a");
    for (switch, is_copied) in [("disable", true), ("enable", false), ("disable", true)] {
        fleet.exec(&format!("a schedule.{switch}_job pillar")).exits(0);
        assert_eq!(fleet.read("a/etc/minion.d/_schedule.conf").contains("  pillar:"), is_copied);
    }
    fleet.exec("a schedule.delete config").exits(0);

    fleet.write("states/s.sls", "nightly: {schedule.present: [function: cmd.run, job_args: ['touch @ROOT@/nightly'], cron: '0 3 29 2 *']}");
    let changes = |flags| {
        fleet.ask(&format!("a state.apply s {flags}"))["a"]
            .as_object()
            .unwrap()
            .values()
            .next()
            .unwrap()["changes"]
            .clone()
    };
    assert_eq!(
        ["test=True", "", ""].map(changes),
        [json!({"nightly": "added"}), json!({"nightly": "added"}), json!({})]
    );
    assert!(
        fleet.ask("a schedule.show_next_fire_time nightly")["a"]["next_fire_time"]
            .as_str()
            .unwrap()
            .ends_with("-02-29T03:00:00")
    );
    fleet.exec("a schedule.add bad function=test.ping cron=daily").exits(1).says("not a cron line");

    fleet.stop("a");
    fleet.write("a/etc/minion.d/test.conf", "");
    fleet.start("a", Make::Salar, "salt-minion");
    fleet.await_minion("a");
    let listed = &fleet.ask("a schedule.list return_yaml=False")["a"];
    assert_eq!(
        [&listed["pillar"]["enabled"], &listed["nightly"]["enabled"], &listed["config"]],
        [&json!(false), &json!(true), &json!(null)]
    );
    assert!(!fleet.path("root/nightly").exists());
    fleet.exec("a schedule.run_job nightly").exits(0);
    fleet.await_file("root/nightly");
    let slow = "job_args='[\"while test -e @BASE@/states; do sleep 0.1; done\"]'";
    fleet.exec(&format!("a schedule.add slow function=cmd.run {slow} cron=@yearly")).exits(0);
    fleet.exec("a schedule.run_job slow").exits(0);
    fleet.exec("a schedule.run_job slow").exits(1).says("runs already");
    fleet.exec("a state.single schedule.absent nightly").exits(0).says("removed");
}

#[test]
fn a_minion_serves_several_masters_at_once_or_in_turn() {
    let mut fleet = Fleet::of(&[]);
    let port = fleet.configure_master("second", "");
    fleet.write(
        "second/etc/salt/pki/master/master.pem",
        &fleet.read("master/etc/salt/pki/master/master.pem"),
    );
    fleet.start_another_master("second", port);
    let masters = format!("master: ['127.0.0.1:{}', '127.0.0.1:{port}']\n", fleet.port);
    fleet.add_minion("both", Make::Salar, &masters);
    fleet.add_minion("either", Make::Salar, &format!("{masters}master_type: failover"));
    [("master", "both"), ("second", "both"), ("master", "either")]
        .into_iter()
        .for_each(|(master, id)| fleet.await_minion_of(master, id));
    assert!(!fleet.log("second").contains("either"));
    fleet.stop("master");
    ["both", "either"].into_iter().for_each(|id| fleet.await_minion_of("second", id));
}
