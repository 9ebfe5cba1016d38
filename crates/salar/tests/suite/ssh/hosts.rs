//! What a host needs, and what is left on it.

use salar_data::hash::Algorithm;

use super::Trial;
use crate::scratch::SALAR;

#[test]
fn the_binary_is_sent_once_to_a_folder_that_can_run_it() {
    let Some(trial) = Trial::new() else { return };
    let hash = Algorithm::Sha256.hex(&std::fs::read(SALAR).unwrap());
    trial.inside(
        "rm /usr/bin/python3*; mount -t tmpfs -o noexec tmpfs /tmp
         echo 'Keep out' >/etc/issue.net; echo 'Banner /etc/issue.net' >/etc/ssh/sshd_config.d/b.conf; systemctl restart ssh
         echo 'echo Welcome; printf no-newline; echo noise >&2' >/root/.bashrc",
    );
    let ping =
        |settings: &str| trial.with(&format!("@AT@, @KEY@, {settings}"), "-l info test.ping");
    ping("").exits(0).says("sending salar").says("box: True").never_says("Welcome");
    assert_eq!(trial.logins(), 1);
    let kept = "ls -A /var/lib/salar/agent; stat -c '%a %U' /var/lib/salar";
    assert_eq!(trial.inside(kept), format!("{hash}\n700 root\n"));
    ping("").exits(0).never_says("sending salar");
    assert_eq!(trial.logins(), 1);
    for damage in ["echo damage >>", "truncate -s 9999"] {
        trial.inside(&format!("{damage} /var/lib/salar/agent/{hash}"));
        ping("").exits(0).says("sending salar");
        assert!(trial.inside("sha256sum /var/lib/salar/agent/*").starts_with(&hash));
    }
    trial.ssh("--wipe box test.ping").exits(0);
    assert_eq!(trial.inside("find / /run -xdev -name '*salar*'"), "");

    trial.scratch.write("states/main.sls", "/home/ann/own: {file.managed: [contents: text]}");
    trial.with("@AT@, @KEY@, user: ann", "state.apply main").exits(0);
    let made = trial.inside("stat -c '%a %U' /home/ann/own /home/ann/.salar");
    assert_eq!(made, "644 ann\n700 ann\n");
    trial.inside(
        "mkdir /home/ann/.salar/new; mount -t tmpfs -o noexec,uid=1000 tmpfs /home/ann/.salar",
    );
    trial.inside("mkdir -m 777 /var/tmp/salar-1000");
    ping("user: ann").exits(1).says("no program can be kept and run");
    assert_eq!(trial.inside("ls -A /var/tmp/salar-1000; rmdir /var/tmp/salar-1000"), "");
    ping("user: ann").exits(0);
    assert_eq!(trial.inside("ls /var/tmp/salar-1000/agent").trim(), hash);

    ping("thin_dir: /tmp/thin").exits(1).says("no program can be kept and run");
    ping("thin_dir: /home/ann").exits(1).says("belongs to another user");
    ping("thin_dir: \"/opt/a $(b) 'c\"").exits(0);
    assert_eq!(trial.inside("ls /opt; ls /opt/*/salar/agent"), format!("a $(b) 'c\n{hash}\n"));

    let pretend = |system| {
        let script = format!("printf '#!/bin/sh\\necho {system}' >/usr/local/bin/uname");
        trial.inside(&(script + "; chmod +x /usr/local/bin/uname"));
        ping("")
    };
    pretend("FreeBSD amd64").exits(1).says("it runs FreeBSD amd64");
    pretend("Linux s390x").exits(1).says("`salar-s390x`");
    trial.scratch.write("conf/master.d/agent.conf", "agent_binary_dir: @BASE@/bin");
    // The header of such a program, and nothing more: it is sent, and cannot start.
    trial
        .scratch
        .write_bytes("bin/salar-s390x", b"\x7fELF\x02\x02\x01\0\0\0\0\0\0\0\0\0\0\x02\0\x16");
    ping("").exits(1).says("sending salar");
    assert_eq!(trial.inside("cat /var/lib/salar/agent/.[0-9a-f]* | wc -c"), "20\n");
}
