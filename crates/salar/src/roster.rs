//! The hosts of `salar ssh`, and the settings that any SSH host starts from.

use std::sync::Arc;

use salar_config::Config;
use salar_data::{Context, FromValue, Map, Result, Source, Value, bail, error, map};
use salar_engine::{Job, JobOptions, Template};
use salar_host::Host;
use salar_sources::Local;

use crate::jobs::{self, Log};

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

/// Returns each id with its own settings, over `roster_defaults`.
pub fn read(host: &Host, config: &Config) -> Result<Vec<(String, Map)>> {
    // The roster's template has no use for the master's pillar, which need not even compile.
    let options = JobOptions { cached_pillar: Some(Map::new()), ..JobOptions::default() };
    let upstream = Arc::new(Local::new(host, config)?);
    let job = jobs::start(host, config.isolated()?, upstream, Arc::new(Log), options)?;
    if config.ssh.roster != "flat" {
        bail!("salar has no roster `{}`, only `flat`", config.ssh.roster);
    }
    let beside = || config.process.config_dir.clone().unwrap_or_default().join("roster");
    let path = config.ssh.roster_file.clone().unwrap_or_else(beside);
    let Some(bytes) = host.read(&path)? else {
        return Err(error!("there is no roster {}", path.display())
            .hint("name one with --roster-file, or give the target as USER@HOST"));
    };
    let source = Source::decode(path.to_string_lossy(), bytes, true)?;
    let template = Template { source, path: None, saltenv: "base", sls: None, context: Map::new() };
    let rendered = job.render(template, &config.render.renderer)?;
    let entries = Option::<Map>::from_value(rendered).context(|| path.display())?;

    let entry = |(id, own): (&Value, &Value)| {
        let settings = map! { "host" => id };
        settings.update(&config.ssh.roster_defaults);
        match own {
            Value::Map(own) => settings.update(own),
            Value::Str(_) => drop(settings.insert("host", own)),
            other => bail!("{}: `{id}` is {}, not a host's settings", path.display(), other.kind()),
        }
        Ok((id.to_string(), settings))
    };
    entries.unwrap_or_default().entries().iter().map(entry).collect()
}
