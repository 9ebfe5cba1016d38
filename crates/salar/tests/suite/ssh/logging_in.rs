//! Keys, passwords, host keys and jump hosts.

use std::net::TcpListener;

use super::{PASSWORD, Trial};
use crate::fleet::rig::Daemon;
use crate::lab::eventually;

const WHO: &str = "cmd.run 'id -un'";

#[test]
fn every_kind_of_credential_logs_in_and_stays_secret() {
    let Some(trial) = Trial::new() else { return };
    let (scratch, quoted) = (&trial.scratch, serde_json::to_string(PASSWORD).unwrap());
    trial.with("@AT@, user: ann", WHO).exits(1).says("Permission denied");
    trial.with("@AT@, user: ann, passwd: wrong", WHO).exits(1).says("Permission denied");
    trial.with(&format!("@AT@, user: ann, passwd: {quoted}"), WHO).exits(0).says("box: ann");

    trial.roster("box: {@AT@, user: ann}");
    let mut asking = trial.command("ssh -c conf --askpass box test.ping");
    asking.stdin(std::fs::File::open(scratch.write("typed", PASSWORD).path("typed")).unwrap());
    scratch.finish(asking).exits(0);
    let mut from_environment =
        trial.command("call -c conf --on ssh://ann@127.0.0.1:@PORT@ test.ping");
    from_environment.env("SALAR_SSH_PASSWD", PASSWORD);
    scratch.finish(from_environment).exits(0);

    let tool = |program: &str, line: &str| {
        let mut command = scratch.command(program, line);
        command.env("SSH_AUTH_SOCK", scratch.path("agent"));
        command
    };
    let _agent = Daemon::start(tool("ssh-agent", "-D -a agent"), scratch.path("agent.log"));
    scratch.await_file("agent");
    scratch.finish(tool("ssh-add", "key")).exits(0);
    for (settings, status) in [("priv: agent-forwarding", 0), ("identities_only: true", 1)] {
        trial.roster(&format!("box: {{@AT@, user: ann, {settings}}}"));
        let mut command = trial.command("ssh -c conf box test.ping");
        command.env("SSH_AUTH_SOCK", scratch.path("agent"));
        scratch.finish(command).exits(status);
    }

    std::fs::copy(scratch.path("key"), scratch.path("100% locked")).unwrap();
    scratch.finish(tool("ssh-keygen", "-q -p -a 1 -N open-ecret -f '100% locked'")).exits(0);
    let locked = "@AT@, user: ann, priv: '@BASE@/100% locked'";
    trial.with(locked, WHO).exits(1).says("Permission denied");
    trial.with(&format!("{locked}, priv_passwd: open-ecret"), WHO).exits(0).says("box: ann");

    trial.inside("apt-get -qq update; apt-get -qq install sudo; echo 'ann ALL=(ALL) ALL' >/etc/sudoers.d/ann");
    let sudo = "@AT@, @KEY@, user: ann, sudo: true";
    trial.with(sudo, WHO).exits(1).says("a password is required");
    trial.with(&format!("{sudo}, passwd: wrong"), WHO).exits(1).says("incorrect password");
    let ran =
        trial.with(&format!("{sudo}, passwd: {quoted}"), "-l trace cmd.run 'id -un; ps axeww'");
    ran.exits(0).says("box: root").never_says("ecret");
    trial.inside("echo 'ann ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ann");
    trial.with(sudo, WHO).exits(0).says("box: root");
    trial.inside("useradd homeless");
    trial.with(&format!("{sudo}, sudo_user: homeless"), WHO).exits(0).says("box: homeless");
    assert!(!scratch.read("exposed").contains("ecret"));

    // The jump host is the same server, under another name.
    let jump = "Host hop\nHostName 127.0.0.1\nPort @PORT@\nUser ann\n";
    scratch.write("ssh_config", &(scratch.read("ssh_config") + &trial.expand(jump)));
    let far = format!(
        "host: 127.0.0.1, user: ann, passwd: {quoted}, ssh_options: [ProxyJump=hop, HostKeyAlias=inner]"
    );
    // It would take the password, and so has not been told it.
    trial.with(&far, WHO).exits(1).says("Permission denied");
    scratch.write("ssh_config", &(scratch.read("ssh_config") + "IdentityFile @BASE@/key\n"));
    trial.with(&far, "cmd.run 'printenv SSH_CLIENT'").exits(0).says("box: 127.0.0.1 ");
}

#[test]
fn sudo_works_under_strict_defaults_and_a_wrong_password_counts_once() {
    let Some(trial) = Trial::new() else { return };
    trial.inside("apt-get -qq update; apt-get -qq install sudo; useradd -m bob");
    trial
        .scratch
        .write("pillar/top.sls", "base: {'*': [data]}")
        .write("pillar/data.sls", "word: hunter2");
    let quoted = serde_json::to_string(PASSWORD).unwrap();
    let with = |defaults: &str, tag: &str, settings: &str| {
        trial.inside(&format!(
            "printf 'Defaults {defaults}\\nann ALL=(ALL) {tag} ALL\\n' >/etc/sudoers.d/ann"
        ));
        let settings = format!("@AT@, @KEY@, user: ann, sudo: true, passwd: {quoted}, {settings}");
        trial.with(
            &settings,
            "cmd.run 'echo $(id -un) {{ pillar.word }}' template=jinja python_shell=True",
        )
    };
    for tag in ["", "NOPASSWD:"] {
        with("log_input, !compress_io", tag, "").exits(0).says("root hunter2");
    }
    assert_eq!(trial.inside("find /var/log/sudo-io -name stdin | xargs cat | xargs").trim(), "");
    with("timestamp_timeout=0", "", "").exits(0).says("root hunter2");
    with("timestamp_timeout=0", "", "sudo_user: bob").exits(0).says("bob hunter2");
    with("requiretty", "", "").exits(1).says("must have a tty");
    with("requiretty", "", "tty: true").exits(0).says("root hunter2");
    with("requiretty", "NOPASSWD:", "tty: true, sudo_user: bob").exits(0).says("bob hunter2");

    trial.inside(
        "sed -i '1i auth optional pam_exec.so /bin/sh -c [echo >>/tmp/attempts]' /etc/pam.d/common-auth
         sed -i '1i KbdInteractiveAuthentication yes' /etc/ssh/sshd_config; systemctl restart ssh
         echo 'ann ALL=(ALL) ALL' >/etc/sudoers.d/ann; install -m 666 /dev/null /tmp/attempts",
    );
    trial.with("@AT@, user: ann, passwd: wrong", WHO).exits(1).says("Permission denied");
    assert_eq!(trial.inside("wc -l </tmp/attempts"), "1\n");
}

#[test]
fn host_keys_are_checked_and_silence_is_given_up_on() {
    let Some(trial) = Trial::new() else { return };
    let scratch = &trial.scratch;
    let raw = |settings: &str| trial.with(&format!("@AT@, @KEY@, {settings}"), "-r true");
    let unknown = "known_hosts_file: '@BASE@/other hosts'";
    trial
        .with(&format!("@AT@, @KEY@, {unknown}"), "test.ping")
        .exits(1)
        .says("Host key verification failed");
    raw(&format!("{unknown}, passwd: any")).exits(255).says("Host key verification failed");
    raw(&format!("{unknown}, no_host_keys: true")).exits(0);
    assert!(!scratch.path("other hosts").exists());
    raw(&format!("{unknown}, ignore_host_keys: true")).exits(0);
    raw(unknown).exits(0);
    scratch.write(
        "other hosts",
        &trial.expand(&format!("[127.0.0.1]:@PORT@ {}", scratch.read("key.pub"))),
    );
    raw(unknown).exits(255).says("HAS CHANGED");

    raw("keepalive_interval: 7, keepalive_count_max: 2").exits(0);
    assert!(scratch.read("exposed").contains("ServerAliveInterval=7\n-o\nServerAliveCountMax=2\n"));
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let mute =
        format!("host: 127.0.0.1, port: {}, timeout: 1", silent.local_addr().unwrap().port());
    trial.with(&mute, "test.ping").exits(1).says("cannot start the agent on `box`");
    trial.inside("echo 'sleep 600' >/root/.bashrc");
    trial.with("@AT@, @KEY@, timeout: 1", "test.ping").exits(1).says("silent for 2 s");

    // A controller that dies takes its commands with it.
    trial.roster("box: {@AT@, @KEY@, user: ann}");
    let running = trial.command("ssh -c conf box cmd.run 'sleep 4321'");
    let controller = Daemon::start(running, scratch.path("log"));
    let sleeps = || trial.sshd.container.run("pgrep -xf 'sleep 4321'").status == Some(0);
    eventually("the command runs", sleeps);
    controller.signal("KILL");
    eventually("the command has ended", || !sleeps());
    eventually("its files are gone", || trial.inside("ls -A /home/ann/.salar/cache").is_empty());
}
