use std::path::PathBuf;

use salar_data::{Arguments, Map, Result, Str, Value, error};
use salar_engine::history::History;
use salar_engine::{Call, Function, Module, Run, RunOptions, function};

pub const MODULE: Module =
    Module::new("history", "The [runs that have changed](../undo.md) this machine.").functions(&[
        function::<List>("list").reads(),
        function::<Orphans>("orphans").reads(),
        function::<Show>("show").reads(),
    ]);

/// List the runs, the newest first.
#[derive(Arguments)]
struct List {
    /// Only those that changed this path, or something below it.
    path: Option<PathBuf>,
    /// Only those in which a state with this id or name changed something. It may be a glob.
    state: Option<Str>,
    /// The most runs to list.
    #[arg(default = 20)]
    limit: usize,
}

impl Function for List {
    fn call(self, cx: &Call) -> Result<Value> {
        History::of(cx)?
            .list(self.path.as_deref(), self.state.as_deref(), self.limit)
            .map(Value::from)
    }
}

/// Describe a run, with the changes of each state.
#[derive(Arguments)]
struct Show {
    /// The run's number. By default, the run that `state.undo` would take back.
    run: Option<u64>,
}

impl Function for Show {
    fn call(self, cx: &Call) -> Result<Value> {
        History::of(cx)?.show(self.run).map(Value::from)
    }
}

/// List the states that are no longer in the tree, each with what it has left behind.
#[derive(Arguments)]
struct Orphans {
    /// Data to merge over pillar.
    pillar: Option<Map>,
}

impl Function for Orphans {
    #[expect(clippy::disallowed_methods, reason = "the tree is only compiled")]
    fn call(self, cx: &Call) -> Result<Value> {
        let run = Run::new(cx, RunOptions { pillar: self.pillar, ..RunOptions::default() })?
            .rehearsal()?;
        run.pillar()?;
        History::of(cx)?.orphans(&run).map(Value::from).map_err(|errors| {
            let first = errors.into_iter().next().unwrap_or_else(|| error!("it has no states"));
            first.context("the tree does not compile")
        })
    }
}
