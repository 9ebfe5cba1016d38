//! Facts about the machine that several modules ask for.

use std::path::PathBuf;

use salar_data::{Args, FromValue, Result, Value};
use salar_engine::Scope;
use salar_host::Host;

/// Returns a path from the configuration, the grains or pillar, such as `hosts.file`.
pub fn configured_path(scope: &Scope, key: &str) -> Result<PathBuf> {
    let value = scope.query("config.option", Args::new().arg(key))?;
    PathBuf::from_value(value).map_err(|error| error.context(format_args!("the setting `{key}`")))
}

/// Tells whether systemd is running as the init system.
pub fn runs_systemd(host: &Host) -> bool {
    host.is_dir("/run/systemd/system")
}

/// Returns a top-level grain, or null if there is none of this name.
pub fn grain(scope: &Scope, name: &str) -> Result<Value> {
    Ok(scope.grains()?.get(name).unwrap_or(Value::None))
}
