//! Code that several modules share.

pub mod arguments;
pub mod file_index;
pub mod filter_by;
mod function_list;
pub mod kernel;
pub mod lines;
pub mod machine;
mod program;
mod steps;
pub mod text;
mod text_file;
mod verdict;

pub(crate) use function_list::functions;
pub use program::Program;
pub use steps::Steps;
pub(crate) use steps::states;
pub use text_file::TextFile;
pub use verdict::verdict;
