//! All access to the system. [`Host`] only looks; [`HostMut`] also changes things.
//!
//! Nothing here changes the process's own umask, folder, user or environment.

mod accounts;
mod append;
mod change;
mod command;
mod conversation;
pub mod credentials;
mod failure;
pub mod grains;
mod guarded;
mod host;
mod links;
mod lock;
mod login;
mod process;
mod read;
mod replace;
mod scratch;
mod search;
mod space;
mod sys;
mod systemd;
#[cfg(test)]
mod tests;
mod xattr;

pub use accounts::{Group, User};
pub use change::Node;
pub use command::{Command, Output};
pub use conversation::Conversation;
pub use failure::failure;
pub use guarded::GuardedFile;
pub use host::{Host, HostMut};
pub use lock::Lock;
pub use read::{Entry, Kind};
pub use replace::{Attributes, Replace};
pub use scratch::{ScratchDir, ScratchFile};
pub use space::Space;
pub use std::fs::{File, Metadata};
pub use sys::{InterfaceAddress, become_user, init, interface_addresses, release_memory};
