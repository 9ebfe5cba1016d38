//! The plugins of Terraform and OpenTofu: a provider, and a provisioner.
//! `docs/terraform.md` is the manual.

mod highstate;
mod image;
mod install;
mod instance;
mod interrupt;
mod messages;
mod objects;
mod place;
mod plugin;
mod provider;
mod provisioner;
mod resource;
mod results;
mod schema;
mod states;
mod value;

pub use install::{PROVIDER, PROVISIONER, SOURCE, install};
pub use plugin::serve;
pub use provider::Provider;
pub use provisioner::Provisioner;
pub use states::{Engine, Run};
