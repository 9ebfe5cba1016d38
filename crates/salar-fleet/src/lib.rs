//! A master and a minion on Salt's own protocol, and what works through them: jobs, runners,
//! orchestration and resources. `docs/fleet.md` is the manual.

pub mod access;
mod beacons;
pub mod client;
pub mod daemon;
mod engines;
pub mod fields;
mod hosting;
pub mod job;
pub mod keys;
mod masking;
pub mod master;
mod master_data;
pub mod minion;
mod modules;
mod note;
mod patterns;
pub mod resource;
pub mod returners;
pub mod rollout;
pub mod runners;
mod selection;
mod store;
mod vault;
pub mod wire;

use std::path::Path;
use std::sync::Arc;

pub use beacons::{is_built_in_beacon, modules_of_beacons};
pub use daemon::AT_WORK;
pub use daemon::{assume_user, before_interruption};
pub use engines::modules_of_engines;
pub use master_data::MasterData;
pub use modules::MODULES;
pub use note::{FIELDS, quoted};
use salar_config::Config;
use salar_data::Result;
use salar_engine::{Job, JobOptions, Modules, Observer, Setup, Upstream};
use salar_host::Host;
pub use store::Store;

/// The parts that the binary supplies to a master or a minion.
#[derive(Clone)]
pub struct Platform {
    pub modules: Modules,
    pub resource_types: &'static [&'static dyn resource::Type],
    pub observer: Arc<dyn Observer>,
    /// Reads the minion configuration in a folder.
    pub minion_configuration: fn(&Host, &Path) -> Result<Config>,
}

impl Platform {
    #[expect(clippy::disallowed_methods, reason = "the daemons start their jobs here")]
    fn job(&self, config: Config, upstream: Arc<dyn Upstream>, options: JobOptions) -> Job {
        let (modules, observer) = (self.modules.clone(), self.observer.clone());
        Job::new(Setup { config, modules, upstream, host: daemon::host(), observer }, options)
    }
}

/// Returns the name and the version of each C library that is built in.
pub fn library_versions() -> Vec<(&'static str, String)> {
    let (major, minor, patch) = zmq::version();
    vec![("SQLite", rusqlite::version().into()), ("ZMQ", format!("{major}.{minor}.{patch}"))]
}
