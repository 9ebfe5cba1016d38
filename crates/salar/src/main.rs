//! The command line: arguments, configuration and output. Only this crate prints or exits.

mod cli;
mod commands;
mod config;
mod console;
mod output;
mod project;
mod report;
mod session;

use std::process::ExitCode;

use salar_data::{Context, Result, Severity, limits};

use crate::cli::Command;

fn main() -> ExitCode {
    salar_host::init();
    let command = match cli::parse() {
        Ok(command) => command,
        Err(status) => return status.into(),
    };
    // Templates recurse, and their limits assume more stack than the main thread may have.
    let work = std::thread::Builder::new().stack_size(limits::STACK).spawn(|| dispatch(command));
    // A panic has printed its own message.
    let status =
        work.context(|| "cannot start a thread").and_then(|work| work.join().unwrap_or(Ok(101)));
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
        Command::Call(call) => call.run(),
        Command::Doc(doc) => doc.run(),
        Command::Link(link) => link.run(),
        Command::Completions(completions) => completions.run(),
    }
}
