//! Every setting, declared once with its type, its default and its manual.
//!
//! A setting is a field of a struct in `settings/`. [`Config`] holds all the structs, and other
//! crates read their fields. The map that they were read from remains only for templates and Python.
#![cfg_attr(test, allow(clippy::disallowed_methods))]

mod config;
mod declaration;
mod identity;
mod lacking;
mod load;
mod overrides;
mod reader;
mod sdb;
mod settings;
#[cfg(test)]
mod tests;

pub use config::{Config, Role, SECTIONS, Section};
pub use declaration::{Declaration, Family, Imposed, Key, Settings};
pub use load::{configuration_folder, is_setting};
pub use overrides::Overrides;
pub use reader::Reader;
pub use sdb::{Sdb, SdbRequest, sdb_address};
pub use settings::*;
