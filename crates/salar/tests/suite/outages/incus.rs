use super::{GATED, Run, Spare, fates, mentions};
use crate::lab::{INCUS, eventually, unique_name};
use crate::scratch::{SALAR, Scratch};

/// Enough to pass the bound, if each of them waited for as long as the first.
const LATER_STATES: usize = 7;

fn outage(signal: &str, during: &str, after: &str) {
    if !INCUS.is_up() {
        return;
    }
    let (scratch, name) = (Scratch::new(), unique_name());
    let mut spare = Spare::start(&scratch, "incus", None);
    let command = |program: &str, line: &str| {
        let mut command = scratch.command(program, line);
        command.env("INCUS_DIR", scratch.path("spare"));
        command.envs(["INCUS_CONF", "INCUS_GLOBAL_CONF"].map(|it| (it, scratch.path("client"))));
        command
    };
    let inside = |line: &str| scratch.finish(command("incus", &format!("exec {name} -- {line}")));
    let apply = |sls: &str| {
        command(SALAR, &format!("call -c conf --out json state.apply {sls} queue=True"))
    };
    let instance = format!("box: {{incus.present: [name: {name}, image: busybox, running: True]}}");
    scratch.write("states/box.sls", &instance).write("states/inner.sls", GATED).write(
        "states/main.sls",
        &format!(
            "before: {{incus.profile_present: []}}
inner: {{incus.sls_applied: [name: {name}, mods: inner]}}
{{% for n in range({LATER_STATES}) %}}
gone{{{{ n }}}}: incus.absent
{{% endfor %}}"
        ),
    );
    let later = |fate| (0..LATER_STATES).map(|n| format!(", gone{n} {fate}")).collect::<String>();
    scratch.finish(apply("box")).exits(0);

    scratch.write("conf/minion.d/limits.conf", "{agent_timeout: 8, incus: {timeout: 10}}");
    let mut run = Run::start(&scratch, apply("main"));
    run.await_that("the gate is reached", || inside("test -e /began").status == Some(0));
    spare.order(signal);
    let ran = run.end();
    assert_eq!(
        fates(&ran.exits(1).returned()),
        format!("before changed, inner failed{}", later("failed"))
    );
    let (server, inner) = ("Incus at @BASE@/spare/unix.socket", ran.state("inner"));
    mentions(&inner, &[&format!("lost the agent on `{name}`"), server, during]);
    assert_eq!(inner["changes"]["file_|-/first_|-/first_|-managed"]["diff"], "New file");
    mentions(&ran.state("gone6"), &[server, after]);

    spare.order("back");
    scratch.write("conf/minion.d/limits.conf", "");
    eventually("the abandoned command has stopped", || {
        inside("sh -c '! ps | grep -q \"/bega[n]\"'").status == Some(0)
    });
    inside("sh -c 'test ! -e /last && touch /go'").exits(0);
    for fate in ["changed", "right"] {
        let returned = scratch.finish(apply("main")).exits(0).returned();
        assert_eq!(fates(&returned), format!("before right, inner {fate}{}", later("right")));
    }
    assert_eq!(inside("cat /first /last").stdout, "one\ntwo\n");
}

#[test]
fn killed() {
    outage("KILL", "the connection broke", "Connection refused");
}

#[test]
fn frozen() {
    outage("STOP", "silent for", "it was silent for 10s");
}
