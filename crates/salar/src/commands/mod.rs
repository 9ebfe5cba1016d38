//! One file for each subcommand. Each `run` gives the exit status.

mod agent;
mod apply;
mod call;
mod check;
mod completions;
mod doc;
mod link;

pub use agent::Agent;
pub use apply::{Apply, Plan};
pub use call::Call;
pub use check::Check;
pub use completions::Completions;
pub use doc::Doc;
pub use link::Link;
