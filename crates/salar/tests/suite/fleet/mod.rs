//! Masters and minions on loopback: salar's, and real Salt's.

mod api;
mod beacons;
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
mod returners;
pub mod rig;
mod runners;
mod secrets;
mod services;
mod shared_store;
mod stored;
mod stranger;
