use super::{GATED, Run, fates, mentions};
use crate::lab::eventually;
use crate::scratch::{Ran, SALAR, Scratch};
use crate::ssh::Sshd;

fn outage(signal: &str, cause: &str, mend: &str) {
    let scratch = Scratch::with_main(GATED);
    let Some(Sshd { port, container, .. }) = &Sshd::start(&scratch) else { return };
    let host = format!(
        "ssh://root@127.0.0.1:{port}?priv=@BASE@/key&identities_only&known_hosts_file=@BASE@/known_hosts"
    );
    let call =
        || scratch.command(SALAR, &format!("call -c conf --out json --on {host} state.apply main"));
    let returned = |ran: &Ran| {
        serde_json::from_str::<serde_json::Value>(&ran.stdout).unwrap()["127.0.0.1"].clone()
    };
    // The listener and the processes of its sessions.
    let interrupt = |command| {
        container.run("rm -f /began").exits(0);
        let mut run = Run::start(&scratch, command);
        run.await_that("the gate is reached", || container.holds("test -e /began"));
        let find =
            "main=$(systemctl show -p MainPID --value ssh); echo $main $(pgrep -P $main) >/sshds";
        container.run(&format!("{find}; kill -s {signal} $(cat /sshds)")).exits(0);
        let ran = run.end();
        container.run(mend).exits(0);
        eventually("the abandoned command has stopped", || {
            container.holds("! pgrep -f '/bega[n]'")
        });
        ran
    };
    let server = format!("sshd at 127.0.0.1, port {port}");

    scratch.write("conf/minion.d/limits.conf", "agent_timeout: 8");
    let results = returned(interrupt(call()).exits(1));
    assert_eq!(fates(&results), "/first changed, 127.0.0.1 failed");
    let loss = &results["agent_|-127.0.0.1_|-127.0.0.1_|-connected"];
    mentions(loss, &["lost the agent on `127.0.0.1`", &server, cause]);

    let report = interrupt(scratch.command(SALAR, &format!("apply main -c conf --on {host}")));
    report.exits(1).says(&server).says(cause).says("1 already right, 2 not reached, 1 error");

    scratch.write("conf/minion.d/limits.conf", "");
    container.run("test ! -e /last; touch /go").exits(0);
    for fate in ["changed", "right"] {
        let results = returned(scratch.finish(call()).exits(0));
        assert_eq!(fates(&results), format!("/first right, gate {fate}, /last {fate}"));
    }
}

#[test]
fn killed() {
    outage("KILL", "the connection ended", "systemctl restart ssh");
}

#[test]
fn frozen() {
    outage("STOP", "it has been silent for 8 s", "kill -s CONT $(cat /sshds)");
}
