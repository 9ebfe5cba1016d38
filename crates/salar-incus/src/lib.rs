//! Incus and LXD: a blocking client for their REST API, and the modules `incus` and `lxd`.

mod addresses;
mod agent;
mod boot;
mod client;
mod cloud_init;
mod file;
mod functions;
mod image;
mod keeper;
mod modules;
mod needs;
mod object;
mod place;
mod settings;
mod states;

pub use addresses::Addresses;
pub use agent::Inside;
pub use client::{
    Client, Creation, Description, Exec, FileInfo, FileKind, Flavour, Handle, Instance, Output,
    OutputStream, Process, Status, Stdin, Stop,
};
pub use cloud_init::CloudInit;
pub use image::{Image, ImageSource};
pub use modules::MODULES;
pub use object::{Kind, Object};
pub use settings::{Config, Devices, Rules, Settings};
