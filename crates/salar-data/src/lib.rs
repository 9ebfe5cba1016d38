//! The value type that YAML, pillar, grains, templates and arguments share, the formats that it is
//! read from and written to, and the error type of the whole program.

pub mod ahead;
mod args;
mod arguments;
pub mod base64;
pub mod chance;
pub mod cli;
pub mod clip;
pub mod codec;
pub mod diff;
mod error;
pub mod glob;
pub mod hash;
pub mod json;
mod key_order;
pub mod keypath;
pub mod limits;
pub mod merge;
pub mod net;
pub mod pack;
pub mod regex;
pub mod secrets;
pub mod shell;
mod source;
mod suggest;
pub mod target;
pub mod time;
mod value;
mod verbatim;
pub mod yaml;

pub use args::Args;
pub use arguments::{Arguments, FromValue, Parameter, Reader, Role, Spellings};
pub use error::{Context, Error, ErrorKind, Prerequisite, Result, Severity};
pub use salar_derive::Arguments;
pub use source::{Location, Source};
pub use suggest::{closest, near_miss};
pub use value::{Entries, LazyEntries, List, Map, Object, Str, Value, float_repr, str_repr};
