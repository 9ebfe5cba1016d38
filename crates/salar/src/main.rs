//! The command line: arguments, configuration and output. Only this crate prints or exits.

mod cli;
mod commands;
mod config;
mod console;
mod invocation;
mod journal;
mod logging;
mod matcher;
mod output;
mod project;
mod report;
mod roster;
mod session;
mod target;
mod words;

use std::process::ExitCode;

use salar_data::{Result, Severity, limits};

use crate::cli::Command;
use crate::config::Role;

fn main() -> ExitCode {
    salar_host::init();
    if let Some(answer) = salar_remote::askpass::answer() {
        let given = answer.is_some_and(|answer| console::print(&(answer + "\n")).is_ok());
        return u8::from(!given).into();
    }
    let command = match cli::parse() {
        Ok(command) => command,
        Err(status) => return status.into(),
    };
    // Templates recurse, and their limits assume more stack than the main thread may have. A second
    // thread would give that too, but would put the allocator on its slower, locking path.
    let status = stacker::grow(limits::STACK, || dispatch(command));
    ExitCode::from(status.unwrap_or_else(|error| {
        console::problem(Severity::Error, &error);
        1
    }))
}

fn dispatch(command: Command) -> Result<u8> {
    match command {
        Command::Apply(apply) => apply.run(),
        Command::Plan(plan) => plan.run(),
        Command::Check(check) => check.run(),
        Command::Graph(graph) => graph.run(),
        Command::Man => commands::man(),
        Command::Call(call) => call.run(),
        Command::Master(daemon) => daemon.run(Role::Master),
        Command::Minion(daemon) => daemon.run(Role::Minion),
        Command::Exec(exec) => exec.run(),
        Command::Key(key) => key.run(),
        Command::Run(run) => run.run(),
        Command::Ssh(ssh) => ssh.run(),
        Command::Terraform(terraform) => terraform.run(),
        Command::Job => commands::job(),
        Command::Agent(agent) => agent.run(),
        Command::Doc(doc) => doc.run(),
        Command::Link(link) => link.run(),
        Command::Completions(completions) => completions.run(),
    }
}
