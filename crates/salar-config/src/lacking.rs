//! The settings of Salt's that salar lacks.

use salar_data::{Error, ErrorKind, Map, error};

/// Settings that supply files, pillar or tops, that forbid something, or that choose how machines
/// prove who they are. A run that passed over one would do what the operator did not ask for.
const FATAL: &[&str] = &[
    "cluster_id",
    "disable_pillars",
    "disable_renderers",
    "fileserver_ignoresymlinks",
    "fips_mode",
    "grains_blacklist",
    "key_pass",
    "minion_sign_messages",
    "netapi_disable_clients",
    "require_minion_sign_messages",
    "signing_key_pass",
    "sudo_user",
    "whitelist_modules",
    "whitelist_state_modules",
];

/// These settings stop a run too, unless they have one of the listed values.
const ONLY: &[(&str, &[&str])] = &[
    ("fileserver_backend", &["git", "gitfs", "roots"]),
    ("keys.cache_driver", &["localfs_key"]),
    ("module_executors", &["direct_call", "splay"]),
    ("transport", &["zeromq"]),
];

/// The settings that salar can run without, one a line. Each gets a warning when it is turned on. A
/// `!` marks one that Salt has on by default, and a `~` one that cannot matter to salar.
const HARMLESS: &str = include_str!("lacking.txt");

/// Of those, these ask for work that would be missed. The others only tune Salt.
const FEATURES: &[&str] = &["ext_job_cache"];

/// Returns the warning for a setting that [`is_missed`].
pub(crate) fn warning(name: &str) -> Error {
    let warning = error!("salar lacks the setting `{name}`, so it has no effect");
    if FEATURES.contains(&name) { warning.with_kind(ErrorKind::Unsupported) } else { warning }
}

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
    let harmless = HARMLESS.lines().map(|line| line.trim_start_matches(['!', '~']));
    FATAL.iter().copied().chain(ONLY.iter().map(|(name, _)| *name)).chain(harmless)
}

/// Tells whether a setting that salar can run without asks for something which salar does not do.
pub(crate) fn is_missed(name: &str, values: &Map) -> bool {
    if name == "module_executors" {
        return values.get(name).is_some_and(|it| it.one_or_many().contains(&"splay".into()));
    }
    let line = HARMLESS.lines().find(|line| line.trim_start_matches('!') == name);
    line.is_some_and(|line| values.is_on(name) == (line == name))
}
