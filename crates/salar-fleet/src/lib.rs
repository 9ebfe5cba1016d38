//! A master and a minion on Salt's own protocol, and what works through them: jobs, runners,
//! orchestration and resources. `docs/fleet.md` is the manual.

pub mod access;
pub mod client;
pub mod daemon;
pub mod fields;
pub mod job;
pub mod keys;
pub mod master;
mod master_data;
pub mod minion;
mod modules;
mod note;
mod patterns;
pub mod resource;
pub mod runners;
mod selection;
mod store;
pub mod wire;

use std::path::Path;
use std::sync::Arc;

pub use daemon::{assume_user, before_interruption};
pub use master_data::MasterData;
pub use modules::MODULES;
pub use note::{FIELDS, quoted};
use salar_data::{Map, Result};
use salar_engine::{Observer, Registry, Session, Setup, Upstream};
use salar_host::Host;
pub use store::Store;

/// The parts that the binary supplies to a master or a minion.
#[derive(Clone)]
pub struct Platform {
    pub registry: Registry,
    pub resource_types: &'static [&'static dyn resource::Type],
    pub observer: Arc<dyn Observer>,
    /// Reads the minion configuration in a folder.
    pub minion_configuration: fn(&Path) -> Result<Map>,
}

impl Platform {
    fn session(&self, opts: Map, upstream: Arc<dyn Upstream>) -> Session {
        let (registry, observer) = (self.registry.clone(), self.observer.clone());
        Session::new(Setup { opts, registry, upstream, host: Host::new(), observer })
    }
}
