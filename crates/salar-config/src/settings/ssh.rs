//! The settings of the machines that are reached through an agent.

use std::path::PathBuf;
use std::time::Duration;

use salar_data::{Map, Str};
use salar_derive::Settings;

use crate::Family;

/// These settings say how [SSH hosts](../ssh.md) and instances are reached.
#[derive(Clone, Settings)]
pub struct SshSettings {
    /// The [kind of roster](../ssh.md#rosters): `flat`, `sshconfig` or `ansible`.
    #[setting(default = "flat")]
    pub roster: Str,
    /// The roster. By default it is `roster` in the configuration folder.
    pub roster_file: Option<PathBuf>,
    /// The file that the roster `sshconfig` reads. By default it is `~/.ssh/config`.
    pub ssh_config_file: Option<PathBuf>,
    /// The settings of each host whose entry lacks them.
    pub roster_defaults: Map,
    /// These [settings](../ssh.md#settings-of-a-host) hold for every host, unless a flag or the
    /// roster says otherwise.
    #[setting(name = "ssh_", family = Family::Listed(OF_HOSTS))]
    pub hosts: Map,
    /// Options for `ssh -o`, for every host.
    pub ssh_options: Vec<Str>,
    /// The file that lists the hosts' keys.
    pub known_hosts_file: Option<PathBuf>,
    /// Accept and remember an unknown host key, and tolerate a changed one.
    pub ignore_host_keys: Option<bool>,
    /// Accept any host key, and remember none.
    pub no_host_keys: Option<bool>,
    /// Do not offer the key that salt-ssh made.
    pub ssh_use_home_key: bool,
    /// Names for lists of hosts, for `salar ssh -N`.
    pub ssh_list_nodegroups: Map,
    /// How many hosts `salar ssh` works on at once.
    #[setting(default = 25, tuning)]
    pub ssh_max_procs: usize,
    /// Remove the binary from a host after each job.
    pub ssh_wipe: bool,
    /// How long an agent may be silent before it counts as lost.
    #[setting(default = 30, tuning)]
    pub agent_timeout: Duration,
    /// The folder of salar's binaries for other architectures.
    pub agent_binary_dir: Option<PathBuf>,
}

/// The settings of a host that the configuration gives with `ssh_` before the name.
const OF_HOSTS: &[&str] = &[
    "identities_only",
    "keepalive",
    "keepalive_count_max",
    "keepalive_interval",
    "minion_opts",
    "passwd",
    "port",
    "priv",
    "priv_passwd",
    "remote_port_forwards",
    "sudo",
    "sudo_user",
    "timeout",
    "user",
];
