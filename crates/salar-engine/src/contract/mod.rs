//! What the engine expects of a state, a function, a source of modules and an upstream.

pub(crate) mod digest;
pub(crate) mod function;
pub(crate) mod invoke;
pub(crate) mod module;
pub(crate) mod outcome;
pub(crate) mod plan;
pub(crate) mod private_files;
pub(crate) mod registry;
pub mod source;
pub(crate) mod state;
pub(crate) mod synopsis;
mod unknown_arguments;
pub(crate) mod upstream;
pub(crate) mod withheld;
