//! Kubernetes: a blocking client that knows no kind in advance, and the module `kubernetes`.

mod client;
mod connection;
mod diff;
mod dry_run;
mod fields;
mod functions;
mod jsonpath;
mod live;
mod manifest;
mod ownership;
mod patch;
mod prune;
mod readiness;
mod removal;
mod report;
mod rollout;
mod secret;
mod sources;
mod states;

pub use connection::{confine, named_clusters};
use salar_engine::Module;

pub const MODULES: &[&Module] =
    &[&Module::new("kubernetes", "Kubernetes objects of any kind, by server-side apply.")
        .functions(functions::FUNCTIONS)
        .states(states::STATES)
        .examples(include_str!("examples.sls"))];
