//! Starts masters and minions in a scratch folder, and ends them when the test does.

use std::collections::BTreeMap;
use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::lab::eventually;
use crate::scratch::{Ran, SALAR, Scratch, repository};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Make {
    Salar,
    Salt,
    Salt3006,
}

impl Make {
    /// The folder of Salt's programs.
    pub fn programs(self) -> PathBuf {
        installed(if self == Self::Salt3006 { "salt-3006" } else { "salt" })
    }
}

/// The folder that `dev/lab NAME` prints.
pub fn installed(name: &'static str) -> PathBuf {
    static FOLDERS: Mutex<BTreeMap<&str, PathBuf>> = Mutex::new(BTreeMap::new());
    let install = || {
        let output = Command::new(repository().join("dev/lab")).arg(name).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().into()
    };
    FOLDERS.lock().unwrap().entry(name).or_insert_with(install).clone()
}

/// One that nothing listens on, below those that the system gives to clients.
pub fn free_port() -> u16 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let candidate = || {
        (12_000 + (std::process::id() * 499 + NEXT.fetch_add(1, Ordering::Relaxed)) % 20_000) as u16
    };
    std::iter::repeat_with(candidate)
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

/// A process in a group of its own.
pub struct Daemon(pub Child);

impl Daemon {
    pub fn start(mut command: Command, log: PathBuf) -> Self {
        let log = File::options().create(true).append(true).open(log).unwrap();
        command.stdout(log.try_clone().unwrap()).stderr(log);
        Self::spawn(command)
    }

    pub fn spawn(mut command: Command) -> Self {
        Self(command.process_group(0).spawn().unwrap())
    }

    pub fn signal(&self, signal: &str) {
        kill(signal, &self.0.id().to_string());
    }

    pub fn stop(mut self) -> ExitStatus {
        self.signal("TERM");
        let end = Instant::now() + Duration::from_secs(20);
        while self.0.try_wait().unwrap().is_none() && Instant::now() < end {
            std::thread::sleep(Duration::from_millis(10));
        }
        self.0.try_wait().unwrap().unwrap_or_else(|| panic!("it did not stop"))
    }
}

pub fn kill(signal: &str, who: &str) {
    Command::new("/bin/bash")
        .args(["-c", r#"kill -s "$0" -- "$1""#, signal, who])
        .stderr(Stdio::null())
        .status()
        .unwrap();
}

impl Drop for Daemon {
    fn drop(&mut self) {
        kill("KILL", &format!("-{}", self.0.id()));
        self.0.wait().unwrap();
    }
}

/// A master's folder is `master/`, and a minion's is its id. Each has `etc/` and `log`.
pub struct Fleet {
    pub daemons: BTreeMap<String, Daemon>,
    pub make: Make,
    /// That of requests.
    pub port: u16,
    pub scratch: Scratch,
}

impl std::ops::Deref for Fleet {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Fleet {
    /// Nothing runs yet. `settings` are added to the master's.
    pub fn plan(make: Make, settings: &str) -> Self {
        let mut fleet = Self { daemons: BTreeMap::new(), make, port: 0, scratch: Scratch::new() };
        fleet.port = fleet.configure_master("master", settings);
        fleet
    }

    /// A salar master that accepts every key, and salar minions.
    pub fn of(ids: &[&str]) -> Self {
        Self::plan(Make::Salar, "").with(ids)
    }

    /// Starts the master, and salar minions.
    pub fn with(mut self, ids: &[&str]) -> Self {
        self.start_master();
        ids.iter().for_each(|id| self.add_minion(id, Make::Salar, ""));
        ids.iter().for_each(|id| self.await_minion(id));
        self
    }

    fn common(&self, name: &str) -> String {
        let host = salar_host::Host::new();
        let user = &host.user_by_id(host.uid()).unwrap().name;
        format!(
            "root_dir: @BASE@/{name}\nsock_dir: /sock\nuser: {user}\nenable_fqdns_grains: False\n"
        )
    }

    /// Gives the port of its requests.
    pub fn configure_master(&self, name: &str, settings: &str) -> u16 {
        let (publish, port) = (free_port(), free_port());
        let own = format!(
            "interface: 127.0.0.1\npublish_port: {publish}\nret_port: {port}\nauto_accept: True\nworker_threads: 3\nloop_interval: 1\n\
             gather_job_timeout: 60\ntimeout: 60\nfile_roots: {{base: [@BASE@/states]}}\npillar_roots: {{base: [@BASE@/pillar]}}\n"
        );
        self.write(&format!("{name}/etc/master"), &(self.common(name) + &own));
        self.write(&format!("{name}/etc/master.d/test.conf"), settings);
        port
    }

    pub fn configure_minion(&self, id: &str, settings: &str) {
        let own = format!(
            "id: {id}\nmaster: 127.0.0.1\nmaster_port: {}\nacceptance_wait_time: 1\nrecon_max: 500\nrandom_reauth_delay: 1\n",
            self.port
        );
        self.write(&format!("{id}/etc/minion"), &(self.common(id) + &own));
        self.write(&format!("{id}/etc/minion.d/test.conf"), settings);
    }

    /// `program` is one of Salt's names.
    pub fn program(&self, make: Make, program: &str, folder: &str, line: &str) -> Command {
        let line = format!("-c @BASE@/{folder}/etc {line}");
        match make {
            Make::Salar => self.command(
                SALAR,
                &format!("{} {line}", program.strip_prefix("salt-").unwrap_or("exec")),
            ),
            salt => self.command(salt.programs().join(program), &line),
        }
    }

    pub fn start(&mut self, name: &str, make: Make, program: &str) {
        let mut command =
            self.program(make, program, name, if make == Make::Salar { "-l debug" } else { "" });
        std::fs::create_dir_all(self.path("tmp")).unwrap();
        if make == Make::Salar {
            command.env("TMPDIR", self.path("tmp"));
        }
        self.daemons.insert(name.into(), Daemon::start(command, self.path(&format!("{name}/log"))));
    }

    pub fn start_master(&mut self) {
        self.start_another_master("master", self.port);
    }

    pub fn start_another_master(&mut self, name: &str, port: u16) {
        self.start(name, self.make, "salt-master");
        let socket = self.path(&format!("{name}/sock/salar/master.v1"));
        eventually("the master listens", || {
            assert!(
                self.daemons.get_mut(name).unwrap().0.try_wait().unwrap().is_none(),
                "{}",
                self.log(name)
            );
            TcpStream::connect(("127.0.0.1", port)).is_ok()
                && (self.make != Make::Salar
                    || std::os::unix::net::UnixStream::connect(&socket).is_ok())
        });
    }

    pub fn add_minion(&mut self, id: &str, make: Make, settings: &str) {
        self.configure_minion(id, settings);
        self.start(id, make, "salt-minion");
    }

    pub fn stop(&mut self, name: &str) -> ExitStatus {
        self.daemons.remove(name).unwrap().stop()
    }

    pub fn log(&self, name: &str) -> String {
        self.read(&format!("{name}/log"))
    }

    #[track_caller]
    pub fn await_log(&self, name: &str, text: &str) {
        eventually(&format!("the log of {name} says {text}"), || self.log(name).contains(text));
    }

    /// Its next job will reach it.
    #[track_caller]
    pub fn await_minion(&self, id: &str) {
        self.await_minion_of("master", id);
    }

    #[track_caller]
    pub fn await_minion_of(&self, master: &str, id: &str) {
        // A ping that comes too early is lost, and a Salt minion on a busy machine is slow.
        let mut patience = [1, 1, 2, 4, 8].into_iter();
        eventually(&format!("{id} answers"), || {
            let line = format!(
                "--out json manage.up tgt={id} timeout={} gather_job_timeout=1",
                patience.next().unwrap_or(15)
            );
            self.finish(self.program(self.make, "salt-run", master, &line))
                .stdout
                .contains(&format!("\"{id}\""))
        });
    }

    pub fn exec(&self, line: &str) -> Ran {
        self.finish(self.program(self.make, "salt", "master", line))
    }

    pub fn run(&self, line: &str) -> Ran {
        self.finish(self.program(self.make, "salt-run", "master", line))
    }

    pub fn key(&self, line: &str) -> Ran {
        self.finish(self.program(self.make, "salt-key", "master", line))
    }

    /// `salar call` on a minion's folders.
    pub fn call_as(&self, id: &str, line: &str) -> Ran {
        self.finish(self.program(Make::Salar, "salt-call", id, line))
    }

    /// The returns of a job, by id.
    #[track_caller]
    pub fn ask(&self, line: &str) -> Value {
        let ran = self.exec(&format!("--out json {line}"));
        let documents =
            serde_json::Deserializer::from_str(&ran.stdout).into_iter::<serde_json::Map<_, _>>();
        let mut returns: Vec<_> =
            documents.flat_map(|document| document.unwrap_or_else(|_| panic!("{ran:?}"))).collect();
        returns.sort_by(|a, b| a.0.cmp(&b.0));
        returns.into_iter().collect()
    }

    /// Who answers a ping, separated by spaces. None may be silent.
    #[track_caller]
    pub fn pinged(&self, target: &str) -> String {
        let returns = self.ask(&format!("{target} test.ping"));
        assert!(
            returns.as_object().unwrap().values().all(|value| *value == json!(true)),
            "{target}: {returns}"
        );
        returns.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn runner(&self, line: &str) -> Value {
        let ran = self.run(&format!("--out json {line}"));
        serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"))
    }

    /// Sends a job, and gives its id.
    #[track_caller]
    pub fn send(&self, line: &str) -> String {
        self.exec(&format!("--async {line}"))
            .exits(0)
            .stdout
            .split_whitespace()
            .last()
            .unwrap()
            .into()
    }

    #[track_caller]
    pub fn await_return(&self, jid: &str, id: &str) -> Value {
        let stored = || self.runner(&format!("jobs.list_job {jid}"))["Result"][id].clone();
        eventually(&format!("{id} returns"), || !stored().is_null());
        stored()["return"].clone()
    }

    /// Writes the events of a salar master to `events/log`, from now on.
    pub fn watch_events(&mut self) {
        self.write("events/log", "");
        let command = self.program(Make::Salar, "salt-run", "master", "-l info state.event");
        self.daemons.insert("events".into(), Daemon::start(command, self.path("events/log")));
        self.await_log("events", "watching");
    }

    /// The data of the events with this tag.
    pub fn events(&self, tag: &str) -> Vec<Value> {
        let log = self.log("events");
        log.lines()
            .filter_map(|line| {
                serde_json::from_str(line.strip_prefix(tag)?.strip_prefix('\t')?).ok()
            })
            .collect()
    }

    #[track_caller]
    pub fn await_event(&self, tag: &str) -> Value {
        eventually(&format!("the event {tag} comes"), || !self.events(tag).is_empty());
        self.events(tag).pop().unwrap()
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        for name in self.daemons.keys().filter(|_| std::thread::panicking()) {
            let log = self.log(name);
            let lines: Vec<_> = log
                .lines()
                .filter(|line| !line.contains("level=debug") && !line.contains("a job "))
                .collect();
            let tail = lines[lines.len().saturating_sub(15)..].join("\n");
            std::io::Write::write_all(
                &mut std::io::stderr(),
                format!("--- {name}\n{tail}\n").as_bytes(),
            )
            .unwrap();
        }
    }
}

/// A job that ends when the file `go` is made in the scratch folder, or when that folder goes.
pub const WAITING_JOB: &str = "cmd.run 'touch @BASE@/began; while [ -e @BASE@/states -a ! -e @BASE@/go ]; do sleep 0.1; done; echo done'";
