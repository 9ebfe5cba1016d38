use salar_data::{Arguments, Result, error, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::options::{Finished, Options, Purpose};
use super::runner::Runner;
use super::stateful::Reporting;

/// Run a command. `cmd.wait` and `cmd.watch` run it only when a state under `watch` or `listen` changes.
#[derive(Arguments)]
pub struct Run<const WAITS: bool> {
    /// The command line.
    name: String,
    #[arg(flatten)]
    options: Options,
    #[arg(flatten)]
    reporting: Reporting,
}

impl<const WAITS: bool> Run<WAITS> {
    fn run(&self, command: &str, cx: &Step, host: Runner) -> Result<Finished> {
        let line =
            self.options.line(cx, &command.into(), self.options.python_shell.unwrap_or(true))?;
        self.options.execute(cx, host, &line, Purpose::Report)
    }
}

impl<const WAITS: bool> State for Run<WAITS> {
    type Work = ();
    const REACTS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        if WAITS { Ok(Plan::unchanged("No watched state changed")) } else { self.react(cx) }
    }

    fn react(&self, cx: &Step) -> Result<Plan<()>> {
        if self.name.is_empty() {
            return Err(cx.blame("name", error!("the command is empty")));
        }
        Ok(self.reporting.plan(map! { "cmd" => &self.name }))
    }

    fn apply(&self, (): (), cx: &Step, host: &HostMut) -> Result<Outcome> {
        Ok(self.reporting.outcome(self.run(&self.name, cx, Runner::Changing(host))?))
    }

    fn rehearse(&self, (): (), cx: &Step) -> Result<Outcome> {
        let command = self.reporting.test_name().unwrap_or_default();
        Ok(self.reporting.prediction(self.run(command, cx, Runner::Testing(cx.host))?))
    }
}
