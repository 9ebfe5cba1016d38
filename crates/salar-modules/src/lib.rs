//! The built-in functions and states: one folder for each of Salt's modules.

mod alternatives;
mod archive;
mod cmd;
mod config;
mod cp;
mod cron;
mod debconf;
mod defaults;
mod dig;
mod disk;
mod dnsutil;
mod environ;
pub mod fetch;
mod field;
mod file;
mod grains;
mod group;
mod hashutil;
mod http;
mod ini;
mod log;
mod lookup_table;
mod machine;
mod r#match;
mod mine;
mod module;
mod network;
mod pillar;
mod pkg;
mod pkgrepo;
mod program;
mod rabbitmq;
mod random;
mod schedule;
mod sdb;
mod service;
mod shadow;
mod slsutil;
mod ssh;
mod ssh_auth;
mod ssh_known_hosts;
mod state;
mod status;
pub mod sys;
mod system;
mod test;
mod user;

pub use file::Mode;
use salar_engine::Module;

pub const MODULES: &[&Module] = &[
    // One a line, in alphabetical order.
    &alternatives::MODULE,
    &archive::MODULE,
    &cmd::MODULE,
    &config::MODULE,
    &cp::MODULE,
    &cron::MODULE,
    &debconf::MODULE,
    &defaults::MODULE,
    &dig::MODULE,
    &disk::MODULE,
    &dnsutil::MODULE,
    &environ::MODULE,
    &file::MODULE,
    &grains::MODULE,
    &group::MODULE,
    &hashutil::MODULE,
    &http::MODULE,
    &ini::MODULE,
    &log::MODULE,
    &r#match::MODULE,
    &mine::MODULE,
    &module::MODULE,
    &network::MODULE,
    &pillar::MODULE,
    &pkg::MODULE,
    &pkgrepo::MODULE,
    &rabbitmq::MODULE,
    &random::MODULE,
    &schedule::MODULE,
    &sdb::MODULE,
    &service::MODULE,
    &shadow::MODULE,
    &slsutil::MODULE,
    &ssh::MODULE,
    &ssh_auth::MODULE,
    &ssh_known_hosts::MODULE,
    &state::MODULE,
    &status::MODULE,
    &sys::MODULE,
    &system::MODULE,
    &test::MODULE,
    &user::MODULE,
];
