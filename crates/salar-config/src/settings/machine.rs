//! The settings that say who a machine is, and where its process keeps things.

use std::path::PathBuf;

use salar_data::{Map, Str, Value, map};
use salar_derive::Settings;

use crate::Imposed;

/// These settings say who the machine is.
#[derive(Clone, Settings)]
pub struct MachineSettings {
    /// The name that targets, top files and templates see. A minion without one takes it from the
    /// file `minion_id`, or else from its host's name.
    #[setting(default = "", in_opts)]
    pub id: Str,
    /// Save an id that came from the host's name in `minion_id`, so that it outlasts a change of
    /// that name.
    #[setting(default = true)]
    pub minion_id_caching: bool,
    /// Write an id that comes from the host's name in lower case.
    pub minion_id_lowercase: bool,
    /// Take this domain off such an id, or with `True`, any domain.
    pub minion_id_remove_domain: Option<Value>,
    /// A domain to put after the id, unless the id ends in it or in a dot.
    pub append_domain: Option<Str>,
    /// Which of `pki_dir`, `cachedir` and `extension_modules` get the id as a last folder.
    pub append_minionid_config_dirs: Vec<Str>,
    /// Grains that hide all others of the same names.
    #[setting(default = map! {}, in_opts)]
    pub grains: Map,
    /// Merge a grain that is a map with the one that it would hide.
    pub grains_deep_merge: bool,
    /// Names for compound targets.
    #[setting(default = map! {}, in_opts, sent_to_agent, imposed = Imposed::Replacing)]
    pub nodegroups: Map,
}

/// These settings say where salar keeps its files, and what it logs. In a default, `{role}` stands
/// for `master` or `minion`.
#[derive(Clone, Settings)]
pub struct ProcessSettings {
    /// The folder that is put in front of salar's own paths, such as `cachedir` and `pki_dir`.
    #[setting(default = "/", in_opts)]
    pub root_dir: PathBuf,
    /// The folder that the configuration was read from. salar fills it in, and `salar apply -C` has
    /// none.
    pub config_dir: Option<PathBuf>,
    /// Globs of further configuration files.
    pub include: Vec<Str>,
    /// Globs of the files that are read before those of `include`.
    #[setting(default = "{role}.d/*.conf", in_opts)]
    pub default_include: Vec<Str>,
    /// The folder of downloads, backups, returns that wait, and the default job store.
    #[setting(default = "/var/cache/salt/{role}", in_opts, rooted)]
    pub cachedir: PathBuf,
    /// The folder of the lock that [keeps state runs apart](../runs.md#one-run-at-a-time). By
    /// default it is `/run/salar` below `root_dir` for root, and `cachedir` for other users.
    pub state_lock_dir: Option<PathBuf>,
    /// The folder of the keys.
    #[setting(default = "/etc/salt/pki/{role}", in_opts, rooted)]
    pub pki_dir: PathBuf,
    /// The folder of a daemon's control socket.
    #[setting(default = "/var/run/salt/{role}", in_opts, rooted)]
    pub sock_dir: PathBuf,
    /// The file in which a daemon keeps its process id.
    #[setting(default = "/var/run/salt-{role}.pid", in_opts, rooted)]
    pub pidfile: Option<PathBuf>,
    /// The user that a daemon, `salar key` and `salar run` become when root starts them.
    pub user: Option<Str>,
    /// How much goes to standard error: `quiet`, `error`, `warning`, `info`, `debug` or `trace`.
    #[setting(default = "warning", in_opts)]
    pub log_level: Str,
    /// The file that a daemon logs to as well.
    #[setting(default = "/var/log/salt/{role}", in_opts, rooted)]
    pub log_file: Option<PathBuf>,
    /// How much goes to that file. By default it is `log_level`.
    pub log_level_logfile: Option<Str>,
}
