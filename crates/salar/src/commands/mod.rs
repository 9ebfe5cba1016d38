//! One file for each subcommand. Each `run` gives the exit status.

mod agent;
mod apply;
mod audit;
mod background;
mod call;
mod check;
mod completions;
mod cp;
mod daemon;
mod doc;
mod exec;
mod graph;
mod history;
mod impact;
mod key;
mod link;
mod manual;
mod render;
mod run;
mod ssh;
mod swap;
mod terraform;
mod test;
mod undo;
mod versions;
mod watch;
mod why;

pub use agent::Agent;
pub use apply::{Apply, Plan};
pub use audit::Audit;
pub use background::{guard, repair};
pub use call::Call;
pub use check::Check;
pub use completions::Completions;
pub use cp::Cp;
pub use daemon::{Daemon, job};
pub use doc::Doc;
pub use exec::Exec;
pub use graph::Graph;
pub use history::History;
pub use impact::Impact;
pub use key::Key;
pub use link::Link;
pub use manual::man;
pub use render::Render;
pub use run::Run;
pub use ssh::Ssh;
pub use swap::Swap;
pub use terraform::Terraform;
pub use test::Test;
pub use undo::Undo;
pub use versions::versions_report;
pub use watch::Watch;
pub use why::Why;

/// The status of `exec` and `ssh` when the target selects nothing.
const NOTHING_MATCHED: u8 = 2;

/// Turns a function's status into that of a process. A status that is not zero stays so.
fn exit_status(retcode: i32) -> u8 {
    (retcode as u8).max(u8::from(retcode != 0))
}
