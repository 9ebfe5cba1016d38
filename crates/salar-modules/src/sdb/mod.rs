use salar_config::sdb_address;
use salar_data::{Arguments, Result, Value, bail, error};
use salar_engine::{Call, Function, Module, function};
use salar_sources::{Keyring, sdb};

pub const MODULE: Module =
    Module::new("sdb", "Values from the environment or from YAML files, by `sdb://` address.")
        .functions(&[function::<Get>("get").reads(), function::<Set>("set").asks()]);

/// Return the value at `sdb://PROFILE/KEY`. Anything else is returned as it is.
///
/// The profile is a map in the configuration or in pillar. Its `driver` is `env`, or `yaml` with a list of `files` and perhaps `gpg: True`.
#[derive(Arguments)]
struct Get {
    /// The address.
    uri: Value,
    /// Fail if it is not an `sdb://` address.
    #[arg(default)]
    strict: bool,
}

impl Function for Get {
    fn call(self, cx: &Call) -> Result<Value> {
        if self.strict && !self.uri.to_str().starts_with("sdb://") {
            bail!("the address does not start with sdb://");
        }
        resolve(cx, self.uri)
    }
}

/// Looks up an `sdb://` address, and returns any other value as it is. An unknown profile is an
/// error: Salt gives the address back, and it would then be used as the value.
pub(crate) fn resolve(cx: &Call, value: Value) -> Result<Value> {
    let Some((name, key)) = sdb_address(&value)? else { return Ok(value) };
    sdb::get(cx.host, &Keyring::of_job(cx), &profile(cx, name)?, key)
}

fn profile(cx: &Call, name: &str) -> Result<Value> {
    match crate::config::whole_configuration(cx).get(name) {
        Some(profile) => Ok(profile),
        None => cx.pillar()?.get(name).ok_or_else(|| error!("there is no sdb profile `{name}`")),
    }
}

/// Give a variable a value for the rest of the job, unless it has one, and return what it then holds.
#[derive(Arguments)]
struct Set {
    /// The address, in a profile whose `driver` is `env`.
    uri: Value,
    /// The value.
    #[arg(secret)]
    value: String,
}

impl Function for Set {
    fn call(self, cx: &Call) -> Result<Value> {
        let Some((name, key)) = sdb_address(&self.uri)? else {
            bail!("the address does not start with sdb://");
        };
        if !profile(cx, name)?.get("driver").is_some_and(|driver| driver == "env") {
            bail!("only the `env` driver can be written to");
        }
        if cx.host.env(key).is_none() {
            cx.host_mut()?.set_env(key, &self.value)?;
        }
        Ok(cx.host.env(key).into())
    }
}
