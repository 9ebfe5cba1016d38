//! Tests of the binary, as its users run it: each in a scratch folder and a cleared environment.
#![allow(clippy::unwrap_used, clippy::panic)]

mod agent;
mod apply;
mod archive;
mod bad_input;
mod call;
mod check;
mod downloads;
mod files;
mod fleet;
mod http;
mod incus;
mod kubernetes;
mod lab;
mod machine;
mod mishaps;
mod packages;
mod parity;
mod reference;
mod runs;
mod scratch;
mod ssh;
mod system;
mod tools;
mod twin;
mod whole;
