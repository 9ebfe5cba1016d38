//! Whole machines: packages, accounts and services in a container, and minions.

use serde_json::json;

use crate::fleet::rig::{Daemon, Fleet, Make};
use crate::lab::{Container, INCUS, eventually};
use crate::scratch::{Ran, Scratch};

const ROLE: &str = "\
web: {pkg.installed: [pkgs: [nginx-light, tree]]}
staff: {group.present: [name: editors, gid: 1500]}
ann: {user.present: [groups: [editors], shell: /bin/bash]}
daemon: {user.present: [fullname: Changed, remove_groups: False]}
/srv/site/index.html: {file.managed: [contents: hello, user: ann, makedirs: True]}
/etc/nginx/conf.d/site.conf: {file.managed: [contents: 'server { listen 8080; root /srv/site; }']}
Asia/Tokyo: timezone.system
/mnt/scratch: {mount.mounted: [device: tmpfs, fstype: tmpfs, mkmnt: True]}
nginx: {service.running: [enable: True, watch: [file: /etc/nginx/conf.d/site.conf]]}
";

const SURVEY: &str =
    "dpkg -l | grep ^ii; getent passwd; getent group; cat /etc/fstab; ls /srv /home /mnt; readlink /etc/localtime
    findmnt /mnt/scratch || true; ss -ltnH | awk '{ print $4 }' | sort";

const CLOCK: &str = "\
/etc/clock.conf: {file.managed: [contents_pillar: text]}
/etc/systemd/system/clock.service:
  file.managed: [contents: \"[Service]\\nExecStart=/bin/sh -c 'cp /etc/clock.conf /run/loaded; exec sleep 9999'\"]
clock: {service.running: [watch: [file: /etc/clock.conf]]}
";

fn on(container: &Container, scratch: &Scratch, line: &str) -> Ran {
    INCUS.salar(scratch, &format!("{line} -c conf --on incus:{}", container.name))
}

#[test]
fn a_role_is_applied_and_undone() {
    let Some(container) = INCUS.is_up().then(|| INCUS.debian()) else { return };
    let scratch = Scratch::with_main(ROLE);
    let survey = || container.run(SURVEY).exits(0).stdout.clone();
    let before = survey();
    on(&container, &scratch, "apply main").exits(0);
    let after = survey();
    assert!(after.contains(":8080") && after.contains("ann:"), "{after}");
    let ran = on(&container, &scratch, "undo --yes");
    assert_eq!(survey(), before, "{}", ran.stdout);
    ran.exits(0);
    let ran = on(&container, &scratch, "undo --yes");
    assert_eq!(survey(), after, "{}", ran.stdout);

    container.run("echo thesis >/home/ann/thesis; echo work >/mnt/scratch/work").exits(0);
    on(&container, &scratch, "undo --yes").exits(3).says("/home/ann");
    container.run("cat /home/ann/thesis /mnt/scratch/work; ! command -v tree").exits(0);
}

#[test]
fn a_service_that_watched_a_restored_file_is_restarted() {
    let Some(container) = INCUS.is_up().then(|| INCUS.debian()) else { return };
    let scratch = Scratch::with_main(CLOCK);
    for text in ["one", "two"] {
        on(&container, &scratch, &format!("apply main --pillar 'text: {text}'")).exits(0);
    }
    eventually("it has the new text", || container.holds("grep two /run/loaded"));
    on(&container, &scratch, "undo --yes").exits(0).says("clock");
    eventually("it has the old text", || container.holds("grep one /run/loaded"));
    on(&container, &scratch, "history").exits(0).says("undo of 2");
}

#[test]
fn a_service_that_stops_is_started_again_at_systemds_signal() {
    let Some(container) = INCUS.is_up().then(|| INCUS.debian()) else { return };
    let scratch = Scratch::with_main(CLOCK);
    let line = format!(
        "watch main --pillar 'text: one' --interval 1h -c conf --on incus:{}",
        container.name
    );
    let daemon = Daemon::start(INCUS.command(&scratch, &line), scratch.path("log"));
    eventually("it watches", || scratch.read("log").contains("Watching"));
    for stop in [
        "systemctl stop clock || true",
        "systemctl kill --signal KILL clock",
        "echo two >/etc/clock.conf",
    ] {
        container.run(&format!("rm -f /run/loaded; {stop}")).exits(0);
        eventually(stop, || container.holds("grep one /run/loaded && systemctl is-active clock"));
    }
    daemon.stop();
    eventually("the watch has ended there", || container.holds("! pgrep salar"));
}

#[test]
fn a_minion_applies_a_saved_plan_and_undoes_it() {
    let fleet = Fleet::of(&["one", "two"]);
    fleet.write("states/main.sls", "@ROOT@/{{ grains.id }}: {file.managed: [contents: new]}");
    let on_all = |line: &str| fleet.salar(&format!("{line} -c master/etc --on 'minions:*'"));
    on_all("plan main --save plan.json").exits(0);
    fleet.write("root/two", "theirs").salar("apply --plan plan.json").exits(1).says("two");
    assert!(!fleet.path("root/one").exists());
    on_all("plan main --save plan.json").exits(0);
    fleet.salar("apply --plan plan.json --confirm-within 60s").exits(0);
    assert_eq!([fleet.read("root/one"), fleet.read("root/two")], ["new\n"; 2]);
    on_all("history").exits(0).says("1 state changed");
    on_all("undo --yes").exits(0);
    assert!(!fleet.path("root/one").exists() && fleet.read("root/two") == "theirs");

    on_all("apply main").exits(0);
    fleet.write("root/two", "edited");
    on_all("undo --yes").exits(3).says("has changed since").never_says("not reached");

    // Nobody confirms this one.
    fleet
        .exec("one state.converge main confirm_within=1 confirmation=abc")
        .exits(0)
        .says("Succeeded: 1");
    eventually("it goes back", || !fleet.path("root/one").exists());
    assert_eq!(fleet.ask("one state.confirm abc")["one"], json!(false));
}

#[test]
fn a_minion_repairs_drift_and_tells_its_master() {
    let mut fleet = Fleet::of(&[]);
    fleet
        .write("states/main.sls", "@ROOT@/file: {file.managed: [source: 'salt://file']}")
        .write("states/file", "one");
    fleet.watch_events();
    fleet.add_minion("web", Make::Salar, "drift_repair: [main]\ndrift_interval: 3600");
    fleet.await_event("salar/drift/web/applied");
    let is =
        |text: &str| std::fs::read_to_string(fleet.path("root/file")).is_ok_and(|it| it == text);
    fleet.write("root/file", "edited");
    eventually("it is repaired", || is("one"));
    fleet.await_event("salar/drift/web/repaired");
    fleet.await_minion("web");
    fleet.write("states/file", "two");
    fleet.exec("web state.apply main").exits(0);
    eventually("it has compiled again", || fleet.log("web").matches("Watching").count() == 2);
    fleet.write("root/file", "edited");
    eventually("the new tree is kept in place", || is("two"));
}

#[test]
fn a_user_and_the_home_stay_or_go_together() {
    let Some(container) = INCUS.is_up().then(|| INCUS.debian()) else { return };
    let scratch = Scratch::with_main("ann: user.present");
    on(&container, &scratch, "apply main").exits(0);
    container.run("systemd-run --unit busy --uid ann sleep 999").exits(0);
    on(&container, &scratch, "undo --yes").exits(1).says("ann");
    container
        .run("systemctl stop busy; su ann -c 'echo private >~/own'; test -e ~ann/.profile")
        .exits(0);
    on(&container, &scratch, "undo --yes").exits(3).says("it stays for as long as /home/ann does");
    container.run("id ann; test -e ~ann/.profile").exits(0);

    scratch.write("states/main.sls", "ann: {user.absent: [purge: True]}");
    on(&container, &scratch, "apply main").exits(0);
    container.run("useradd newcomer").exits(0);
    on(&container, &scratch, "undo --yes").says("now belongs to newcomer");
    container.run("! test -e /home/ann").exits(0);
}

#[test]
fn a_rollout_over_instances_halts_and_is_taken_back() {
    let Some(containers) = INCUS.is_up().then(|| [(); 3].map(|()| INCUS.busybox())) else { return };
    let scratch = Scratch::with_main("/made: {file.managed: [contents: x]}\n/bad: file.missing");
    containers[1].run("touch /bad").exits(0);
    let on: String = containers.iter().map(|it| format!(" --on incus:{}", it.name)).collect();
    let apply = |flags: &str| INCUS.salar(&scratch, &format!("apply main -c conf {flags} {on}"));
    let made = || containers.each_ref().map(|it| it.holds("test -e /made"));
    apply("--batch 1 --undo-on-failure").exits(1).says("1 machine not reached");
    assert_eq!(made(), [false; 3]);
    apply("--canary 2").exits(1).says("2 machines: ");
    assert_eq!(made(), [true, true, false]);
}
