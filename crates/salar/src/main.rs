//! The command line: arguments, configuration and output. Only this crate prints or exits.

mod cli;
mod commands;
mod minions;
mod saved_plan;

mod console;
mod daemon_log;
mod invocation;
mod jobs;
mod logging;
mod matcher;
mod output;
mod project;
mod report;
mod resources;
mod returning;
mod roster;
mod target;
mod viewpoint;
mod words;

use std::process::ExitCode;

use salar_config::Role;
use salar_data::{Result, Severity, limits};
use salar_host::{Host, interrupt};

use crate::cli::Command;

#[global_allocator]
static ALLOCATOR: salar_host::Allocator = salar_host::Allocator;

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

    #[expect(clippy::disallowed_methods, reason = "the binary opens the host once")]
    let host = Host::new();
    // A daemon has handlers of its own, and a plugin is stopped by Terraform.
    if !matches!(
        command,
        Command::Master(_)
            | Command::Minion(_)
            | Command::Syndic(_)
            | Command::Cp(_)
            | Command::Exec(_)
            | Command::Terraform(_)
    ) {
        interrupt::catch_signals();
    }
    let has_caller = !matches!(command, Command::Job | Command::Agent(_) | Command::Repair);
    // Templates recurse, and their limits assume more stack than the main thread may have.
    let status = stacker::grow(limits::STACK, || dispatch(command, &host));
    let status = status.unwrap_or_else(|error| {
        console::problem(Severity::Error, &error);
        1
    });
    if has_caller {
        interrupt::end_if_signalled();
    }
    status.into()
}

fn dispatch(command: Command, host: &Host) -> Result<u8> {
    match command {
        Command::Apply(apply) => apply.run(host),
        Command::Plan(plan) => plan.run(host),
        Command::History(history) => history.run(host),
        Command::Undo(undo) => undo.run(host),
        Command::Watch(watch) => watch.run(host),
        Command::Impact(impact) => impact.run(host),
        Command::Why(why) => why.run(host),
        Command::Render(render) => render.run(host),
        Command::Check(check) => check.run(host),
        Command::Audit(audit) => audit.run(host),
        Command::Swap(swap) => swap.run(host),
        Command::Test(test) => test.run(host),
        Command::Graph(graph) => graph.run(host),
        Command::VersionsReport => commands::versions_report(host),
        Command::Man => commands::man(),
        Command::Call(call) => call.run(host),
        Command::Master(daemon) => daemon.run(host, Role::Master),
        Command::Minion(daemon) => daemon.run(host, Role::Minion),
        Command::Syndic(daemon) => daemon.run_syndic(host),
        Command::Exec(exec) => exec.run(host),
        Command::Cp(cp) => cp.run(host),
        Command::Key(key) => key.run(host),
        Command::Run(run) => run.run(host),
        Command::Ssh(ssh) => ssh.run(host),
        Command::Terraform(terraform) => terraform.run(host),
        Command::Job => commands::job(),
        Command::Guard => commands::guard(host),
        Command::Repair => commands::repair(),
        Command::Agent(agent) => agent.run(host),
        Command::Doc(doc) => doc.run(),
        Command::Link(link) => link.run(host),
        Command::Completions(completions) => completions.run(),
    }
}
