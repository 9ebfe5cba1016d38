//! Bounds that turn a runaway template into a quick refusal. `docs/limits.md` lists them for users.

use salar_data::{Result, bail, limits};

/// How deeply tags and brackets may nest in a template's text.
pub const NESTING: usize = 200;
/// How many operators, filters and look-ups may be applied one on top of another.
pub const CHAIN: u16 = 1000;
/// How deeply macros, includes, imports and nested renders may call each other.
pub const CALLS: usize = 1000;
/// The work of one render: a step is a turn of a loop, a call, or [`BYTES_A_STEP`] of new data.
pub const STEPS: usize = limits::large(20_000_000);
pub const BYTES_A_STEP: usize = 128;
/// The length of a `range`, which is also the limit of Jinja's sandbox.
pub const RANGE: usize = 100_000;
/// The digits after the point in a formatted number.
pub const PRECISION: usize = 10_000;

/// Refuses a list that has grown, or would grow, to `length` items.
pub fn check_list(length: usize) -> Result<()> {
    if length > limits::VALUES {
        bail!("a list is longer than the limit of {} items", limits::VALUES);
    }
    Ok(())
}
