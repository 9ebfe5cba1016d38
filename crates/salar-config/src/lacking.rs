//! The settings of Salt's that salar lacks.

use salar_data::{Error, ErrorKind, Map, Value, error};

/// Settings that supply files, pillar or tops, that forbid something, or that choose how machines
/// prove who they are. A run that passed over one would do what the operator did not ask for.
const FATAL: &[&str] = &[
    "cluster_id",
    "cmd_blacklist_glob",
    "cmd_whitelist_glob",
    "disable_modules",
    "file_ignore_glob",
    "file_ignore_regex",
    "fileserver_ignoresymlinks",
    "fips_mode",
    "grains_blacklist",
    "key_pass",
    "master_tops",
    "minion_sign_messages",
    "order_masters",
    "pillar_opts",
    "publisher_acl_blacklist",
    "require_minion_sign_messages",
    "signing_key_pass",
    "ssl",
    "sudo_user",
    "whitelist_modules",
    "whitelist_state_modules",
];

/// These settings stop a run too, unless they have one of the listed values.
const ONLY: &[(&str, &[&str])] = &[
    ("fileserver_backend", &["git", "gitfs", "roots"]),
    ("keys.cache_driver", &["localfs_key"]),
    ("transport", &["zeromq"]),
];

/// The settings that only get a warning, one a line. A `!` marks a setting that Salt has on by default.
const HARMLESS: &str = include_str!("lacking.txt");

/// Returns the first setting that salar must not run without.
pub(crate) fn fatal(settings: &Map) -> Option<&'static str> {
    let value = |key| settings.get(key).unwrap_or_default();
    let foreign = |(key, known): &&(&'static str, &[&str])| {
        value(key).one_or_many().iter().any(|one| !known.contains(&one.to_str().as_str()))
    };
    FATAL
        .iter()
        .copied()
        .find(|key| value(key).is_truthy())
        .or_else(|| ONLY.iter().find(foreign).map(|(key, _)| *key))
}

/// Returns the error for a setting that [`fatal`] found.
pub(crate) fn refusal(name: &str) -> Error {
    error!("salar does not support this use of `{name}`, and will not run without what it asks for")
        .with_kind(ErrorKind::Unsupported)
}

/// Returns the name of every setting that salar lacks.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    let harmless = HARMLESS.lines().map(|line| line.trim_start_matches('!'));
    FATAL.iter().copied().chain(ONLY.iter().map(|(name, _)| *name)).chain(harmless)
}

/// Returns the other settings that ask for something which salar does not do.
pub(crate) fn without_effect(opts: &Map) -> impl Iterator<Item = &'static str> {
    HARMLESS.lines().filter_map(|line| {
        let name = line.trim_start_matches('!');
        opts.get(name)
            .as_ref()
            .map(Value::is_truthy)
            .filter(|on| *on == (name == line))
            .map(|_| name)
    })
}
