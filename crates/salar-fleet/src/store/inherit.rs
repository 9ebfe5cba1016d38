//! Fills a new store from the cache of the Salt master that used the folder before. Minions do not
//! send their grains and mine data again when their master changes.

use std::path::Path;

use salar_config::Config;
use salar_data::secrets::Secrets;
use salar_data::{Map, Result, Value};

use super::minions::{put, put_mine};
use super::{Bank, Sql};
use crate::daemon::host;
use crate::fields::Fields;
use crate::keys::{KeyFolder, KeyState};
use crate::note::note;
use salar_data::pack;

pub(super) fn from_salt(sql: &mut dyn Sql, config: &Config) -> Result<()> {
    let cache = &config.process.cachedir;
    let ids = KeyFolder::new(config).list(KeyState::Accepted)?;
    for id in ids {
        // Salt 3008 has a folder for each kind of data. Earlier releases have one for each minion.
        let (own, newer) = (cache.join("minions").join(&id), |kind| {
            read(&cache.join(kind).join(format!("{id}.p")))
        });
        let older = Value::from(read(&own.join("data.p")));
        for bank in [Bank::Grains, Bank::Pillar] {
            if let Some(data) =
                newer(bank.name()).or_else(|| older.raw(bank.name()).as_map().cloned())
            {
                let masked = Secrets::default().redact_data(&data.clone().into());
                let data = masked.as_map().filter(|_| bank == Bank::Pillar).unwrap_or(&data);
                put(sql, bank, &id, data)?;
            }
        }
        put_mine(
            sql,
            &id,
            &newer("mine").or_else(|| read(&own.join("mine.p"))).unwrap_or_default(),
        )?;
    }
    Ok(())
}

fn read(path: &Path) -> Option<Map> {
    let value: Result<Value> =
        host().read(path).transpose()?.and_then(|bytes| pack::decode(&bytes));
    let warn = |error: salar_data::Error| {
        note!(Warn, "a file of Salt's cache is passed over", file = path.display(), cause = error)
    };
    value.map_err(warn).ok()?.as_map().cloned()
}
