//! What production trees bring: their own Python, encrypted pillar, git and external pillar.
//! The parity cases hold the results against Salt's. These tests cover faults, fleets and agents.

mod stores;
mod swap;
mod audit;
mod bridge;
mod migrating;
pub mod python;
mod resources;
mod secrets;
mod sources;

use crate::scratch::Scratch;

/// Runs a script in the scratch folder, and gives what it printed.
#[track_caller]
pub fn sh(scratch: &Scratch, script: &str) -> String {
    scratch.write("script", script);
    scratch.finish(scratch.command("sh", "-e script")).exits(0).stdout.clone()
}
