//! The settings of the code that a master or a minion runs by itself.

use std::path::PathBuf;
use std::time::Duration;

use salar_data::{Map, Str, Value};
use salar_derive::Settings;

/// [Beacons, engines and returners](../beacons.md) explains these settings.
#[derive(Clone, Settings)]
pub struct PluginSettings {
    /// A minion's beacons by name. They win over those of pillar.
    pub beacons: Map,
    /// How long one poll of a beacon in Python may take.
    #[setting(default = 60, tuning)]
    pub beacon_timeout: Duration,
    /// The engines that a master or a minion keeps running, each a name or a name with its arguments.
    pub engines: Option<Value>,
    /// The returners that get the result of each job that a minion is sent.
    #[setting(name = "return")]
    pub returners: Vec<String>,
    /// The returners that get the result of each scheduled job.
    pub schedule_returner: Vec<String>,
    /// The returner that gets a copy of a master's jobs and returns, beside the job store.
    pub master_job_cache: Option<String>,
    /// The returners that get a master's events.
    pub event_return: Vec<String>,
    /// Globs of the only tags that they get.
    pub event_return_whitelist: Vec<String>,
    /// Globs of the tags that they do not get.
    pub event_return_blacklist: Vec<Str>,
    /// How long a returner may take over one return, or over one batch of events.
    #[setting(default = 60, tuning)]
    pub returner_timeout: Duration,
    /// The [programs and modules](../fleet.md#master-tops) that add to what the top file gives a minion.
    pub master_tops: Map,
    /// Folders on this machine with beacons in Python.
    pub beacons_dirs: Vec<PathBuf>,
    /// Folders on this machine with engines in Python.
    pub engines_dirs: Vec<PathBuf>,
    /// Folders on this machine with returners in Python.
    pub returner_dirs: Vec<PathBuf>,
    /// Folders on this machine with runners in Python.
    pub runner_dirs: Vec<PathBuf>,
}
