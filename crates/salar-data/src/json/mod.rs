//! JSON as Python reads and writes it: keys keep their order, and `NaN` and `Infinity` are numbers.

mod dump;
mod load;

pub use dump::{Style, dump, html_safe};
pub use load::{load, load_str, load_verbatim};
