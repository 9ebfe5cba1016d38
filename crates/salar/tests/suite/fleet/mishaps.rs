//! A fleet with broken pillar, wrong clocks, full disks, lost jobs and noisy states.

use std::fs;

use salar_data::map;
use serde_json::json;

use super::rig::{Daemon, Fleet, Make, WAITING_JOB, kill};
use super::stranger::{Stranger, now};
use crate::lab::eventually;
use crate::scratch::{SALAR, is_root};

const BROKEN: &str = "role: {{ oops(";

fn with_pillar(settings: &str, pillar: &str, ids: &[&str]) -> Fleet {
    let fleet = Fleet::plan(Make::Salar, settings);
    fleet.write("pillar/top.sls", "base: {'*': [data]}").write("pillar/data.sls", pillar);
    fleet.with(ids)
}

#[test]
fn a_minion_keeps_its_last_good_pillar_and_with_none_takes_no_pillar_target() {
    let mut fleet = with_pillar("", "role: {{ grains.id }}", &["db", "app"]);
    fleet.write("pillar/data.sls", BROKEN);
    fleet.exec("db saltutil.refresh_pillar");
    assert_eq!(fleet.pinged("-I role:db"), "db");

    fleet.stop("db");
    fleet.start("db", Make::Salar, "salt-minion");
    fleet.await_minion("db");
    assert_eq!(fleet.pinged("-C 'not I@role:db'"), "app");
    fleet.await_log("db", "its target needs the pillar that has not compiled");

    fleet.write(
        "pillar/data.sls",
        "schedule: {tick: {function: file.touch, args: [@ROOT@/tick], seconds: 1}}",
    );
    fleet.await_file("root/tick");
}

#[test]
fn a_blackout_outlasts_a_restart_with_broken_pillar() {
    let mut fleet =
        with_pillar("", "minion_blackout: True\nminion_blackout_whitelist: [test.ping]", &["db"]);
    fleet.write("pillar/data.sls", BROKEN);
    fleet.stop("db");
    fleet.start("db", Make::Salar, "salt-minion");
    fleet.await_minion("db");
    fleet.exec("db test.echo hello").exits(1).says("minion_blackout");
    fleet.write("pillar/data.sls", "role: db");
    fleet.exec("db saltutil.refresh_pillar").exits(0);
    fleet.exec("db test.echo hello").exits(0);
}

#[test]
fn a_job_that_died_with_its_minion_gets_a_failure() {
    let mut fleet = Fleet::of(&["a"]);
    let jid = fleet.send(&format!("a {WAITING_JOB}"));
    fleet.await_file("began");
    let pid = fleet.ask(&format!("a saltutil.find_job {jid}"))["a"]["pid"].clone();
    fleet.daemons.remove("a");
    kill("KILL", &format!("-{pid}"));
    fleet.start("a", Make::Salar, "salt-minion");
    assert!(fleet.await_return(&jid, "a").to_string().contains("the job died with its minion"));
}

#[test]
fn term_job_reports_what_the_run_had_changed() {
    let fleet = Fleet::of(&["a"]);
    fleet.write(
        "states/main.sls",
        "@ROOT@/first: file.managed\nslow: {cmd.run: [name: touch @BASE@/began; sleep 600]}",
    );
    let jid = fleet.send("a state.apply main");
    fleet.await_file("began");
    fleet.exec(&format!("a saltutil.term_job {jid}")).exits(0);
    let returned = fleet.await_return(&jid, "a").to_string();
    assert!(
        returned.contains("@ROOT@/first") && returned.contains("interrupted during `slow`"),
        "{returned}"
    );
}

#[test]
fn a_return_that_is_sent_again_after_a_restart_is_stored_once() {
    let mut fleet = Fleet::of(&[]);
    for _ in 0..2 {
        let load = map! { "cmd" => "_return", "jid" => "req", "fun" => "test.echo", "return" => "x", "ticket" => "one" };
        Stranger::signed_in(&fleet, "odd").ask(load);
        fleet.stop("master");
        fleet.start_master();
    }
    assert_eq!(fleet.runner("jobs.list_jobs").as_object().unwrap().len(), 1);
}

#[test]
fn pillars_that_hang_hold_up_no_other_and_are_stopped() {
    let hang = "a: {{ salt['cmd.run']('sh -c \"echo $$ >@ROOT@/' ~ grains.id ~ '; exec sleep 600\"') if grains.id != 'good' else 1 }}";
    let mut fleet = with_pillar("worker_threads: 1\npillar_timeout: 20", hang, &["good"]);
    fleet.write("states/main.sls", "a: test.nop");
    for id in ["slow1", "slow2", "slow3"] {
        fleet.add_minion(id, Make::Salar, "");
        fleet.await_file(&format!("root/{id}"));
    }
    fleet.exec("good state.apply main").exits(0);
    let pid = fleet.read("root/slow3").trim().parse().unwrap();
    assert!(salar_host::Process::find(pid).is_some());
    fleet.await_log("master", "longer than `pillar_timeout`");
    eventually("the command has ended", || salar_host::Process::find(pid).is_none());
    ["slow1", "slow2", "slow3"].into_iter().for_each(|id| drop(fleet.daemons.remove(id)));
}

#[test]
fn a_minion_with_a_full_disk_runs_the_state_that_frees_it() {
    if !is_root("a small file system") {
        return;
    }
    let mut fleet = Fleet::of(&[]);
    fleet.configure_minion("a", "");
    fleet
        .write("a/var/cache/.keep", "")
        .write("states/main.sls", "@BASE@/a/var/cache/fill: file.absent");
    let line = format!(
        "-m sh -c 'mount -t tmpfs -o size=1M none a/var/cache; exec {SALAR} minion -c a/etc'"
    );
    fleet
        .daemons
        .insert("a".into(), Daemon::start(fleet.command("unshare", &line), fleet.path("a/log")));
    fleet.await_minion("a");
    fleet.exec("a cmd.run 'cat /dev/zero >@BASE@/a/var/cache/fill'").says("No space left");
    fleet.exec("a state.apply main").exits(0).says("removed");
}

#[test]
fn any_clock_will_do_and_an_old_request_is_still_refused() {
    let fleet = Fleet::plan(Make::Salar, "request_server_ttl: 1").with(&[]);
    let mut stranger = Stranger::signed_in(&fleet, "odd");
    let at = |time: u64| map! { "cmd" => "_file_envs", "ts" => time };
    let (recorded, _) = stranger.seal(&at(now() - 86_400));
    assert_ne!(stranger.send(&recorded), "bad load");
    for wait in [2100, 2100, 0] {
        assert_eq!(stranger.send(&recorded), "bad load");
        std::thread::sleep(std::time::Duration::from_millis(wait));
        stranger.knock();
        assert_eq!(stranger.ask(at(now() + 86_400)).to_string(), "['base']");
    }
}

#[test]
fn a_linked_formula_is_served() {
    let fleet = Fleet::of(&["a"]);
    fleet.write("formulas/nginx/init.sls", "a: test.nop").write("formulas/other", "hidden");
    std::os::unix::fs::symlink(fleet.path("formulas/nginx"), fleet.path("states/nginx")).unwrap();
    fleet.exec("a state.apply nginx").exits(0);
    let beside = map! { "cmd" => "_serve_file", "saltenv" => "base", "path" => "nginx/../other" };
    assert!(!Stranger::signed_in(&fleet, "odd").ask(beside).to_string().contains("hidden"));
}

#[test]
fn noisy_states_cost_no_other_result() {
    let fleet = Fleet::of(&["a"]);
    fleet.write(
        "states/main.sls",
        "@ROOT@/first: file.managed
{% for n in range(3) %}
noisy{{ n }}: {cmd.run: [name: 'head -c 17M /dev/zero | tr \"\\0\" x | tee /dev/stderr', output_loglevel: quiet]}
{% endfor %}",
    );
    fleet.exec("--out json --out-file @BASE@/returned a state.apply main").exits(0);
    let returned: serde_json::Value =
        serde_json::from_slice(&fs::read(fleet.path("returned")).unwrap()).unwrap();
    let results: Vec<_> =
        returned["a"].as_object().unwrap().values().map(|it| &it["result"]).collect();
    assert_eq!(json!(results), json!([true, true, true, true]));
}
