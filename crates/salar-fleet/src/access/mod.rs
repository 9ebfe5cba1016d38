//! Who asks a master for something, and what each may do.

mod grants;
mod principal;
mod rights;

pub(crate) use grants::check_blacklist;
pub use principal::{AccessError, Principal, User};
pub use rights::{Rights, Scope};
