use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const SALAR: &str = env!("CARGO_BIN_EXE_salar");

/// A folder with `states/`, `pillar/`, a minion configuration in `conf/`, and `root/` for states to change.
pub struct Scratch {
    pub base: PathBuf,
    _folder: TempDir,
}

/// How a command ended, with the scratch folder spelt `@BASE@` and its `root/` spelt `@ROOT@`.
#[derive(Debug)]
pub struct Ran {
    /// `None` when a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub const CONFIGURATION: &str = "\
id: web01
file_client: local
enable_fqdns_grains: False
root_dir: @BASE@/var
file_roots: {base: [@BASE@/states]}
pillar_roots: {base: [@BASE@/pillar]}
grains: {role: web, tags: [blue, edge], site: {rack: 7, zone: north}}
";

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Whether the tests run as root. Under CI they must, so that none is passed over.
/// `dev/test quick` leaves out what needs root, whoever runs it.
pub fn is_root(needed_for: &str) -> bool {
    if !crate::lab::is_offered() {
        return false;
    }
    let root = salar_host::Host::new().uid() == 0;
    assert!(root || std::env::var_os("CI").is_none(), "{needed_for} needs root");
    if !root {
        std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("skipped, for want of root: {needed_for}\n").as_bytes(),
        )
        .unwrap();
    }
    root
}

impl Scratch {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let scratch = Self { base: folder.path().canonicalize().unwrap(), _folder: folder };
        for name in ["states", "pillar", "root", "var"] {
            fs::create_dir(scratch.path(name)).unwrap();
        }
        scratch.write("conf/minion", CONFIGURATION);
        scratch
    }

    /// With one state file, `main.sls`.
    pub fn with_main(text: &str) -> Self {
        let scratch = Self::new();
        scratch.write("states/main.sls", text);
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.base.join(name)
    }

    pub fn expand(&self, text: &str) -> String {
        text.replace("@ROOT@", "@BASE@/root").replace("@BASE@", self.base.to_str().unwrap())
    }

    pub fn abbreviate(&self, text: &str) -> String {
        text.replace(self.base.to_str().unwrap(), "@BASE@").replace("@BASE@/root", "@ROOT@")
    }

    pub fn write(&self, name: &str, text: &str) -> &Self {
        self.write_bytes(name, self.expand(text).as_bytes())
    }

    pub fn write_bytes(&self, name: &str, bytes: &[u8]) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        self.abbreviate(&fs::read_to_string(self.path(name)).unwrap())
    }

    /// Waits for another process to make a file.
    pub fn await_file(&self, name: &str) {
        let started = Instant::now();
        while !self.path(name).exists() {
            assert!(started.elapsed() < Duration::from_secs(120), "{name} never appeared");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// `line` is split as a shell would split it.
    pub fn command(&self, program: impl AsRef<Path>, line: &str) -> Command {
        // A suite that a shell starts in the background would hand on an ignored SIGINT.
        let mut command = Command::new("/usr/bin/env");
        command.args(["--default-signal", "/bin/sh"]);
        command.args(["-c", r#"umask 022; exec "$0" "$@""#]).arg(program.as_ref());
        command
            .args(shlex::split(&self.expand(line)).unwrap())
            .current_dir(&self.base)
            .stdin(Stdio::null());
        command
            .env_clear()
            .env("PATH", "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin")
            .env("SHELL", "/bin/bash");
        command
            .env("LANG", "C.UTF-8")
            .env("HOME", &self.base)
            .env("XDG_CACHE_HOME", self.path("var"));
        command
    }

    pub fn finish(&self, mut command: Command) -> Ran {
        let output = command.output().unwrap();
        let text = |bytes| self.abbreviate(&String::from_utf8_lossy(bytes));
        Ran {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    pub fn salar(&self, line: &str) -> Ran {
        self.finish(self.command(SALAR, line))
    }

    pub fn call(&self, line: &str) -> Ran {
        self.salar(&format!("call -c conf {line}"))
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(&self, status: i32) -> &Self {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self
    }

    /// On either stream.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "{text:?} in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// What `--out json` returned.
    #[track_caller]
    pub fn returned(&self) -> Value {
        let whole: Value =
            serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self:?}"));
        whole["local"].clone()
    }

    /// The result of the state with this id.
    #[track_caller]
    pub fn state(&self, id: &str) -> Value {
        let found = self
            .returned()
            .as_object()
            .and_then(|all| all.values().find(|state| state["__id__"] == id).cloned());
        found.unwrap_or_else(|| panic!("no state `{id}` in {}", self.stdout))
    }
}
