//! The built-in functions and states: one folder for each of Salt's modules.

mod acl;
mod alias;
mod aliases;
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
mod file;
mod git;
mod grains;
mod group;
mod hashutil;
mod host;
mod hosts;
mod http;
mod ini;
mod iptables;
mod kmod;
mod locale;
mod log;
mod r#match;
mod module;
mod mount;
mod mysql;
mod network;
mod pillar;
mod pip;
mod pkg;
mod pkgrepo;
mod postgres;
mod rabbitmq;
mod random;
mod sdb;
mod service;
mod shadow;
mod slsutil;
mod ssh;
mod ssh_auth;
mod ssh_known_hosts;
mod state;
mod status;
mod support;
pub mod sys;
mod sysctl;
mod system;
mod test;
mod timezone;
mod user;
mod virtualenv;
mod x509;

use salar_engine::{Module, fetch};
use salar_host::credentials;

/// Every module of this crate.
pub const MODULES: &[&Module] = &[
    // One a line, in alphabetical order.
    &acl::MODULE,
    &alias::MODULE,
    &aliases::MODULE,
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
    &git::MODULE,
    &grains::MODULE,
    &group::MODULE,
    &hashutil::MODULE,
    &host::MODULE,
    &hosts::MODULE,
    &http::MODULE,
    &ini::MODULE,
    &iptables::MODULE,
    &kmod::MODULE,
    &locale::MODULE,
    &log::MODULE,
    &r#match::MODULE,
    &module::MODULE,
    &mount::MODULE,
    &mysql::MODULE,
    &network::MODULE,
    &pillar::MODULE,
    &pip::MODULE,
    &pkg::MODULE,
    &pkgrepo::MODULE,
    &postgres::MODULE,
    &postgres::DATABASE,
    &postgres::EXTENSION,
    &postgres::GROUP,
    &postgres::PRIVILEGES,
    &postgres::SCHEMA,
    &postgres::USER,
    &rabbitmq::MODULE,
    &random::MODULE,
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
    &sysctl::MODULE,
    &system::MODULE,
    &test::MODULE,
    &timezone::MODULE,
    &user::MODULE,
    &virtualenv::MODULE,
    &x509::MODULE,
];
