//! Packs the binary's relocations where the C library can apply them. That saves over a megabyte.

use std::env::var;
use std::process::Command;

/// Returns the version of glibc, if that is what the binary is linked with.
fn glibc() -> Option<Vec<u32>> {
    if var("HOST").ok()? != var("TARGET").ok()? || var("CARGO_CFG_TARGET_ENV").ok()? != "gnu" {
        return None;
    }
    let said = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    let version = str::from_utf8(&said).ok()?.trim().strip_prefix("glibc ")?;
    version.split('.').map(|part| part.parse().ok()).collect()
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if glibc().is_some_and(|version| version[..] >= [2, 36][..]) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}
