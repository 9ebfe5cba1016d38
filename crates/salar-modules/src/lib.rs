//! The built-in functions and states: one folder for each of Salt's modules.

mod archive;
mod cmd;
mod config;
mod cp;
mod defaults;
mod environ;
pub mod fetch;
mod file;
mod grains;
mod hashutil;
mod ini;
mod log;
mod lookup_table;
mod r#match;
mod module;
mod pillar;
mod pkg;
mod program;
mod service;
mod slsutil;
mod state;
pub mod sys;
mod test;

pub use file::Mode;
use salar_engine::Module;

pub const MODULES: &[&Module] = &[
    // One a line, in alphabetical order.
    &archive::MODULE,
    &cmd::MODULE,
    &config::MODULE,
    &cp::MODULE,
    &defaults::MODULE,
    &environ::MODULE,
    &file::MODULE,
    &grains::MODULE,
    &hashutil::MODULE,
    &ini::MODULE,
    &log::MODULE,
    &r#match::MODULE,
    &module::MODULE,
    &pillar::MODULE,
    &pkg::MODULE,
    &service::MODULE,
    &slsutil::MODULE,
    &state::MODULE,
    &sys::MODULE,
    &test::MODULE,
];
