//! The settings by which a master lets others act: peers, colleagues, scripts and syndics.

use std::path::PathBuf;
use std::time::Duration;

use salar_data::{Args, Arguments, FromValue, Map, Reader, Result, Str, Value};
use salar_derive::Settings;

/// These settings say [who else may send jobs and files](../delegation.md), and join masters through
/// [syndics](../syndics.md).
#[derive(Clone, Settings)]
pub struct DelegationSettings {
    /// For each regular expression of ids, the functions that those minions may run on others.
    pub peer: Map,
    /// The same for the runners that they may call.
    pub peer_run: Map,
    /// For each pattern of this machine's users, the functions that they may run on minions.
    pub publisher_acl: Map,
    /// The `users` who may send no job, and the `modules` that nobody may call.
    pub publisher_acl_blacklist: Option<Blacklist>,
    /// Hold a user of sudo to `publisher_acl` too.
    pub sudo_acl: bool,
    /// Take the files that minions send with `cp.push`.
    pub file_recv: bool,
    /// The most MiB of one such file.
    #[setting(default = 100)]
    pub file_recv_max_size: u64,
    /// The most MiB of all the files of one minion.
    #[setting(default = 1024)]
    pub file_recv_max_total: u64,
    /// Serve the scripts on this machine that use Python's `salt.client.LocalClient`.
    #[setting(default = true)]
    pub local_client: bool,
    /// Put its length before each event for those scripts, as Salt 3006 needs and Salt 3008 refuses.
    pub local_client_length_prefix: bool,
    /// Send jobs to the minions of syndics too.
    pub order_masters: bool,
    /// Globs of the ids that may act as syndics. By default, those that Salt has noted in `cachedir/syndics`.
    pub syndics: Vec<Str>,
    /// How long a syndic may take to say which of its minions a job goes to.
    #[setting(default = 5, tuning)]
    pub syndic_wait: Duration,
    /// The masters from which `salar syndic` takes jobs.
    pub syndic_master: Vec<Str>,
    /// Their port for requests, where an address has none.
    #[setting(default = 4506)]
    pub syndic_master_port: u16,
    /// The fingerprint that their key must have.
    pub syndic_finger: Option<Str>,
    /// The file that the syndic logs to. By default it is `syndic`, beside the master's `log_file`.
    #[setting(rooted)]
    pub syndic_log_file: Option<PathBuf>,
    /// The file of its process id. By default it is `salt-syndic.pid`, beside the master's `pidfile`.
    #[setting(rooted)]
    pub syndic_pidfile: Option<PathBuf>,
}

/// The settings under `publisher_acl_blacklist`.
#[derive(Clone, Arguments)]
pub struct Blacklist {
    /// Globs or regular expressions of users.
    pub users: Vec<String>,
    /// Globs or regular expressions of functions or modules.
    pub modules: Vec<String>,
}

impl FromValue for Blacklist {
    const KIND: &'static str = "map";

    fn from_value(value: Value) -> Result<Self> {
        Reader::parse(Args::from_map(&Map::from_value(value)?))
    }
}
