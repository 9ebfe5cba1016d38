//! Runs a tree's own Python: `_modules`, `_states`, `_grains`, `_pillar`, `_resources`, `_utils` and `#!py`.
//!
//! It also has the bridge to the modules of an installed Salt.
//!
//! Which file may hold a function is read from the files' text, so Python starts only when one of
//! them is needed. The other end is in this crate's `python` folder.
#![cfg_attr(test, allow(clippy::disallowed_methods))]

mod bridge;
mod callbacks;
mod callee;
mod custom;
mod file;
mod helper;
mod hosted;
mod interpreter;
mod resources;
mod shipped;
mod source;
mod state;
mod survey;

pub use bridge::{Offering, Origin, origin};
pub use custom::Custom;
pub use file::File;
pub use hosted::{Hosted, Hosting};
pub use interpreter::interpreter;
pub use source::TreePython;
