//! Replaces the `sdb://PROFILE/KEY` addresses in a configuration while it is loaded.

use std::path::Path;

use salar_data::secrets::Secrets;
use salar_data::{Context, Map, Result, Value, error};
use salar_host::Host;

use crate::{Reader, SecretSettings, Settings};

/// The question that a configuration puts to an sdb driver.
pub struct SdbRequest<'a> {
    pub host: &'a Host,
    /// The profile, which names the driver.
    pub profile: &'a Value,
        pub key: &'a str,
    /// The whole configuration, in which `vault` has no address left.
    pub configuration: &'a Map,

    /// The settings with which the driver decrypts.
    pub settings: &'a SecretSettings,
    /// The configuration folder, which holds the default keyring.
    pub folder: &'a Path,
    /// The set to which the driver adds what it decrypts.
    pub secrets: &'a Secrets,
}

/// A function that asks the sdb drivers, which live in a crate above this one.
pub type Sdb = fn(&SdbRequest) -> Result<Value>;

/// Returns the profile and the key, if the value is an sdb address.
pub fn sdb_address(value: &Value) -> Result<Option<(&str, &str)>> {
    let Some(rest) = value.as_str().and_then(|text| text.strip_prefix("sdb://")) else {
        return Ok(None);
    };
    let parts = rest.split_once('/').map(Some);
    parts.ok_or_else(|| error!("{value} is not of the form sdb://PROFILE/KEY"))
}

/// A resolver replaces the addresses whose profiles the configuration holds. `config.get` resolves
/// the others, whose profiles are in pillar.
pub(crate) struct Resolver<'a> {
    pub host: &'a Host,
    pub folder: &'a Path,
    pub sdb: Sdb,
    pub reader: &'a Reader<'a>,
    pub secrets: &'a Secrets,
}

impl Resolver<'_> {
    pub(crate) fn resolve_all(&self) -> Result<()> {
        Value::from(self.reader.values.clone()).check_size()?;
                // Other addresses may need the token that this section holds.
        self.resolve(&self.reader.values.get("vault").unwrap_or_default()).context(|| "`vault`")?;
        self.resolve_members(self.reader.values)
    }

    fn resolve_members(&self, map: &Map) -> Result<()> {
        for (key, member) in map.entries().iter() {
            if let Some(found) = self.resolve(member).context(|| format!("`{key}`"))? {
                map.insert(key, found);
            }
        }
        Ok(())
    }

    /// Returns what an address stands for. A map or a list is changed in place.
    fn resolve(&self, value: &Value) -> Result<Option<Value>> {
        match value {
            Value::Map(map) => self.resolve_members(map)?,
            Value::List(list) => {
                for (index, item) in list.items().iter().enumerate() {
                    if let Some(found) = self.resolve(item)? {
                        list.edit(|items| items.make_mut()[index] = found);
                    }
                }
            }
            _ => {
                if let Some((name, key)) = sdb_address(value)?
                    && let Some(profile) = &self.reader.values.get(name)
                {
                    let settings = &SecretSettings::read(self.reader)?;
                    let Self { host, folder, secrets, .. } = *self;
                    let request = SdbRequest {
 configuration: self.reader.values,
 host, profile, key, settings, folder, secrets };
                    return (self.sdb)(&request).map(Some);
                }
            }
        }
        Ok(None)
    }
}
