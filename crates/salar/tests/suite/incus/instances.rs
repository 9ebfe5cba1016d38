use serde_json::json;

use super::{Trial, change, created, deleted, status};
use crate::lab::{INCUS, eventually, on_both};

#[test]
fn keys_and_devices_are_added_changed_and_removed() {
    on_both(|server| {
        let trial = Trial::new(server);
        trial.fails("present", "", "`image` is not set");
        trial.fails("present", "image: nothing/here", "has no image `nothing/here`");
        trial.fails("present", "image: busybox, profiles: [nothing]", "profile `nothing` does not");
        let nic = "eth0: {type: nic, name: eth0, network: labbr0";
        let first = "image: busybox, profiles: [default, debs], description: kept, \
                     limits: {processes: 50}, config: {user.a: 1, user.b: True, user.c: ''}";
        trial.converges("present", &format!("{first}, devices: {{{nic}}}}}"), created("busybox"));
        let found = trial.container.describe();
        assert_eq!(
            (&found["status"], &found["profiles"]),
            (&json!("Stopped"), &json!(["default", "debs"]))
        );
        assert_eq!(found["config"]["limits.processes"], "50");

        let old = json!({"type": "nic", "name": "eth0", "network": "labbr0"});
        let mut new = old.clone();
        new["boot.priority"] = 3.into();
        trial.converges(
            "present",
            &format!("config: {{user.a: null, user.d: x}}, devices: {{{nic}, boot.priority: 3}}}}"),
            json!({
                "config": {"user.a": change("1", ()), "user.d": change((), "x")},
                "devices": {"eth0": change(old, new.clone())},
            }),
        );
        new["boot.priority"] = "3".into();
        trial.converges(
            "present",
            "devices: {eth0: null}",
            json!({"devices": {"eth0": change(new, ())}}),
        );

        let before = trial.container.describe();
        assert_eq!(
            (&before["config"]["user.b"], &before["description"]),
            (&json!("true"), &json!("kept"))
        );
        trial.fails("present", "config: {user.e: 1}, devices: {d: {path: /x}}", "has no `type`");
        trial.fails("present", "config: {user.e: 1, no.such.key: 1}", "no.such.key");
        trial.fails("present", "config: {user.e: [1]}", "expected text");
        trial.fails("present", "config: {limits.cpu: 1}, limits: {cpu: 2}", "in both");
        assert_eq!(trial.container.describe(), before);

        let otherwise = "image: debian, profiles: [default], type: virtual-machine";
        let ran = trial.state("present", otherwise, "");
        ran.exits(0).says("which is not `debian`").says("[default, debs]").says("is a container");
        trial.state("present", first, "").exits(0).never_says("warning");

        trial.cli("profile remove @N@ debs").exits(0);
        let added = json!({"profiles": change(json!(["default"]), json!(["default", "debs"]))});
        trial.converges("present", "profiles: [default, debs]", added);
    });
}

#[test]
fn every_status_is_understood() {
    on_both(|server| {
        let trial = Trial::new(server);
        trial.fails("running", "", "does not exist");
        trial.fails("stopped", "", "does not exist");
        let fingerprint = trial.query("/images/aliases/busybox")["target"].clone();
        let image = &fingerprint.as_str().unwrap()[..12];
        let online = format!("image: '{image}', running: True, wait_for_network: True");
        trial.converges("present", &online, created(image));
        assert!(trial.returns("addresses @N@")["ipv4"].as_str().unwrap().starts_with("10.77.0."));
        trial.fails("present", "wait_for_network: ipv6, network_timeout: 0.2", "got no address");

        // LXD 5.0 has no such status.
        if server == INCUS {
            trial.cli("config set @N@ volatile.last_state.ready=true").exits(0);
            assert_eq!(trial.container.describe()["status"], "Ready");
            assert_eq!(trial.state("running", "", "").state("@N@")["changes"], json!({}));
        }
        trial.cli("pause @N@").exits(0);
        trial.converges("running", "", status("Frozen", "Running"));
        trial.cli("pause @N@").exits(0);
        trial.converges("stopped", "timeout: 120", status("Frozen", "Stopped"));
        trial.converges("present", "running: True", status("Stopped", "Running"));
        trial.fails("absent", "force: False", "is not stopped");
        trial.cli("config set @N@ security.protection.delete=true").exits(0);
        trial.fails("absent", "", "security.protection.delete");
        trial.cli("config unset @N@ security.protection.delete").exits(0);
        trial.container.run("true").exits(0);
        trial.converges("absent", "", deleted());
        assert!(trial.container.describe().is_null());
    });
}

#[test]
fn an_ephemeral_instance_can_be_deleted_or_made_lasting() {
    on_both(|server| {
        let trial = Trial::new(server);
        let ephemeral = "image: busybox, ephemeral: True, running: True";
        trial.fails("present", "image: busybox, ephemeral: True, running: False", "cannot be kept");
        trial.converges("present", ephemeral, created("busybox"));
        trial.converges("absent", "", deleted());
        trial.state("present", ephemeral, "").exits(0);
        trial.fails("present", "running: False", "stopping it would delete it");
        trial.converges("present", "ephemeral: False", json!({"ephemeral": change(true, false)}));
        trial.converges("stopped", "force: True", status("Running", "Stopped"));
    });
}

#[test]
fn a_shutdown_that_takes_too_long_fails() {
    on_both(|server| {
        let trial = Trial::new(server);
        let init =
            r##"{target_file: /sbin/init, content: "#!/bin/sh\nexec sleep 9999", mode: 755}"##;
        trial
            .state("present", &format!("image: busybox, running: True, files: [{init}]"), "")
            .exits(0);
        trial.fails("stopped", "timeout: 1", "cannot stop");
        assert_eq!(trial.container.describe()["status"], "Running");
    });
}

#[test]
fn files_are_there_before_the_first_start_and_are_kept_so() {
    on_both(|server| {
        let trial = Trial::new(server);
        trial.scratch.write("states/inittab", "::sysinit:/bin/cp '/etc/a&b/c/key' /seen\n");
        let files = "image: busybox, running: True, files: [
            {target_file: /etc/inittab, source: 'salt://inittab'},
            {target_file: '/etc/a&b/c/key', content: hush, uid: 7, gid: 8, mode: '0640', create_directories: True}]";
        trial.converges("present", files, created("busybox"));
        eventually("init has read the file", || trial.container.run("cat /seen").stdout == "hush");
        let described =
            || trial.container.run("cd /etc/a*b; stat -c '%u %g %a' c c/key; cat c/key").stdout;
        assert_eq!(described(), "7 8 755\n7 8 640\nhush");

        trial.container.run("cd /etc/a*b/c; echo x >key; chmod 600 key; chown 0 key").exits(0);
        trial.state("present", files, "test=True").never_says("hush");
        let drift =
            json!({"content": "replaced", "uid": change(0, 7), "mode": change("0600", "0640")});
        trial.converges("present", files, json!({"files": {"/etc/a&b/c/key": drift}}));
        assert_eq!(described(), "7 8 755\n7 8 640\nhush");

        trial.fails("present", "files: [{target_file: /no/x, content: x}]", "/no does not exist");
        trial.fails("present", "files: [{target_file: /etc, content: x}]", "is a folder");
        trial.fails("present", "files: [{target_file: /x}]", "either `content` or `source`");
        trial.fails("present", "files: [{target_file: /x, content: x, mdoe: 1}]", "`mdoe`");

        trial.cli("stop --force @N@").exits(0);
        let new = json!({"files": {"/new": {"content": "created"}}});
        trial.converges("present", "files: [{target_file: /new, content: ''}]", new);
        assert_eq!(trial.container.describe()["status"], "Stopped");
    });
}

#[test]
fn a_failed_start_still_reports_the_creation() {
    on_both(|server| {
        let trial = Trial::new(server);
        let broken = "image: busybox, running: True, config: {raw.lxc: lxc.init.cmd=/none}";
        let state = trial.state("present", broken, "").state("@N@");
        assert_eq!((&state["result"], &state["changes"]), (&json!(false), &created("busybox")));
    });
}

#[test]
fn a_server_that_is_not_in_a_cluster_refuses_a_target() {
    on_both(|server| {
        Trial::new(server).fails("present", "image: busybox, target: two", "clustered")
    });
}
