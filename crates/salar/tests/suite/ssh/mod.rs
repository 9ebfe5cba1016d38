//! Hosts over SSH, on Debian's sshd in a container of the lab.

mod command;
mod confirming;
mod hosts;
mod logging_in;
mod rosters;

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::Value;

use crate::fleet::rig::{Daemon, free_port};
use crate::lab::{Container, INCUS, eventually};
use crate::scratch::{Ran, SALAR, Scratch};

pub const PASSWORD: &str = r#" it's "$ecret" \n"#;

/// Notes each use, and keeps the tester's own configuration and keys out.
const NOTING_SSH: &str = r#"#!/bin/sh
echo login >>@BASE@/logins
{ printf '%s\n' "$@"; env; } >>@BASE@/exposed
exec /usr/bin/ssh -F @BASE@/ssh_config "$@"
"#;

/// The scratch folder's `key` lets `root` and `ann` in, and [`PASSWORD`] lets `ann` in.
pub struct Sshd {
    /// On loopback.
    pub port: u16,
    _relay: Daemon,
    pub container: Container,
}

impl Sshd {
    pub fn start(scratch: &Scratch) -> Option<Self> {
        INCUS.is_up().then(|| Self::on(scratch, INCUS.debian()))
    }

    fn on(scratch: &Scratch, container: Container) -> Self {
        let port = free_port();
        scratch.finish(scratch.command("ssh-keygen", "-q -t ed25519 -N '' -f key")).exits(0);
        let account = shlex::try_quote(&format!("ann:{PASSWORD}")).unwrap().into_owned();
        let prepare = format!(
            "useradd -m ann; printf '%s\\n' {account} | chpasswd
             for home in /root /home/ann; do mkdir -p $home/.ssh; echo '{}' >$home/.ssh/authorized_keys; done
             cat /etc/ssh/ssh_host_ed25519_key.pub",
            scratch.read("key.pub").trim()
        );
        let key = container.run(&prepare).exits(0).stdout.clone();
        scratch.write("known_hosts", &format!("[127.0.0.1]:{port},inner {key}"));
        let mut address = String::new();
        eventually("the container has an address", || {
            let listed = container.run("ip -4 -o address show eth0").stdout;
            address =
                listed.split([' ', '/']).find(|it| it.starts_with("10.")).unwrap_or("").into();
            !address.is_empty()
        });
        let line = format!(
            r"TCP-LISTEN:{port},bind=127.0.0.1,reuseaddr,fork,nodelay 'EXEC:nsenter --net={} socat - TCP\:{address}\:22,nofork'",
            INCUS.fact("NETNS")
        );
        let _relay = Daemon::start(scratch.command("socat", &line), scratch.path("relay.log"));
        eventually("the relay listens", || {
            std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        Self { port, _relay, container }
    }
}

/// A master's configuration in `conf/`, and one server. In its texts, `@AT@` is where that server is.
struct Trial {
    sshd: Sshd,
    scratch: Scratch,
}

impl Trial {
    fn new() -> Option<Self> {
        INCUS.is_up().then(|| Self::on(INCUS.debian()))
    }

    fn on(container: Container) -> Self {
        let scratch = Scratch::new();
        let roots = "file_roots: {base: [@BASE@/states]}\npillar_roots: {base: [@BASE@/pillar]}";
        scratch.write("conf/master", &format!("id: master\nroot_dir: @BASE@/var\n{roots}"));
        let client =
            "IdentityFile none\nUserKnownHostsFile @BASE@/known_hosts\nGlobalKnownHostsFile none\n";
        scratch.write("ssh_config", client).write("bin/ssh", NOTING_SSH).write("logins", "");
        std::fs::set_permissions(scratch.path("bin/ssh"), PermissionsExt::from_mode(0o755))
            .unwrap();
        Self { sshd: Sshd::on(&scratch, container), scratch }
    }

    fn expand(&self, text: &str) -> String {
        text.replace("@AT@", "host: 127.0.0.1, port: @PORT@")
            .replace("@KEY@", "priv: @BASE@/key")
            .replace("@PORT@", &self.sshd.port.to_string())
    }

    fn roster(&self, text: &str) {
        self.scratch.write("conf/roster", &self.expand(text));
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.scratch.command(SALAR, &self.expand(line));
        command.env("PATH", self.scratch.expand("@BASE@/bin:/usr/bin:/bin"));
        command
    }

    fn salar(&self, line: &str) -> Ran {
        self.scratch.finish(self.command(line))
    }

    fn ssh(&self, line: &str) -> Ran {
        self.salar(&format!("ssh -c conf {line}"))
    }

    /// The returns, by id.
    #[track_caller]
    fn ask(&self, line: &str) -> Value {
        let ran = self.ssh(&format!("--static --out json {line}"));
        serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"))
    }

    /// Calls a function on a host with these settings.
    fn with(&self, settings: &str, line: &str) -> Ran {
        self.roster(&format!("box: {{{settings}}}"));
        self.ssh(&format!("--out txt box {line}"))
    }

    /// How often `ssh` has run since this was last asked.
    fn logins(&self) -> usize {
        let count = self.scratch.read("logins").lines().count();
        self.scratch.write("logins", "");
        count
    }

    #[track_caller]
    fn inside(&self, script: &str) -> String {
        self.sshd.container.run(script).exits(0).stdout.clone()
    }
}
