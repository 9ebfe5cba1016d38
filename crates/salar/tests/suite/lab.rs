//! The real Incus and LXD servers of `dev/lab`, and containers on them that clean up after themselves.
//!
//! It drives them with their own programs, so that it can judge what salar did.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use salar_host::{Host, HostMut};
use salar_incus::{Client, Flavour, Instance};
use serde_json::Value;

use crate::scratch::{Ran, SALAR, Scratch, repository};

/// What `dev/lab env` prints.
pub static VARIABLES: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let printed = Command::new(repository().join("dev/lab")).arg("env").output().unwrap().stdout;
    let words = shlex::split(&String::from_utf8(printed).unwrap()).unwrap();
    words
        .iter()
        .filter_map(|word| word.split_once('='))
        .map(|(a, b)| (a.into(), b.into()))
        .collect()
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Server {
    /// `incus` or `lxd`.
    pub module: &'static str,
    program: &'static str,
}

pub const INCUS: Server = Server { module: "incus", program: "incus" };
pub const LXD: Server = Server { module: "lxd", program: "lxc" };

/// Runs a test on both servers, at the same time.
pub fn on_both(test: impl Fn(Server) + Sync) {
    std::thread::scope(|scope| {
        for server in [INCUS, LXD].into_iter().filter(|server| server.is_up()) {
            let name = format!("{} on {}", current_test(), server.module);
            let test = &test;
            std::thread::Builder::new()
                .name(name)
                .spawn_scoped(scope, move || test(server))
                .unwrap();
        }
    });
}

fn current_test() -> String {
    std::thread::current().name().unwrap_or_default().into()
}

/// A name that nothing else in the lab has. It is short enough for a network.
pub fn unique_name() -> String {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    format!("t{:x}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed))
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(180), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// Whether a test may use the lab's programs, such as Salt. `dev/test quick` forbids that.
pub fn is_offered() -> bool {
    std::env::var_os("SALAR_NO_LAB").is_none()
}

/// What `dev/lab` prints for a program or an image, which it first installs or builds.
pub fn provided(what: &str) -> String {
    let output = Command::new(repository().join("dev/lab")).arg(what).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

/// Whether the server that sets `variable` is up. If not, says that the test is skipped. Under CI it fails instead.
pub fn is_up(server: &str, variable: &str) -> bool {
    let is_up = VARIABLES.contains_key(variable);
    if !is_up && is_offered() {
        let note = format!("{} needs `dev/lab up {server}`\n", current_test());
        assert!(std::env::var_os("CI").is_none(), "{note}");
        std::io::Write::write_all(&mut std::io::stderr(), format!("skipped: {note}").as_bytes())
            .unwrap();
    }
    is_up
}

impl Server {
    pub fn is_up(self) -> bool {
        is_up(self.module, &format!("{}_DIR", self.module.to_uppercase()))
    }

    /// `SOCKET`, `URL`, `SERVER_CERT`, `CERT`, `KEY` or `NETNS`.
    pub fn fact(self, name: &str) -> &'static str {
        &VARIABLES[&format!("LAB_{}_{name}", self.module.to_uppercase())]
    }

    /// The binary, with this server as the default remote of its module. Remotes are read from the
    /// scratch folder's `client/config.yml`.
    pub fn command(self, scratch: &Scratch, line: &str) -> Command {
        let mut command = scratch.command(SALAR, line);
        let prefix = self.module.to_uppercase();
        command.env(format!("{prefix}_SOCKET"), self.fact("SOCKET"));
        command.env(format!("{prefix}_CONF"), scratch.path("client"));
        command.env(format!("{prefix}_GLOBAL_CONF"), scratch.path("client"));
        command
    }

    pub fn salar(self, scratch: &Scratch, line: &str) -> Ran {
        scratch.finish(self.command(scratch, line))
    }

    /// Runs `incus` or `lxc`. `line` is split as a shell would split it.
    pub fn cli(self, line: &str) -> Ran {
        let mut command = Command::new("timeout");
        command.args(["--signal=KILL", "900", self.program]);
        command.env_clear().env("PATH", "/usr/bin:/bin").envs(&*VARIABLES);
        let output = command.arg("-q").args(shlex::split(line).unwrap()).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ran {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// What the API has at a path below `/1.0`, or null.
    pub fn query(self, path: &str) -> Value {
        serde_json::from_str(&self.cli(&format!("query /1.0{path}")).stdout).unwrap_or_default()
    }

    /// Runs this line of [`Server::cli`] when the test ends, however it ends.
    pub fn afterwards(self, line: String) -> Cleanup {
        Cleanup(self, line)
    }

    /// A name for an instance that the test will create.
    pub fn reserve(self) -> Container {
        self.reserve_as(unique_name())
    }

    pub fn reserve_as(self, name: String) -> Container {
        Container {
            server: self,
            _cleanup: self.afterwards(format!("delete --force {name}")),
            name,
        }
    }

    /// A running container with no libc and no Python.
    pub fn busybox(self) -> Container {
        self.launch("busybox")
    }

    /// A booted Debian with systemd and Python, whose apt has nginx-light, cron, sudo, rsync and tree.
    pub fn debian(self) -> Container {
        self.boot("debian -p default -p debs")
    }

    /// Launches an image that has systemd, and waits for it.
    pub fn boot(self, arguments: &str) -> Container {
        let container = self.launch(arguments);
        eventually("systemd has booted", || {
            let state = container.run("systemctl is-system-running --wait").stdout;
            matches!(state.trim(), "running" | "degraded")
        });
        container
    }

    fn launch(self, arguments: &str) -> Container {
        let container = self.reserve();
        self.cli(&format!("launch {arguments} {}", container.name)).exits(0);
        container
    }
}

pub struct Cleanup(Server, String);

impl Drop for Cleanup {
    fn drop(&mut self) {
        // A server may still be busy with an instance that failed to start.
        for _ in 0..5 {
            let ran = self.0.cli(&self.1);
            if ran.status == Some(0) || ran.stderr.contains("not found") {
                break;
            }
            std::thread::sleep(Duration::from_millis(500));
        }
    }
}

pub struct Container {
    pub server: Server,
    pub name: String,
    _cleanup: Cleanup,
}

impl Container {
    /// Runs a shell script inside, as root.
    pub fn run(&self, script: &str) -> Ran {
        self.run_within(900, script)
    }

    /// For a test that is asked again and again. No answer counts as no.
    pub fn holds(&self, test: &str) -> bool {
        self.run_within(20, test).status == Some(0)
    }

    /// `lxc exec` hangs now and then, when a command ends before all its sockets are open.
    fn run_within(&self, seconds: u64, script: &str) -> Ran {
        let process = self.direct().exec(&["sh", "-ec", script], &[]);
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        match process.and_then(|it| it.finish(b"", Duration::from_secs(seconds))) {
            Ok(it) => {
                Ran { status: Some(it.code), stdout: text(&it.stdout), stderr: text(&it.stderr) }
            }
            Err(error) => Ran { status: Some(1), stdout: String::new(), stderr: error.to_string() },
        }
    }

    /// salar's own client for it, on the server's socket.
    pub fn direct(&self) -> Instance {
        self.through(self.server.fact("SOCKET"))
    }

    pub fn through(&self, socket: &str) -> Instance {
        let host = HostMut::new(Host::new());
        let prefix = self.server.module.to_uppercase();
        for (name, value) in
            [("SOCKET", socket), ("CONF", "/nonexistent"), ("GLOBAL_CONF", "/nonexistent")]
        {
            host.set_env(&format!("{prefix}_{name}"), value).unwrap();
        }
        let flavour = if self.server == INCUS { Flavour::Incus } else { Flavour::Lxd };
        let client = Client::new(&host, None, flavour, Some("local"), Some("default"));
        Instance::new(Arc::new(client.unwrap()), &self.name).unwrap()
    }

    /// What the API says of it, or null when it does not exist.
    pub fn describe(&self) -> Value {
        self.server.query(&format!("/instances/{}", self.name))
    }
}
