//! `sdb://PROFILE/KEY`: a value that is kept in the environment or in YAML files.

use salar_data::{Context, Map, Result, Source, Value, bail, error, keypath, merge, yaml};
use salar_host::Host;

use crate::Keyring;

/// The profile and the key, if the value is an address.
pub fn address(value: &Value) -> Result<Option<(&str, &str)>> {
    let Some(rest) = value.as_str().and_then(|text| text.strip_prefix("sdb://")) else {
        return Ok(None);
    };
    let parts = rest.split_once('/').map(Some);
    parts.ok_or_else(|| error!("{value} is not of the form sdb://PROFILE/KEY"))
}

pub fn get(host: &Host, keyring: &Keyring, profile: &Value, key: &str) -> Result<Value> {
    let option = |key| profile.get(key).unwrap_or_default();
    match option("driver").to_str().as_str() {
        "env" => Ok(host.env(key).into()),
        "yaml" => {
            let data = files(host, &option("files"), &option("merge"))?;
            let value = keypath::get(&data.into(), key, ":").unwrap_or_default();
            if option("gpg").is_truthy() { keyring.decrypt(&value) } else { Ok(value) }
        }
        other => bail!("salar has no sdb driver `{other}`"),
    }
}

/// Replaces the addresses in a configuration whose profiles it holds. `config.get` sees to the rest.
pub fn resolve_settings(host: &Host, opts: &Map) -> Result<()> {
    fn resolved(host: &Host, opts: &Map, value: &Value) -> Result<Option<Value>> {
        match value {
            Value::Map(map) => {
                for (key, member) in map.entries().iter() {
                    let found = resolved(host, opts, member).context(|| format!("`{key}`"))?;
                    if let Some(found) = found {
                        map.insert(key, found);
                    }
                }
            }
            Value::List(list) => {
                for (index, item) in list.items().iter().enumerate() {
                    if let Some(found) = resolved(host, opts, item)? {
                        list.edit(|items| items.make_mut()[index] = found);
                    }
                }
            }
            _ => {
                if let Some((name, key)) = address(value)?
                    && let Some(profile) = opts.get(name)
                {
                    return get(host, &Keyring::new(host, opts)?, &profile, key).map(Some);
                }
            }
        }
        Ok(None)
    }
    let all = Value::from(opts.clone());
    all.check_size().and_then(|()| resolved(host, opts, &all)).map(drop)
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
