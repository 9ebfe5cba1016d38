//! Keys on disk, in Salt's folders and under Salt's names.

pub(crate) mod autosign;
mod folder;
mod manage;
mod own;

pub use folder::{KeyFolder, KeyState, check_id};
pub use manage::{KeyAction, KeySelection};
pub use own::{create_pair, own_key, read_public};
