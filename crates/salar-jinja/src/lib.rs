//! Jinja 3.1 with Python's semantics, as Jinja's sandbox runs it.
//!
//! [`Environment::parse`] makes a [`Template`] in which every variable is a numbered slot and every
//! filter a function pointer. A template is immutable, so one parse serves many renders and
//! threads.

mod environment;
mod filters;
pub mod limits;
mod methods;
pub mod objects;
mod predicates;
pub mod python;
mod render;
mod syntax;
#[doc(hidden)]
pub mod table;
#[cfg(test)]
mod tests;

pub use environment::{Environment, Extensions, Filter, Global, Host, Syntax, Tag, Test};
pub use filters::wrap::wrap;
pub use render::{Module, Output, SourceMap, State, Variables};
pub use syntax::{Template, with_unix_line_ends};
