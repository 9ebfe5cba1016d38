//! Incus and LXD: a blocking client for their REST API, and the modules `incus` and `lxd`.

mod addresses;
mod agent;
mod client;
mod file;
mod functions;
mod modules;
mod place;
mod settings;
mod states;

pub use addresses::Addresses;
pub use agent::Inside;
pub use client::{
    Client, Creation, Description, Exec, FileInfo, FileKind, Flavour, Handle, Instance, Output,
    OutputStream, Process, Status, Stdin, Stop,
};
pub use modules::MODULES;
pub use place::{Incus, Lxd, Place, Server};
