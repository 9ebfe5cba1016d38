//! A master that goes away in the middle of a job.

use super::rig::{Daemon, Fleet, Make, WAITING_JOB};
use crate::lab::eventually;

#[test]
fn a_return_waits_on_disk_until_the_master_is_back() {
    let mut fleet = Fleet::of(&["a"]);
    let jid = fleet.send(&format!("a {WAITING_JOB}"));
    fleet.await_file("began");
    fleet.daemons.remove("master");
    fleet.write("go", "");
    fleet.await_log("a", "a return waits on disk");
    fleet.daemons.remove("a");

    fleet.start_master();
    fleet.start("a", Make::Salar, "salt-minion");
    assert_eq!(fleet.await_return(&jid, "a"), "done");
    let outbox = fleet.path("a/var/cache/salt/minion/salar/outbox.v1");
    eventually("the outbox is empty", || std::fs::read_dir(&outbox).unwrap().count() == 0);
}

#[test]
fn a_command_waits_through_a_restart_of_the_master() {
    let mut fleet = Fleet::of(&["a"]);
    fleet.write("wait/log", "");
    let mut waiting = Daemon::start(
        fleet.program(Make::Salar, "salt", "master", &format!("a {WAITING_JOB}")),
        fleet.path("wait/log"),
    );
    fleet.await_file("began");
    fleet.daemons.remove("master");
    fleet.write("go", "");
    fleet.start_master();
    assert!(waiting.0.wait().unwrap().success());
    assert_eq!(fleet.log("wait"), "a:\n    done\n");
}

#[test]
fn a_mistake_in_the_settings_of_a_service_stops_its_daemon() {
    let fleet = Fleet::plan(Make::Salar, "reactor: [soon]");
    let master = fleet.program(Make::Salar, "salt-master", "master", "");
    fleet.finish(master).exits(1).says("the master cannot go on").says("`reactor`");
    fleet.configure_minion("web", "master_type: disable\nstartup_states: all");
    let minion = fleet.program(Make::Salar, "salt-minion", "web", "");
    fleet.finish(minion).exits(1).says("the minion cannot go on").says("`startup_states: all`");
}
