//! Declares one `#[test]` for each case file under `crates/salar/tests`, in a module for each folder.
//!
//! `parity_tests!(play)` and `twin_tests!(play)` call `play` with the case's path below its folder.
//! The list has a crate of its own, so that a new case rebuilds the tests and not the binary.

include!(concat!(env!("OUT_DIR"), "/macros.rs"));
