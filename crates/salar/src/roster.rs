//! The hosts of `salar ssh`, and the settings that any SSH host starts from.

use std::sync::Arc;

use salar_data::{Context, Map, Result, Source, Value, bail, error, map};
use salar_engine::{FromValue, Session, Template};
use salar_host::Host;

use crate::session::Log;

/// The settings of a host that the configuration gives with `ssh_` before the name.
const PREFIXED: &[&str] = &[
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
/// The host settings that the master's configuration gives under their own names.
const PLAIN: &[&str] = &["ignore_host_keys", "known_hosts_file", "no_host_keys", "ssh_options"];
const VARIABLES: [(&str, &str); 2] =
    [("passwd", "SALAR_SSH_PASSWD"), ("priv_passwd", "SALAR_SSH_PRIV_PASSWD")];

/// What the configuration and the environment say of every host.
pub fn general_settings(session: &Session) -> Map {
    let (opts, host) = (session.opts(), session.host());
    let prefixed = PREFIXED.iter().map(|name| (*name, opts.get(&format!("ssh_{name}"))));
    let plain = PLAIN.iter().map(|name| (*name, opts.get(name)));
    let secrets = VARIABLES.map(|(name, variable)| (name, host.env(variable).map(Value::from)));
    // Salt's own defaults are empty text, and so is what many configurations hold.
    let is_set = |value: &Value| !value.is_none() && *value != "";
    let all = prefixed.chain(plain).chain(secrets);
    all.filter_map(|(name, value)| Some((name, value.filter(is_set)?))).collect()
}

/// Each id with its own settings, over `roster_defaults`.
pub fn read(host: &Host, opts: &Map) -> Result<Vec<(String, Map)>> {
    // The roster's template has no use for the master's pillar, which need not even compile.
    let session = crate::session::local(host.clone(), opts.shallow_copy(), Arc::new(Log))?;
    session.seed_pillar(Map::new());
    if let Some(kind) = session.setting("roster").filter(|kind| *kind != "flat") {
        bail!("salar has no roster `{kind}`, only `flat`");
    }
    let beside = || session.config_dir().unwrap_or_default().join("roster");
    let path = session.setting("roster_file").map_or_else(beside, |path| path.as_str().into());
    let Some(bytes) = host.read(&path)? else {
        return Err(error!("there is no roster {}", path.display())
            .hint("name one with --roster-file, or give the target as USER@HOST"));
    };
    let source = Source::decode(path.to_string_lossy(), bytes, true)?;
    let template = Template { source, path: None, saltenv: "base", sls: None, context: Map::new() };
    let rendered = session.render(template, &session.setting("renderer").unwrap_or_default())?;
    let entries = Option::<Map>::from_value(rendered).context(|| path.display())?;
    let defaults = defaults(opts)?;
    let entry = |(id, own): (&Value, &Value)| {
        let settings = map! { "host" => id };
        settings.update(&defaults);
        match own {
            Value::Map(own) => settings.update(own),
            Value::Str(_) => drop(settings.insert("host", own)),
            other => bail!("{}: `{id}` is {}, not a host's settings", path.display(), other.kind()),
        }
        Ok((id.to_string(), settings))
    };
    entries.unwrap_or_default().entries().iter().map(entry).collect()
}

pub fn defaults(opts: &Map) -> Result<Map> {
    let defaults = Option::<Map>::from_value(opts.get("roster_defaults").unwrap_or_default());
    Ok(defaults.context(|| "`roster_defaults`")?.unwrap_or_default())
}
