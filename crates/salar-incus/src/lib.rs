//! Incus and LXD: a blocking client for their REST API, and the modules `incus` and `lxd`.

mod client;
mod place;

pub use client::{
    Client, Creation, Description, Exec, FileInfo, FileKind, Flavour, Handle, Instance, Output,
    OutputStream, Process, Status, Stdin, Stop,
};
pub use place::{Incus, Lxd, Place, Server};
