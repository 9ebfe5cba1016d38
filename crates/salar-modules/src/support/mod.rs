//! Code that several modules share.

pub mod arguments;
pub mod file_index;
pub mod filter_by;
pub mod lines;
pub mod machine;
mod program;
pub mod text;
mod text_file;
mod verdict;

pub use program::Program;
pub use text_file::TextFile;
pub use verdict::verdict;
