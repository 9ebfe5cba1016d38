//! The built-in functions and states: one folder for each of Salt's modules.

mod test;

use salar_engine::Module;

pub const MODULES: &[&Module] = &[
    // One a line, in alphabetical order.
    &test::MODULE,
];
