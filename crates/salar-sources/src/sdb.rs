//! `sdb://PROFILE/KEY`: a value that is kept in the environment, in YAML files or in Vault.

use salar_config::SdbRequest;
use salar_data::{Map, Result, Source, Value, bail, error, keypath, merge, yaml};
use salar_host::Host;

use crate::Keyring;
use crate::vault::Vault;

/// The drivers that are built in.
pub const DRIVERS: [&str; 3] = ["env", "vault", "yaml"];

/// Asks the driver of a profile for the value under a key.
pub fn get(host: &Host, configuration: &Map, keyring: &Keyring, profile: &Value, key: &str) -> Result<Value> {
    let option = |key| profile.get(key).unwrap_or_default();
    let value = match option("driver").to_str().as_str() {
        "env" => Ok(host.env(key).into()),
                "vault" => Vault::new(host, configuration)?.get(key),
        "yaml" => {
            let data = files(host, &option("files"), &option("merge"))?;
            let value = keypath::get(&data.into(), key, ":").unwrap_or_default();
            if option("gpg").is_truthy() { keyring.decrypt(&value) } else { Ok(value) }
        }
        other => bail!("salar has no sdb driver `{other}`"),
    };
    value.inspect(|value| keyring.conceal_fetched(value))
}

/// Answers the question of a configuration that is being loaded.
pub fn for_configuration(request: &SdbRequest) -> Result<Value> {
    get(request.host, request.configuration, &Keyring::of_configuration(request), request.profile, request.key)
}

fn files(host: &Host, paths: &Value, merging: &Value) -> Result<Map> {
    let strategy = merge::Strategy::parse(
        &merging.get("strategy").map_or("smart".into(), |name| name.to_str()),
    )?;
    let merge_lists = merging.get("merge_lists").is_some_and(|flag| flag.is_truthy());
    paths.one_or_many().iter().map(Value::to_string).try_fold(Map::new(), |merged, path| {
        let bytes = host.read(&path)?.ok_or_else(|| error!("there is no file {path}"))?;
        match yaml::load_standard(&Source::decode(&path, bytes, true)?)? {
            Value::None => Ok(merged),
            Value::Map(data) => merge::merge(&merged, &data, strategy, merge_lists),
            other => bail!("{path} holds {}, not a map", other.kind()),
        }
    })
}
