//! Plans that group minions, and changes that reach them in waves.

use serde_json::{Value, json};

use super::rig::{Daemon, Fleet};
use crate::lab::eventually;
use crate::scratch::{Ran, SALAR};

/// Each run leaves a line in `runs`, and waits for the file `go`. One whose minion has a file in `bad/` fails.
const TREE: &str = "\
@ROOT@/{{ grains.id }}: {file.managed: [contents: new]}
mark: {cmd.run: [name: 'echo {{ grains.id }} >>@BASE@/runs; until test -e @BASE@/go; do sleep 0.1; done']}
";
const HEALTH: &str = "well: {file.missing: [name: '@BASE@/bad/{{ grains.id }}']}";

fn fleet(count: usize) -> Fleet {
    let ids: Vec<_> = (1..=count).map(|it| format!("m{it:02}")).collect();
    let fleet = Fleet::of(&Vec::from_iter(ids.iter().map(String::as_str)));
    fleet
        .write("states/main.sls", TREE)
        .write("states/health.sls", HEALTH)
        .write("runs", "")
        .write("go", "");
    fleet
}

fn line(words: &str) -> String {
    format!("{words} -c master/etc --on 'minions:*'")
}

fn on_all(fleet: &Fleet, words: &str) -> Ran {
    fleet.salar(&line(words))
}

/// Returns the minions that have run the tree, once for each time, and forgets them.
fn take_runs(fleet: &Fleet) -> Vec<String> {
    let mut runs: Vec<_> = fleet.read("runs").lines().map(String::from).collect();
    fleet.write("runs", "");
    runs.sort();
    runs
}

fn latest(fleet: &Fleet) -> Value {
    fleet.runner("rollout.list")[0].clone()
}

fn steer(fleet: &Fleet, order: &str) -> Ran {
    fleet.run(&format!("rollout.{order} {}", latest(fleet)["id"].as_str().unwrap()))
}

/// Starts a rollout whose first wave does not end before the test writes `go`.
fn start_held(fleet: &Fleet, flags: &str, first_wave: usize) -> Daemon {
    std::fs::remove_file(fleet.path("go")).unwrap();
    let command = fleet.command(SALAR, &line(&format!("apply main {flags}")));
    let terminal = Daemon::start(command, fleet.path("terminal"));
    eventually("the first wave runs", || fleet.read("runs").lines().count() == first_wave);
    terminal
}

#[test]
fn twenty_minions_halt_at_a_failing_canary_and_outlast_a_killed_master() {
    let mut fleet = fleet(20);
    fleet.write("bad/m02", "");
    let ran = on_all(&fleet, "apply main --canary 2 --batch 25% --verify health");
    ran.exits(1).says("Wave 1 of 5: 2 minions").says("m02 failed").says("18 minions not reached");
    assert_eq!(take_runs(&fleet), ["m01", "m02"]);
    assert_eq!(latest(&fleet)["counts"], json!({"changed": 1, "failed": 1, "waiting": 18}));
    steer(&fleet, "cancel").exits(0);
    steer(&fleet, "resume").exits(1).says("which is cancelled");

    let terminal = start_held(&fleet, "--batch 25%", 5);
    terminal.signal("KILL");
    // The first kill comes while a wave runs, and the others wherever they fall.
    for _ in 0..3 {
        fleet.daemons.remove("master").unwrap().signal("KILL");
        fleet.write("go", "");
        let before = fleet.read("runs").len();
        fleet.start_master();
        eventually("it goes on", || {
            fleet.read("runs").len() > before || latest(&fleet)["status"] != "running"
        });
    }
    eventually("it has ended", || latest(&fleet)["status"] != "running");
    assert_eq!(latest(&fleet)["status"], "done", "{}", steer(&fleet, "show").stdout);
    assert_eq!(take_runs(&fleet), Vec::from_iter((1..=20).map(|it| format!("m{it:02}"))));
}

#[test]
fn a_rollout_is_paused_resumed_and_tried_again_after_a_silence() {
    let mut fleet = Fleet::plan(super::rig::Make::Salar, "timeout: 1\ngather_job_timeout: 2")
        .with(&["m01", "m02", "m03"]);
    fleet.write("states/main.sls", TREE).write("runs", "").write("go", "");
    let mut terminal = start_held(&fleet, "--batch 1", 1);
    steer(&fleet, "pause").exits(0);
    // A minion that is at work is not silent, however long it takes.
    std::thread::sleep(std::time::Duration::from_secs(5));
    fleet.write("go", "");
    eventually("the wave has ended", || {
        latest(&fleet)["counts"] == json!({"changed": 1, "waiting": 2})
    });
    assert_eq!(latest(&fleet)["status"], "paused");
    fleet.stop("m02");
    steer(&fleet, "resume").exits(0);
    assert_eq!(terminal.0.wait().unwrap().code(), Some(1));
    assert!(fleet.read("terminal").contains("m02 was silent"), "{}", fleet.read("terminal"));
    fleet.add_minion("m02", super::rig::Make::Salar, "");
    fleet.await_minion("m02");
    steer(&fleet, "resume").exits(0);
    eventually("it is done", || latest(&fleet)["status"] == "done");
    assert_eq!(take_runs(&fleet), ["m01", "m02", "m03"]);
}

#[test]
fn a_failure_takes_back_the_waves_so_far_and_nothing_else() {
    let fleet = fleet(4);
    fleet.write(
        "states/main.sls",
        "@ROOT@/{{ grains.id }}: {file.managed: [contents_pillar: password]}",
    );
    let apply = "apply main --pillar password=rolled-secret";
    fleet.salar(&format!("{apply} -c master/etc --on minions:m01")).exits(0);
    fleet.write("root/m02", "old").write("bad/m03", "");
    let ran = on_all(&fleet, &format!("{apply} --batch 1 --verify health --undo-on-failure"));
    ran.exits(1).says("Undoing wave 2 of 4").never_says("not wholly").never_says("rolled-secret");
    assert_eq!([fleet.read("root/m01"), fleet.read("root/m02")], ["rolled-secret\n", "old"]);
    assert!(!fleet.path("root/m03").exists() && !fleet.path("root/m04").exists());
    assert_eq!(latest(&fleet)["status"], "undone");
    steer(&fleet, "show").exits(0).never_says("rolled-secret");
}

#[test]
fn a_plan_groups_the_minions_and_is_rolled_out_as_saved() {
    let fleet = fleet(3);
    let tree = "same: test.succeed_with_changes\n{% if grains.id == 'm02' %}odd: {file.managed: [name: @ROOT@/odd]}{% endif %}";
    fleet.write("states/main.sls", tree);
    let said = on_all(&fleet, "plan main --save plan.json").exits(0).stdout.clone();
    assert!(
        said.starts_with("3 minions: m01, m02, m03\n~ same ")
            && said.matches("~ same").count() == 1,
        "{said}"
    );
    assert!(
        said.contains("\nOnly m02\n+ odd ") && said.contains("\n2 minions: 1 to change"),
        "{said}"
    );
    fleet.salar("apply --plan plan.json --canary 1").exits(0).says("Wave 2 of 2: 2 minions");
    assert!(fleet.path("root/odd").exists());
    fleet.run("rollout.start '[m01, nobody]'").exits(1).says("`nobody` is no minion");
}

#[test]
fn a_minion_that_missed_its_job_gets_it_again_and_runs_it_once() {
    let mut fleet = Fleet::plan(super::rig::Make::Salar, "timeout: 1\ngather_job_timeout: 2")
        .with(&["m01", "m02"]);
    fleet.write("states/main.sls", TREE).write("runs", "").write("go", "");
    fleet.stop("m02");
    let _terminal = start_held(&fleet, "--batch 2", 1);
    fleet.daemons.remove("master").unwrap().signal("KILL");
    fleet.write("go", "");
    fleet.start_master();
    fleet.add_minion("m02", super::rig::Make::Salar, "");
    eventually("it has ended", || latest(&fleet)["status"] != "running");
    assert_eq!(latest(&fleet)["status"], "done", "{}", steer(&fleet, "show").stdout);
    assert_eq!(take_runs(&fleet), ["m01", "m02"]);
}

#[test]
fn a_late_return_counts_and_an_edited_tree_halts_the_next_wave() {
    let fleet = Fleet::plan(super::rig::Make::Salar, "timeout: 1\ngather_job_timeout: 2")
        .with(&["m01", "m02"]);
    fleet.write("states/main.sls", TREE).write("runs", "").write("go", "");
    fleet.daemons["m01"].signal("STOP");
    on_all(&fleet, "apply main --canary 1")
        .exits(1)
        .says("m01 was silent")
        .says("not known what was applied");
    std::fs::remove_file(fleet.path("go")).unwrap();
    fleet.daemons["m01"].signal("CONT");
    eventually("it runs late", || fleet.read("runs") == "m01\n");
    steer(&fleet, "resume").exits(0);

    fleet.write("states/main.sls", &TREE.replace("new", "untested")).write("go", "");
    eventually("it halts", || latest(&fleet)["status"] != "running");
    assert_eq!(latest(&fleet)["counts"], json!({"changed": 1, "waiting": 1}));
    steer(&fleet, "show").says("has changed since the rollout began");
    steer(&fleet, "resume").exits(0);
    eventually("it is done", || latest(&fleet)["status"] == "done");
    assert_eq!(take_runs(&fleet), ["m01", "m02"]);
}

#[test]
fn a_saved_plan_is_resumed_after_a_part_of_it_was_applied() {
    let fleet = fleet(2);
    let tree = "@ROOT@/{{ grains.id }}: {file.managed: [contents: new]}\nlater: {cmd.run: [name: 'test -e @BASE@/ok']}";
    fleet.write("states/main.sls", tree);
    on_all(&fleet, "plan main --save plan.json").exits(0);
    fleet.salar("apply --plan plan.json --canary 1").exits(1).says("m01 failed");
    fleet.write("ok", "");
    steer(&fleet, "resume").exits(0);
    eventually("it has ended", || latest(&fleet)["status"] != "running");
    assert_eq!(latest(&fleet)["counts"], json!({"changed": 2}));
}

#[test]
fn minions_whose_new_files_or_scripts_differ_stand_out() {
    let fleet = fleet(4);
    let tree = "@ROOT@/new: {file.managed: [contents: {{ 'odd' if grains.id == 'm01' else 'even' }}, mode: {{ 666 if grains.id == 'm02' else 644 }}]}
salt://script: {cmd.script: [template: jinja]}";
    fleet.write("states/main.sls", tree).write("states/script", "echo {{ grains.id == 'm03' }}");
    let ran = on_all(&fleet, "plan main");
    ran.exits(0)
        .says("Only m01")
        .says("Only m02")
        .says("Only m03")
        .says("mode: 0666")
        .says("digest: ");
    ran.never_says("Only m04").never_says("echo");
    on_all(&fleet, "plan main -v").exits(0).says("+odd").never_says("echo");
    for state in [
        "cmd.run: [cwd: /{{ grains.id == 'm01' }}]",
        "file.append: [text: '{{ grains.id == 'm01' }}']",
    ] {
        fleet.write("states/main.sls", &format!("@ROOT@/it: {{{state}}}"));
        on_all(&fleet, "plan main").says("Only m01").says("3 minions: m02");
    }
}
