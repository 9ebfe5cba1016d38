//! The settings of a minion, and those that it shares with a master.

use std::time::Duration;

use salar_data::{Map, Str, Value};
use salar_derive::Settings;

/// Both a master and a minion read these settings. [Master and minion](../fleet.md) explains them.
#[derive(Clone, Settings)]
pub struct FleetSettings {
    /// Use IPv6 as well.
    pub ipv6: bool,
    /// The bits of a new key pair.
    #[setting(default = 2048)]
    pub keysize: usize,
    /// The name of the key pair that signs the masters' public keys.
    #[setting(default = "master_sign")]
    pub master_sign_key_name: Str,
    /// The key of pillar that declares a minion's [resources](../resources.md).
    #[setting(default = "resources")]
    pub resource_pillar_key: Str,
    /// The [scheduled jobs](schedule.md) by name. A minion's win over those of pillar, and a master's
    /// call runners.
    pub schedule: Map,
    /// How often a master expires old jobs and keys and tells who is present, and how often a minion
    /// polls a beacon that has no `interval`.
    #[setting(default = 1, master_default = 60, tuning)]
    pub loop_interval: Duration,
}

/// Only a minion and `salar call` read these settings.
#[derive(Clone, Settings)]
pub struct MinionSettings {
    /// The address of the master, or of several. salar uses the default only if it has pinned that
    /// master's key before.
    #[setting(default = "salt", in_opts)]
    pub master: Vec<Str>,
    /// [Repair drift](../drift.md) as it happens: with `True` in the highstate, or else in a list of SLS names.
    pub drift_repair: Option<Value>,
    /// Only report drift.
    pub drift_report_only: bool,
    /// How many seconds pass between two checks of all the states that are watched.
    #[setting(default = 60)]
    pub drift_interval: Duration,
    /// The port for requests, where an address has none.
    #[setting(default = 4506, in_opts)]
    pub master_port: u16,
    /// With `str` the minion serves all its masters, with `failover` or `distributed` one at a
    /// time, and with `disable` none.
    #[setting(default = "str", in_opts)]
    pub master_type: Str,
    /// Try the masters in a random order.
    pub random_master: bool,
    /// The older name of `random_master`.
    pub master_shuffle: bool,
    /// Keep the master for jobs, events and the mine, although `file_client` is `local`.
    pub use_master_when_local: bool,
    /// The fingerprint that the master's key must have.
    pub master_finger: Option<Str>,
    /// Accept any key of a master that the signing key has signed.
    pub verify_master_pubkey_sign: bool,
    /// Check that signature for the pinned key too.
    pub always_verify_signature: bool,
    /// The grains that are sent with a sign-in, so that the master may accept the key.
    pub autosign_grains: Vec<Str>,
    /// How keys are encrypted: `OAEP-SHA1`, which is the default, or `OAEP-SHA224`.
    pub encryption_algorithm: Option<String>,
    /// How replies are signed: `PKCS1v15-SHA1`, which is the default, or `PKCS1v15-SHA224`.
    pub signing_algorithm: Option<String>,
    /// The longest pause between attempts to sign in.
    #[setting(default = 10, tuning)]
    pub acceptance_wait_time: Duration,
    /// How long a sign-in may take.
    #[setting(default = 60, tuning)]
    pub auth_timeout: Duration,
    /// How long a request may take.
    #[setting(default = 60, tuning)]
    pub request_channel_timeout: Duration,
    /// How often a request is tried.
    #[setting(default = 3, tuning)]
    pub request_channel_tries: u32,
    /// Send `minion_start` beside `salt/minion/ID/start`.
    #[setting(default = true, tuning)]
    pub enable_legacy_startup_events: bool,
    /// The grains that those events carry.
    pub start_event_grains: Vec<Str>,
    /// What the minion applies when it starts: `highstate`, `sls` or `top`.
    pub startup_states: Option<Str>,
    /// The files for `startup_states: sls`.
    pub sls_list: Vec<Str>,
    /// The top file for `startup_states: top`.
    pub top_file: Option<Str>,
    /// The most jobs that run at once. Further ones wait their turn. Zero or less means no limit.
    #[setting(default = -1)]
    pub process_count_max: i64,
    /// The minutes between refreshes of grains and pillar. Zero means never.
    #[setting(default = 0, tuning)]
    pub grains_refresh_every: f64,
    /// Send the results of `mine_functions` to the master.
    #[setting(default = true)]
    pub mine_enabled: bool,
    /// The minutes between those updates.
    #[setting(default = 60, tuning)]
    pub mine_interval: f64,
    /// Return the results of a job with several functions as a list, and not by name.
    pub multifunc_ordered: bool,
    /// Put the result of `salar call` in the master's job store.
    #[setting(default = true)]
    pub pub_ret: bool,
    /// The minion's [resources](../resources.md), where pillar declares none.
    pub resources: Option<Value>,
    /// How many resources a job works on at once.
    #[setting(default = 16, tuning)]
    pub resource_concurrency: usize,
}
