//! The settings, with a struct for each subject.

mod api;
mod compile;
mod delegation;
mod machine;
mod master;
mod minion;
mod plugins;
mod run;
mod sources;
mod ssh;

pub use api::{ApiSettings, Listener};
pub use compile::{PillarSettings, RenderSettings, TopSettings};
pub use delegation::{Blacklist, DelegationSettings};
pub use machine::{MachineSettings, ProcessSettings};
pub use master::{KeySettings, MasterSettings};
pub use minion::{FleetSettings, MinionSettings};
pub use plugins::PluginSettings;
pub use run::{Aggregated, ModuleSettings, OutputSettings, RunSettings, ServerSettings, WorkAhead};
pub use sources::{DownloadSettings, SecretSettings, SourceSettings};
pub use ssh::SshSettings;
