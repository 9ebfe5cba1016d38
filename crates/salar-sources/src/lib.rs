//! The sources of files and pillar that a configuration names: folders, git, external pillar, gpg
//! and sdb. `docs/sources.md` and `docs/secrets.md` are the manuals.

mod decrypt;
mod digest;
mod ext_pillar;
mod git;
mod gpg;
mod ignore;
mod local;
mod roots;
pub mod sdb;
mod tops;
pub mod vault;
mod web;

pub use decrypt::{decrypt_with, gpg_renderer};
pub use digest::digest_of_tree;
pub use ext_pillar::EXTERNAL_PILLARS;
pub use git::{Updatable, in_users_checkout};
pub use gpg::Keyring;
pub use local::Local;
pub use roots::Roots;
pub use tops::MASTER_TOPS;
