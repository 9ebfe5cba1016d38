//! The hosts of `salar ssh` and of `--on`, and the settings that any SSH host starts from.

mod ansible;
mod flat;
mod ssh_config;

use std::collections::BTreeMap;
use std::path::Path;

use salar_config::Config;
use salar_data::{Map, Result, Value, bail, error, map};
use salar_engine::Job;
use salar_host::Host;

/// The kinds of roster.
pub const KINDS: [&str; 3] = ["flat", "sshconfig", "ansible"];

/// A roster lists hosts.
#[derive(Default)]
pub struct Roster {
    /// Each id with its own settings, over `roster_defaults`.
    pub hosts: Vec<(String, Map)>,
    /// The ids in each group.
    pub groups: BTreeMap<String, Vec<String>>,
}

const VARIABLES: [(&str, &str); 2] =
    [("passwd", "SALAR_SSH_PASSWD"), ("priv_passwd", "SALAR_SSH_PRIV_PASSWD")];

/// Returns what the configuration and the environment say of every host.
pub fn general_settings(job: &Job) -> Map {
    let (settings, host) = (&job.settings().ssh, job.host());
    let options = Some(settings.ssh_options.clone()).filter(|all| !all.is_empty());
    let all = map! {
        "ignore_host_keys" => settings.ignore_host_keys,
        "known_hosts_file" => settings.known_hosts_file.clone(),
        "no_host_keys" => settings.no_host_keys,
        "ssh_options" => options,
    };
    all.update(&settings.hosts);
    for (name, variable) in VARIABLES {
        if let Some(secret) = host.env(variable).filter(|secret| !secret.is_empty()) {
            all.insert(name, secret);
        }
    }
    // Salt's own defaults are empty text, and so is what many configurations hold.
    all.edit(|entries| entries.retain(|_, value| !value.is_none() && *value != ""));
    all
}

/// Returns the general settings over salt-ssh's defaults, for a host of the roster.
pub fn login_settings(job: &Job) -> Map {
    let settings = Map::new();
    // The configuration of `ssh` has its own defaults, and these would win over it.
    if job.settings().ssh.roster != "sshconfig" {
        settings.insert("user", "root");
    }
    // Hosts that salt-ssh has managed trust the key that it made.
    let made = job.settings().process.pki_dir.join("ssh/salt-ssh.rsa");
    if job.host().can_access(&made, 4) && !job.settings().ssh.ssh_use_home_key {
        settings.insert("priv", made);
    }
    settings.update(&general_settings(job));
    settings
}

/// Returns a host's own settings over the general ones.
pub fn settings_of(general: &Map, own: &Map) -> Map {
    let settings = general.shallow_copy();
    settings.update(own);
    if let [Some(Value::Map(all)), Some(Value::Map(its))] =
        [general, own].map(|it| it.get("minion_opts"))
    {
        let both = all.shallow_copy();
        both.update(&its);
        settings.insert("minion_opts", both);
    }
    settings
}

/// Reads the roster. Unless a setting names it, it is in `folder`, or else in the configuration folder.
pub fn read(host: &Host, config: &Config, folder: Option<&Path>) -> Result<Roster> {
    let folder = folder.or(config.process.config_dir.as_deref()).unwrap_or(Path::new(""));
    let path = || {
        let path = config.ssh.roster_file.clone().unwrap_or_else(|| folder.join("roster"));
        if host.exists(&path) {
            return Ok(path);
        }
        Err(error!("there is no roster {}", path.display())
            .hint("name one with --roster-file, or give the target as ssh://USER@HOST"))
    };
    let mut roster = match config.ssh.roster.as_str() {
        "flat" => flat::read(host, config, &path()?)?,
        "ansible" => ansible::read(host, &path()?)?,
        "sshconfig" => ssh_config::read(
            host,
            config.ssh.roster_file.as_ref().or(config.ssh.ssh_config_file.as_ref()),
        )?,
        other => bail!("salar has no roster `{other}`, only `{}`", KINDS.join("`, `")),
    };
    for (id, settings) in &mut roster.hosts {
        let usual = map! { "host" => id.as_str() };
        usual.update(&config.ssh.roster_defaults);
        usual.update(settings);
        *settings = usual;
    }
    Ok(roster)
}
