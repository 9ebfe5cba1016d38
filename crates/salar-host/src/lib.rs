//! All access to the system. A [`Host`] only looks. A [`HostMut`] also changes things, and tells
//! its [`Journal`] first. [`OwnFiles`] writes salar's own files, such as its caches.
//!
//! Nothing here changes the process's own umask, folder, user or environment.
#![cfg_attr(test, allow(clippy::disallowed_methods))]

mod accounts;
mod append;
mod change;
mod command;
mod conversation;
pub mod credentials;
mod failure;
mod family;
pub mod footprint;
pub mod grains;
mod guarded;
mod host;
pub mod interrupt;
mod journal;
mod last_line;
mod links;
mod lock;
mod login;
mod mode;
mod mounts;
mod own_files;
mod process;
mod read;
mod replace;
mod scratch;
mod search;
mod snapshot;
mod space;
mod stopper;
mod sys;
mod systemd;
#[cfg(test)]
mod tests;
mod unsynced;
mod watcher;
mod xattr;

pub use accounts::{Group, User};
pub use change::Node;
pub use command::{Command, Output};
pub use conversation::Conversation;
pub use failure::failure;
pub use family::{Process, family, stop_family};
pub use guarded::GuardedFile;
pub use host::{Host, HostMut};
pub use interrupt::Cancel;
pub use journal::{Change, Journal, Note, Thing};
pub use lock::Lock;
pub use mimalloc::MiMalloc as Allocator;
pub use mode::Mode;
pub use mounts::unescape;
pub use own_files::OwnFiles;
pub use process::DETACHED_FROM;
pub use read::{Entry, Kind};
pub use replace::{Attributes, Replace};
pub use scratch::{ScratchDir, ScratchFile};
pub use snapshot::{Content, Form, Snapshot};
pub use space::Space;
pub use std::fs::{File, Metadata};
pub use sys::{
    InterfaceAddress, become_user, canonical_name, init, interface_addresses, release_code,
    release_memory,
};
pub use unsynced::Unsynced;
pub use watcher::{News, Watch, Watcher};
