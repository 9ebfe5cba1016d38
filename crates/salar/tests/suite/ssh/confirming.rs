//! Runs that undo themselves unless the controller reaches the host again.

use super::Trial;
use crate::fleet::rig::Daemon;
use crate::lab::{INCUS, eventually, provided};

const SSHD: &str = "\
/etc/ssh/sshd_config.d/strict.conf: {file.managed: [contents: DenyUsers root]}
ssh: {service.running: [watch: [file: /etc/ssh/sshd_config.d/strict.conf]]}
";

fn trial(tree: &str) -> Option<Trial> {
    let trial = INCUS.is_up().then(|| Trial::on(INCUS.boot(&provided("twin"))))?;
    trial.roster("box: {@AT@, @KEY@, user: root}");
    trial.scratch.write(
        "states/main.sls",
        &format!("/etc/marker: {{file.managed: [contents: new]}}\n{tree}"),
    );
    Some(trial)
}

fn await_way_back(trial: &Trial) {
    eventually("the run is undone", || trial.sshd.container.holds("! test -e /etc/marker"));
    eventually("the host lets root in", || trial.ssh("box test.ping").status == Some(0));
}

#[test]
fn a_run_that_is_confirmed_stays() {
    let Some(trial) = trial("") else { return };
    trial.salar("apply main -c conf --on box --confirm-within 60s").exits(0);
    eventually("the guard has ended", || {
        trial.sshd.container.holds("! pgrep -f 'salar.* guar[d]'")
    });
    assert_eq!(trial.inside("cat /etc/marker"), "new\n");
    trial.salar("undo --yes -c conf --on box").exits(0);
    trial.inside("! test -e /etc/marker");
}

#[test]
fn a_run_that_locks_the_controller_out_of_sshd_goes_back() {
    let Some(trial) = trial(SSHD) else { return };
    trial.salar("apply main -c conf --on box --confirm-within 5s").exits(1).says("undo");
    await_way_back(&trial);
    trial.salar("history -c conf --on box").exits(0).says("undone by 2");
}

#[test]
fn a_run_that_closes_the_firewall_goes_back() {
    let by_state = "wall: {iptables.append: [chain: INPUT, protocol: tcp, dport: 22, jump: DROP]}";
    let by_command = "wall: {cmd.run: [name: iptables -P INPUT DROP]}";
    for tree in [by_state, by_command] {
        let Some(trial) = trial(tree) else { return };
        trial.salar("apply main -c conf --on box --confirm-within 5s").exits(1).says("undo");
        await_way_back(&trial);
        trial.inside("! iptables -S | grep DROP");
    }
}

#[test]
fn a_run_whose_controller_is_killed_goes_back() {
    let Some(trial) = trial("slow: {cmd.run: [name: sleep 3]}") else { return };
    let command = trial.command("apply main -c conf --on box --confirm-within 5s");
    let controller = Daemon::start(command, trial.scratch.path("log"));
    eventually("the run has begun", || trial.sshd.container.holds("pgrep -x sleep"));
    controller.signal("KILL");
    await_way_back(&trial);
}
