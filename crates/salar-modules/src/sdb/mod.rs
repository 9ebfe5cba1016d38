use salar_config::sdb_address;
use salar_data::{Args, Arguments, Result, Str, Value, bail, error};
use salar_engine::{Call, Function, Module, function};
use salar_sources::{Keyring, sdb};

pub const MODULE: Module =
    Module::new("sdb", "Values from the environment, YAML files or Vault, by `sdb://` address.")
        .functions(&[function::<Get>("get").reads(), function::<Set>("set").asks()]);

/// Return the value at `sdb://PROFILE/KEY`. Anything else is returned as it is.
///
/// The profile is a map in the configuration or in pillar. Its `driver` is `env`, [`vault`](../secrets.md#vault), or `yaml` with a list of `files` and perhaps `gpg: True`. Any other driver is that of [an installed Salt](../bridge.md).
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
    let (profile, keyring) = (profile(cx, name)?, Keyring::of_job(cx));
    let Some(driver) = foreign_driver(cx, &profile)? else {
        return sdb::get(cx.host, &crate::config::whole_configuration(cx), &keyring, &profile, key);
    };
    let value = cx.modules().custom().sdb(
        cx,
        &driver,
        "get",
        Args::new().arg(key).with("profile", profile),
    )?;
    keyring.conceal_fetched(&value);
    Ok(value)
}

/// Returns a profile's driver, unless it is built in and the tree has none of that name.
fn foreign_driver(cx: &Call, profile: &Value) -> Result<Option<Str>> {
    let Some(driver) = profile.get("driver").map(|it| it.to_str()) else { return Ok(None) };
    let is_foreign =
        !sdb::DRIVERS.contains(&driver.as_str()) || cx.modules().custom().has_sdb(cx, &driver)?;
    Ok(is_foreign.then_some(driver))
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
    /// The address, in a profile whose `driver` is `env`. With `vault` or a driver of an installed Salt, the value is stored there.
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
        let profile = profile(cx, name)?;
        if let Some(driver) = foreign_driver(cx, &profile)? {
            cx.before_change()?;
            let args = Args::new().arg(key).arg(self.value).with("profile", profile);
            return cx.modules().custom().sdb(cx, &driver, "set", args);
        }
        if profile.get("driver").is_some_and(|driver| driver == "vault") {
            cx.before_change()?;
            return salar_sources::vault::Vault::of_job(cx)?
                .set(key, &self.value)
                .map(|()| true.into());
        }
        if !profile.get("driver").is_some_and(|driver| driver == "env") {
            bail!("the `yaml` driver cannot be written to");
        }
        if cx.host.env(key).is_none() {
            cx.host_mut()?.set_env(key, &self.value)?;
        }
        Ok(cx.host.env(key).into())
    }
}
