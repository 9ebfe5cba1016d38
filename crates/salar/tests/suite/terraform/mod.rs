//! The plugins, driven by real OpenTofu and Terraform.

mod example;
mod highstate;
mod instances;
mod objects;
mod plugin;
mod replies;
mod states;
mod stored;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use crate::fleet::rig::{Daemon, kill};
use crate::lab::{Server, eventually};
use crate::scratch::{Ran, SALAR, Scratch};

const TOFU: &str = "tofu";
const TERRAFORM: &str = "terraform";

static PROGRAMS: LazyLock<PathBuf> = LazyLock::new(|| crate::lab::provided("terraform").into());

/// A module in `work/`, and a home in which the plugins are installed.
struct Module {
    program: &'static str,
    server: Option<Server>,
    scratch: Scratch,
}

impl Module {
    /// `work/` is still empty.
    fn bare(program: &'static str, server: Option<Server>) -> Self {
        let scratch = Scratch::new();
        scratch.salar("terraform install").exits(0).says("localhost/salar/salar");
        std::fs::create_dir(scratch.path("work")).unwrap();
        Self { program, server, scratch }
    }

    fn new(program: &'static str, server: Option<Server>) -> Self {
        let module = Self::bare(program, server);
        let setting = server.map(|it| format!("server = \"{}\"", it.module)).unwrap_or_default();
        let head = format!(
            "terraform {{\n required_providers {{\n salar = {{ source = \"localhost/salar/salar\" }}\n }}\n}}\n\
             provider \"salar\" {{\n{setting}\n}}\n"
        );
        module.scratch.write("work/provider.tf", &head);
        module.run("init").exits(0);
        module
    }

    fn declare(&self, text: &str) -> &Self {
        self.scratch.write("work/main.tf", text);
        self
    }

    fn command(&self, line: &str) -> Command {
        self.command_of(&PROGRAMS.join(self.program), line)
    }

    fn command_of(&self, program: &Path, line: &str) -> Command {
        let mut command = self.scratch.command(program, line);
        command.current_dir(self.scratch.path("work")).env("TMPDIR", self.scratch.path("var"));
        command.env("CHECKPOINT_DISABLE", "1").env("TF_INPUT", "0").env("TF_CLI_ARGS", "-no-color");
        command.env("PATH", self.scratch.expand("@BASE@/bin:/usr/bin:/bin"));
        // A server that the test does not name must not be looked for.
        for module in ["incus", "lxd"] {
            let server = self.server.filter(|server| server.module == module);
            let socket = server.map_or(self.scratch.path("none"), |it| it.fact("SOCKET").into());
            let prefix = module.to_uppercase();
            command.env(format!("{prefix}_SOCKET"), socket);
            command.env(format!("{prefix}_CONF"), self.scratch.path("client"));
            command.env(format!("{prefix}_GLOBAL_CONF"), self.scratch.path("client"));
        }
        command
    }

    /// Terraform wraps and aligns its text, so each run of white space becomes one space.
    fn run(&self, line: &str) -> Ran {
        let Ran { status, stdout, stderr } = self.scratch.finish(self.command(line));
        Ran { status, stdout: squeeze(&stdout), stderr: squeeze(&stderr) }
    }

    fn try_apply(&self) -> Ran {
        self.run("apply -auto-approve")
    }

    /// Checks how many resources were added, changed and destroyed.
    #[track_caller]
    fn apply(&self, [added, changed, destroyed]: [u8; 3]) -> Ran {
        let ran = self.try_apply();
        ran.exits(0).says(&format!("{added} added, {changed} changed, {destroyed} destroyed"));
        ran
    }

    #[track_caller]
    fn is_settled(&self) {
        self.run("plan -detailed-exitcode").exits(0).says("No changes");
    }

    #[track_caller]
    fn destroy(&self) {
        self.run("destroy -auto-approve").exits(0);
    }

    /// What the state has of the resource with this name, or null.
    fn stored(&self, name: &str) -> Value {
        let state = std::fs::read(self.scratch.path("work/terraform.tfstate")).unwrap_or_default();
        let state: Value = serde_json::from_slice(&state).unwrap_or_default();
        let found =
            state["resources"].as_array().into_iter().flatten().find(|it| it["name"] == name);
        found.map(|it| it["instances"][0].clone()).unwrap_or_default()
    }

    /// Applies, and does what Ctrl-C does once `is_waiting` holds of the output so far.
    fn interrupt(&self, is_waiting: impl Fn(&str) -> bool) -> Ran {
        self.scratch.write("log", "");
        let mut apply =
            Daemon::start(self.command("apply -auto-approve"), self.scratch.path("log"));
        let log = || squeeze(&self.scratch.read("log"));
        eventually("it waits", || {
            assert!(apply.0.try_wait().unwrap().is_none(), "{}", log());
            is_waiting(&log())
        });
        kill("INT", &format!("-{}", apply.0.id()));
        eventually("it ends", || apply.0.try_wait().unwrap().is_some());
        Ran { status: apply.0.wait().unwrap().code(), stdout: log(), stderr: String::new() }
    }
}

fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A block with one of each of these lines.
fn block(head: &str, lines: &[&str]) -> String {
    format!("{head} {{\n{}\n}}\n", lines.join("\n"))
}

/// The binary under another name.
fn alias(scratch: &Scratch, name: &str) -> Command {
    std::os::unix::fs::symlink(SALAR, scratch.path(name)).unwrap();
    scratch.command(scratch.path(name), "")
}
