//! The modules `incus` and `lxd`, on real servers, and on a mock for what those cannot be made to do.

mod cluster;
mod faults;
mod functions;
mod instances;
mod platform;
mod remotes;
mod resources;
mod saltext;
mod streams;
mod trying;
mod undoing;

use serde_json::{Value, json};

use crate::lab::{Container, Server};
use crate::scratch::{Ran, Scratch};

/// One test's dealings with one server. In its texts, `@M@` is the module and `@N@` an instance
/// that is deleted at the end.
struct Trial {
    server: Server,
    scratch: Scratch,
    container: Container,
}

impl Trial {
    /// The instance does not exist yet.
    fn new(server: Server) -> Self {
        Self::on(server.reserve())
    }

    fn on(container: Container) -> Self {
        Self { server: container.server, scratch: Scratch::new(), container }
    }

    fn expand(&self, text: &str) -> String {
        text.replace("@M@", self.server.module).replace("@N@", &self.container.name)
    }

    fn cli(&self, line: &str) -> Ran {
        self.server.cli(&self.expand(line))
    }

    fn query(&self, path: &str) -> Value {
        self.server.query(&self.expand(path))
    }

    fn call(&self, line: &str) -> Ran {
        let line = format!("call -c conf --out json {}", self.expand(line));
        let mut ran = self.server.salar(&self.scratch, &line);
        ran.stdout = ran.stdout.replace(&self.container.name, "@N@");
        ran
    }

    /// What a function of the module returns.
    #[track_caller]
    fn returns(&self, line: &str) -> Value {
        self.call(&format!("@M@.{line}")).exits(0).returned()
    }

    fn apply(&self, tree: &str, arguments: &str) -> Ran {
        self.scratch.write("states/main.sls", &self.expand(tree));
        self.call(&format!("state.apply main {arguments}"))
    }

    /// Applies one state of the module to `@N@`. `arguments` is the inside of a YAML flow list.
    fn state(&self, function: &str, arguments: &str, options: &str) -> Ran {
        self.apply(&format!("'@N@':\n  @M@.{function}: [{arguments}]\n"), options)
    }

    /// A dry run foresees `changes`, a run makes them, and a second run finds nothing to do.
    #[track_caller]
    fn converges(&self, function: &str, arguments: &str, changes: Value) {
        let rounds = [
            ("test=True", json!(null), &changes),
            ("", json!(true), &changes),
            ("", json!(true), &json!({})),
        ];
        for (options, result, changes) in rounds {
            let state = self.state(function, arguments, options).exits(0).state("@N@");
            assert_eq!((&state["result"], &state["changes"]), (&result, changes), "{state}");
        }
    }

    #[track_caller]
    fn fails(&self, function: &str, arguments: &str, reason: &str) {
        let ran = self.state(function, arguments, "");
        assert_ne!(ran.says(reason).status, Some(0));
    }
}

fn change(old: impl Into<Value>, new: impl Into<Value>) -> Value {
    json!({"old": old.into(), "new": new.into()})
}

fn status(old: &str, new: &str) -> Value {
    json!({"status": change(old, new)})
}

fn created(image: &str) -> Value {
    json!({"@N@": change((), format!("created from {image}"))})
}

fn deleted() -> Value {
    json!({"@N@": change("present", "absent")})
}

/// Each state's result, in the order of the run.
fn results(ran: &Ran) -> Vec<Value> {
    let mut states: Vec<_> = ran.returned().as_object().unwrap().values().cloned().collect();
    states.sort_by_key(|state| state["__run_num__"].as_u64());
    states.iter().map(|state| state["result"].clone()).collect()
}
