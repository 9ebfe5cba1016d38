//! The command line: its subcommands, and how it is parsed.

use std::ffi::OsString;
use std::path::Path;

use clap::{Parser, Subcommand};

use crate::commands::{
    Agent, Apply, Audit, Call, Check, Completions, Cp, Daemon, Doc, Exec, Graph, Key, Link, Plan,
    Run, Ssh, Test,
};

/// The names of Salt's commands, and the subcommand that a link of that name runs.
pub const ALIASES: &[(&str, &str)] = &[
    ("salt", "exec"),
    ("salt-call", "call"),
    ("salt-cp", "cp"),
    ("salt-key", "key"),
    ("salt-master", "master"),
    ("salt-minion", "minion"),
    ("salt-run", "run"),
    ("salt-ssh", "ssh"),
    ("salt-syndic", "syndic"),
];

/// The names under which the binary acts as a Terraform plugin. A name may end in a version.
const PLUGINS: &[(&str, &str)] =
    &[(salar_terraform::PROVIDER, "provider"), (salar_terraform::PROVISIONER, "provisioner")];

/// Applies Salt state trees: one static binary, no Python.
#[derive(Parser)]
#[command(name = "salar", version, propagate_version = true, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Apply the states of the tree in this folder
    Apply(Apply),
    /// Show what `apply` would change, and change nothing
    Plan(Plan),
    /// List the runs that have changed this machine, or show one
    History(crate::commands::History),
    /// Take back the last run, or the named one
    Undo(crate::commands::Undo),
    /// Apply the states, and then repair drift as it happens
    Watch(crate::commands::Watch),
    /// Show which states and files a change of the tree affects, for every minion
    Impact(crate::commands::Impact),
    /// Tell where a value of pillar comes from, or why a state is in a run
    Why(crate::commands::Why),
    /// Show the text that an SLS renders to
    Render(crate::commands::Render),
    /// Compile a tree and report every problem in it
    Check(Check),
    /// Tell whether a tree and its configuration can move from Salt, and what they need
    Audit(Audit),
    /// Move this machine's minion or master from Salt to salar, or back
    Swap(crate::commands::Swap),
    /// Try the tree in throwaway instances: apply it twice, and verify the result
    Test(Test),
    /// Draw the states of a run and their requisites
    Graph(Graph),
    /// Call a function, as salt-call does
    Call(Call),
    /// Run the master, as salt-master does
    Master(Daemon),
    /// Run the minion, as salt-minion does
    Minion(Daemon),
    /// Pass the jobs of a higher master to the master on this machine, as salt-syndic does
    Syndic(Daemon),
    /// Call a function on minions, as salt does
    Exec(Exec),
    /// Copy files to minions, as salt-cp does
    Cp(Cp),
    /// List, accept and delete minions' keys, as salt-key does
    Key(Key),
    /// Call a runner on the master, as salt-run does
    Run(Run),
    /// Call a function on hosts over SSH, as salt-ssh does
    Ssh(Box<Ssh>),
    /// Show the manual of a state, a function or a module
    Doc(Doc),
    /// Make links under the names of Salt's commands
    Link(Link),
    /// Install the plugins for Terraform and OpenTofu
    #[command(subcommand)]
    Terraform(crate::commands::Terraform),
    /// Print a completion script for a shell
    Completions(Completions),
    /// Print the manual page, in roff
    Man,
    /// Print the versions of salar and of the system
    #[command(long_flag = "versions-report")]
    VersionsReport,
    #[command(hide = true)]
    Agent(Agent),
    /// What a minion starts for each job
    #[command(hide = true)]
    Job,
    /// What undoes a run that is not confirmed
    #[command(hide = true)]
    Guard,
    /// What a minion starts to repair drift
    #[command(hide = true)]
    Repair,
}

/// Parses the most common commands without first describing all the others, which would take a sixth of a short
/// run. Help and every mistake are left to the whole parser.
fn parse_common(words: &[OsString]) -> Option<Command> {
    fn alone<A: clap::Args>(words: &[OsString]) -> Option<A> {
        let parser =
            A::augment_args(clap::Command::new("salar").version("").args_override_self(true));
        A::from_arg_matches_mut(&mut parser.try_get_matches_from(words).ok()?).ok()
    }
    match words.first()?.to_str()? {
        "job" if words.len() == 1 => Some(Command::Job),
        "agent" => alone(words).map(Command::Agent),
        "apply" => alone(words).map(Command::Apply),
        "call" => alone(words).map(Command::Call),
        "exec" => alone(words).map(Command::Exec),
        "plan" => alone(words).map(Command::Plan),
        _ => None,
    }
}

/// Parses the command line. The error is the exit status, once help or a usage error has been
/// printed.
pub fn parse() -> Result<Command, u8> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let program = words.first().and_then(|path| Path::new(path).file_name());
    if let Some((_, subcommand)) =
        ALIASES.iter().find(|(alias, _)| program.is_some_and(|program| program == *alias))
    {
        words.splice(..1, ["salar".into(), subcommand.into()]);
    } else if let Some((_, plugin)) = PLUGINS.iter().find(|(name, _)| {
        program.is_some_and(|program| program.as_encoded_bytes().starts_with(name.as_bytes()))
    }) {
        words.splice(..1, ["salar".into(), "terraform".into(), plugin.into()]);
    }
    // Each of Salt's commands takes this flag in place of all else.
    if words.get(1).is_some_and(|word| ALIASES.iter().any(|(_, name)| word == name))
        && words.iter().take_while(|word| *word != "--").any(|word| word == "--versions-report")
    {
        return Ok(Command::VersionsReport);
    }
    if let Some(command) = parse_common(words.get(1..).unwrap_or_default()) {
        return Ok(command);
    }
    Cli::try_parse_from(&words).map(|cli| cli.command).map_err(|error| {
        // Nobody is left to tell if this fails.
        let _ = error.print();
        match error.use_stderr() {
            false => 0,
            true if words
                .get(1)
                .is_some_and(|word| ALIASES.iter().any(|(_, name)| word == name)) =>
            {
                2
            }
            // 2 is how `plan --exit-code` reports drift.
            true => 64,
        }
    })
}
