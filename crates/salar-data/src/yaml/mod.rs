//! YAML as Salt reads and writes it: libyaml's syntax, YAML 1.1's types and a few quirks.

mod astral;
mod draft;
mod dump;
mod emitter;
mod explain;
mod load;
mod outline;
mod parser;
mod quick;
mod respell;
mod scalar;
mod spelling;
#[cfg(test)]
mod tests;

pub use draft::Draft;
pub use dump::{Layout, Quoting, Style, dump};
pub use load::{load, load_documents, load_ordered, load_standard, load_str};
pub use outline::{Outline, Step};
pub use spelling::Spelling;
