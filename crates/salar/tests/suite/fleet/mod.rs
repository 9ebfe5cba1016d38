//! Masters and minions on loopback: salar's, and real Salt's.

mod api;
mod commands;
mod faults;
mod functions;
mod guards;
mod keys;
mod memory;
mod minion;
mod mishaps;
mod orchestration;
mod pairings;
mod resource_types;
mod resources;
pub mod rig;
mod secrets;
mod shared_store;
mod stored;
mod stranger;
