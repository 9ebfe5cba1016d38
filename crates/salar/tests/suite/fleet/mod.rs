//! Masters and minions on loopback: salar's, and real Salt's.

mod api;
mod colleagues;
mod commands;
mod faults;
mod functions;
mod guards;
mod keys;
mod memory;
mod minion;
mod mishaps;
mod orchestration;
mod overload;
mod pairings;
mod peers;
mod progress;
mod queue;
mod resource_types;
mod resources;
pub mod rig;
mod saltgui;
mod scripts;
mod secrets;
mod shared_store;
mod stored;
mod stranger;
mod syndics;
mod transfers;
