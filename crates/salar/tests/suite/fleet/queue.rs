//! `--queue-for`: jobs that wait for minions which are offline.

use serde_json::json;

use super::rig::{Fleet, Make, WAITING_JOB, free_port, installed};
use super::shared_store::start_postgres;
use crate::lab::eventually;

/// Queues two jobs for `late`, which gets each once and in order, across restarts of both sides.
fn queue_across_restarts(mut fleet: Fleet, make: Make) {
    fleet.add_minion("late", make, "");
    fleet.await_minion("late");
    fleet.stop("late");
    let first = "cmd.run 'sleep 1; echo first $WORD >>@ROOT@/ran' env='{WORD: swordfish}'";
    fleet.exec(&format!("-t 0.2 --queue-for 1h late {first}")).exits(1).says("[Queued]");
    let last = fleet.send("--queue-for 2d 'la*' cmd.run 'echo second >>@ROOT@/ran'");
    assert_eq!(fleet.runner("offline.list")[&last]["Minions"], json!(["late"]));
    fleet.stop("master");
    fleet.start_master();
    fleet.start("late", make, "salt-minion");
    fleet.await_return(&last, "late");
    assert_eq!(fleet.runner("offline.list"), json!({}));
    fleet.stop("master");
    fleet.stop("late");
    fleet.start_master();
    fleet.start("late", make, "salt-minion");
    fleet.exec("--queue-for 1h late cmd.run 'echo third >>@ROOT@/ran'").exits(0);
    assert_eq!(fleet.read("root/ran"), "first swordfish\nsecond\nthird\n");
}

#[test]
fn a_queued_job_runs_once_when_its_minion_is_back() {
    queue_across_restarts(Fleet::of(&[]), Make::Salar);
}

#[test]
#[ignore = "dev/test full runs it"]
fn a_queued_job_reaches_salts_minion() {
    queue_across_restarts(Fleet::of(&[]), Make::Salt);
}

#[test]
fn an_older_store_in_postgresql_gets_the_queue() {
    let port = free_port();
    let store = format!("job_store: postgresql://salar:hunter2@127.0.0.1:{port}/postgres");
    let mut fleet = Fleet::plan(Make::Salar, &store);
    start_postgres(&mut fleet, port, "");
    let mut fleet = fleet.with(&["a"]);
    let jid = fleet.send("a test.echo kept");
    fleet.await_return(&jid, "a");
    fleet.stop("master");
    let older = "DROP TABLE queued, queued_jobs, unforwarded, machines, runs, outcomes, results, census, plans, audit; \
                 UPDATE schema_version SET version = 2";
    let line = format!("-c '{older}' postgresql://salar:hunter2@127.0.0.1:{port}/postgres");
    fleet.finish(fleet.command(installed("postgres").join("psql"), &line)).exits(0);
    fleet.start_master();
    assert_eq!(fleet.await_return(&jid, "a"), "kept");
    queue_across_restarts(fleet, Make::Salar);
}

#[test]
fn a_job_that_runs_is_not_sent_again() {
    let mut fleet = Fleet::of(&["a"]);
    let jid = fleet.send(&format!("--queue-for 1h a {WAITING_JOB}"));
    fleet.await_file("began");
    std::fs::remove_file(fleet.path("began")).unwrap();
    let next = fleet.send("--queue-for 1h a test.ping");
    fleet.stop("master");
    fleet.start_master();
    fleet.await_minion("a");
    assert_eq!(fleet.runner("offline.list")[&next]["Function"], "test.ping");
    fleet.write("go", "");
    assert_eq!(fleet.await_return(&jid, "a"), "done");
    assert_eq!(fleet.await_return(&next, "a"), true);
    assert!(!fleet.path("began").exists());
}

#[test]
fn a_job_leaves_the_queue_when_it_is_no_longer_meant() {
    let mut fleet = Fleet::plan(Make::Salar, "keep_jobs_seconds: 3").with(&["b"]);
    fleet.add_minion("a", Make::Salar, "grains: {role: web}");
    fleet.await_minion("a");
    fleet.stop("a");
    fleet.stop("b");
    let touch = "cmd.run 'touch @ROOT@/ran' password=swordfish";
    let expired = fleet.send(&format!("--queue-for 1s a {touch}"));
    let cancelled = fleet.send(&format!("--queue-for 1h a {touch}"));
    fleet.send(&format!("--queue-for 1h -G role:web {touch}"));
    fleet.send(&format!("--queue-for 1h b {touch}"));
    let kept = fleet.send("--queue-for 1h a test.ping");
    let later = fleet.send("a test.ping");
    assert_eq!(fleet.runner(&format!("offline.cancel {cancelled}")), json!(["a"]));
    fleet.key("-y -d b").exits(0);
    let is_stored =
        |fleet: &Fleet, jid: &str| fleet.runner(&format!("jobs.list_job {jid}"))["Error"].is_null();
    eventually("a later job has expired", || !is_stored(&fleet, &later));
    assert!(is_stored(&fleet, &kept));
    assert_eq!(fleet.runner("offline.list").as_object().unwrap().len(), 2);
    fleet.finish(fleet.command("grep", "-r swordfish master/var")).exits(1);

    fleet.watch_events();
    fleet.add_minion("a", Make::Salar, "grains: {role: db}");
    fleet.await_event(&format!("salt/job/{kept}/ret/a"));
    fleet.await_event(&format!("salt/job/{expired}/expired/a"));
    assert!(!fleet.path("root/ran").exists());

    fleet.exec("--queue-for soon a test.ping").exits(2).says("12h or 7d");
    fleet.exec("--queue-for 0 a test.ping").exits(1).says("a second at least");
    fleet.exec("--queue-for 1h -b 1 a test.ping").exits(2);
}

#[test]
fn a_queued_job_is_held_against_the_blacklist_of_the_day_it_is_sent() {
    let mut fleet = Fleet::of(&["late"]);
    fleet.stop("late");
    fleet.send("--queue-for 1h late cmd.run 'touch @ROOT@/ran'");
    let last = fleet.send("--queue-for 1h late test.ping");
    fleet.stop("master");
    fleet.write("master/etc/master.d/no.conf", "publisher_acl_blacklist: {modules: [cmd]}");
    fleet.start_master();
    fleet.start("late", Make::Salar, "salt-minion");
    fleet.await_return(&last, "late");
    assert!(!fleet.path("root/ran").exists());
}
