//! libFuzzer on the target that `SALAR_FUZZ` names. `dev/fuzz` builds and runs it.
#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    let wanted = std::env::var("SALAR_FUZZ").unwrap_or_default();
    let found = salar_fuzz::TARGETS.iter().find(|(name, _)| *name == wanted);
    found.expect("SALAR_FUZZ must name a target").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
