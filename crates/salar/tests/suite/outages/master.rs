use serde_json::json;

use super::{Run, fates, mentions};
use crate::fleet::rig::{Fleet, Make};
use crate::lab::eventually;

/// The last state needs the master for its file.
const TREE: &str = "first: {file.managed: [name: @ROOT@/first, contents: one]}
gate:
  cmd.run:
    - name: touch @BASE@/began; while [ -e @BASE@/states -a ! -e @BASE@/go ]; do sleep 0.1; done; echo >>@ROOT@/passed
    - creates: @ROOT@/passed
last: {file.managed: [name: @ROOT@/last, source: 'salt://last']}";

const LOST: &str = "lost the master at @BASE@/master/sock/salar/master.v1";

fn fleet() -> Fleet {
    let mut fleet = Fleet::plan(Make::Salar, "master_timeout: 5").with(&[]);
    fleet.write("states/main.sls", TREE).write("states/last", "two");
    fleet.add_minion("a", Make::Salar, "{request_channel_timeout: 5, request_channel_tries: 1}");
    fleet.await_minion("a");
    fleet
}

/// Gives the job's id, once its return has had to wait on the minion's disk.
fn outage(fleet: &Fleet, signal: &str, cause: &str) -> String {
    let exec = fleet.program(Make::Salar, "salt", "master", "-t 2 --show-jid a state.apply main");
    let mut run = Run::start(fleet, exec);
    run.await_that("the gate is reached", || fleet.path("began").exists());
    fleet.daemons["master"].signal(signal);
    fleet.write("go", "");
    let ran = run.end();
    let jid = ran.stdout.trim().strip_prefix("jid: ").unwrap().to_owned();
    ran.exits(1).says(&format!("{LOST}: {cause}")).never_says("offline");
    ran.says(&format!("the job goes on, and `salar run jobs.lookup_jid {jid}` will show"));
    eventually("the return waits on disk", || {
        fleet.log("a").contains(&format!("waits on disk for the master\" jid={jid}"))
    });
    jid
}

fn await_delivery(fleet: &Fleet) {
    let outbox = fleet.path("a/var/cache/salt/minion/salar/outbox.v1");
    eventually("the outbox is empty", || std::fs::read_dir(&outbox).unwrap().count() == 0);
    // Events keep their order, so this one comes after any of the returns'.
    fleet.call_as("a", "event.send delivered").exits(0);
    fleet.await_event("delivered");
}

fn recovers(fleet: &Fleet, jid: &str) {
    let results = fleet.await_return(jid, "a");
    assert_eq!(fates(&results), "first changed, gate changed, last failed");
    let last = results.as_object().unwrap().values().find(|it| it["__id__"] == "last").unwrap();
    mentions(last, &["salt://last", &format!("the master at 127.0.0.1:{}", fleet.port)]);
    await_delivery(fleet);
    assert_eq!(fleet.events(&format!("salt/job/{jid}/ret/a")).len(), 1);

    fleet.await_minion("a");
    assert_eq!(
        fates(&fleet.ask("a state.apply main")["a"]),
        "first right, gate right, last changed"
    );
    assert_eq!([fleet.read("root/passed"), fleet.read("root/last")], ["\n", "two"]);
}

#[test]
fn killed() {
    let mut fleet = fleet();
    let jid = outage(&fleet, "KILL", "the connection was closed");
    // The minion is held until the events are watched.
    fleet.daemons["a"].signal("STOP");
    fleet.start_master();
    fleet.watch_events();
    fleet.daemons["a"].signal("CONT");
    recovers(&fleet, &jid);
}

#[test]
fn frozen() {
    let mut fleet = fleet();
    fleet.watch_events();
    let jid = outage(&fleet, "STOP", "it was silent for 5s");
    fleet.exec("a cmd.run 'touch @ROOT@/late'").exits(1).says(LOST);
    fleet.daemons["master"].signal("CONT");
    fleet.await_log("master", "was not published\" function=cmd.run");
    recovers(&fleet, &jid);
    assert!(!fleet.path("root/late").exists());
}

#[test]
fn a_frozen_master_s_silence_is_not_taken_for_a_minion_s() {
    let mut fleet = fleet();
    fleet.watch_events();
    fleet.daemons["a"].signal("STOP");
    let line = "manage.down removekeys=True timeout=5";
    let mut run = Run::start(&fleet, fleet.program(Make::Salar, "salt-run", "master", line));
    run.await_that("the ping is out", || fleet.log("events").contains("\"test.ping\""));
    fleet.daemons["master"].signal("STOP");
    fleet.daemons["a"].signal("CONT");
    run.end().exits(1).says(LOST);
    fleet.key("-l accepted --out json").exits(0).says("\"a\"");
}

/// A frozen master has the first copy in its socket, and gets the second from the outbox.
#[test]
fn the_return_of_a_call_that_is_sent_twice_is_stored_once() {
    let mut fleet = fleet();
    fleet.watch_events();
    let master = fleet.daemons["master"].0.id();
    fleet
        .call_as("a", &format!("cmd.run 'kill -s STOP {master}; echo once'"))
        .exits(0)
        .says("once");
    fleet.daemons["master"].signal("CONT");
    await_delivery(&fleet);
    let jobs = fleet.runner("jobs.list_jobs search_function=cmd.run");
    let functions: Vec<_> =
        jobs.as_object().unwrap().values().map(|job| &job["Function"]).collect();
    assert_eq!(functions, [&json!("cmd.run")]);
}
