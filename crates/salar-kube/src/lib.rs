//! Kubernetes: a blocking client that knows no kind in advance, and the module `kubernetes`.

mod client;
mod connection;
mod converge;
mod diff;
mod dry_run;
mod fields;
mod folder;
mod functions;
mod helm;
mod ignored;
mod jsonpath;
mod keeper;
mod kinds;
mod kustomize;
mod live;
mod manifest;
mod node;
mod ownership;
mod patch;
mod prune;
mod readiness;
mod removal;
mod report;
pub mod resource;
mod rollout;
mod secret;
mod sources;
mod states;
mod takeover;

pub use connection::{confine, named_clusters};
use salar_engine::Module;

pub const MODULES: &[&Module] =
    &[&Module::new("kubernetes", "Kubernetes objects of any kind, by server-side apply.")
        .functions(functions::FUNCTIONS)
        .states(states::STATES)
        .keepers(&[&keeper::Objects])
        .examples(include_str!("examples.sls"))];
