//! The built-in functions and states: one folder for each of Salt's modules.

mod acl;
mod alias;
mod aliases;
mod alternatives;
mod apache;
mod archive;
mod blockdev;
mod cmd;
mod config;
mod cp;
mod cron;
mod debconf;
mod defaults;
mod dig;
mod disk;
mod dnsutil;
mod docker;
mod drift;
mod environ;
mod file;
mod firewalld;
mod gem;
mod git;
mod gpg;
mod grains;
mod group;
mod hashutil;
mod history;
mod host;
mod hosts;
mod http;
mod ini;
mod iptables;
mod jinja;
mod kmod;
mod locale;
mod log;
mod logrotate;
mod lvm;
mod r#match;
mod minion;
mod module;
mod mount;
mod mysql;
mod network;
mod nftables;
mod npm;
mod pillar;
mod pip;
mod pkg;
mod pkgrepo;
mod postgres;
mod ps;
mod rabbitmq;
mod random;
mod sdb;
mod selinux;
mod service;
mod shadow;
mod slsutil;
mod ssh;
mod ssh_auth;
mod ssh_known_hosts;
mod state;
mod status;
mod supervisord;
mod support;
pub mod sys;
mod sysctl;
mod system;
mod test;
mod timezone;
mod user;
mod vault;
mod virtualenv;
mod webutil;
mod x509;

use salar_engine::{Module, fetch};
use salar_host::credentials;

pub use file::lacks_accumulator;

/// Every module of this crate.
pub const MODULES: &[&Module] = &[
    // One a line, in alphabetical order.
    &acl::MODULE,
    &alias::MODULE,
    &aliases::MODULE,
    &alternatives::MODULE,
    &apache::MODULE,
    &apache::MODULES,
    &apache::CONFS,
    &apache::SITES,
    &archive::MODULE,
    &blockdev::MODULE,
    &cmd::MODULE,
    &config::MODULE,
    &cp::MODULE,
    &cron::MODULE,
    &debconf::MODULE,
    &defaults::MODULE,
    &dig::MODULE,
    &disk::MODULE,
    &dnsutil::MODULE,
    &docker::MODULE,
    &docker::CONTAINER,
    &docker::IMAGE,
    &docker::NETWORK,
    &docker::VOLUME,
    &drift::MODULE,
    &environ::MODULE,
    &file::MODULE,
    &firewalld::MODULE,
    &gem::MODULE,
    &git::MODULE,
    &gpg::MODULE,
    &grains::MODULE,
    &group::MODULE,
    &hashutil::MODULE,
    &history::MODULE,
    &host::MODULE,
    &hosts::MODULE,
    &http::MODULE,
    &ini::MODULE,
    &iptables::MODULE,
    &jinja::MODULE,
    &kmod::MODULE,
    &locale::MODULE,
    &log::MODULE,
    &logrotate::MODULE,
    &lvm::MODULE,
    &r#match::MODULE,
    &minion::MODULE,
    &module::MODULE,
    &mount::MODULE,
    &mysql::MODULE,
    &mysql::DATABASE,
    &mysql::GRANTS,
    &mysql::QUERY,
    &mysql::USER,
    &network::MODULE,
    &nftables::MODULE,
    &npm::MODULE,
    &pillar::MODULE,
    &pip::MODULE,
    &pkg::MODULE,
    &pkgrepo::MODULE,
    &postgres::MODULE,
    &postgres::CLUSTER,
    &postgres::DATABASE,
    &postgres::EXTENSION,
    &postgres::GROUP,
    &postgres::INITDB,
    &postgres::LANGUAGE,
    &postgres::PRIVILEGES,
    &postgres::SCHEMA,
    &postgres::TABLESPACE,
    &postgres::USER,
    &ps::MODULE,
    &rabbitmq::MODULE,
    &rabbitmq::CLUSTER,
    &rabbitmq::PLUGIN,
    &rabbitmq::POLICY,
    &rabbitmq::UPSTREAM,
    &rabbitmq::USER,
    &rabbitmq::VHOST,
    &random::MODULE,
    &sdb::MODULE,
    &selinux::MODULE,
    &service::MODULE,
    &shadow::MODULE,
    &slsutil::MODULE,
    &ssh::MODULE,
    &ssh_auth::MODULE,
    &ssh_known_hosts::MODULE,
    &state::MODULE,
    &status::MODULE,
    &supervisord::MODULE,
    &sys::MODULE,
    &sysctl::MODULE,
    &system::MODULE,
    &test::MODULE,
    &timezone::MODULE,
    &user::MODULE,
    &vault::MODULE,
    &virtualenv::MODULE,
    &webutil::MODULE,
    &x509::asymmetric::MODULE,
    &x509::MODULE,
];
