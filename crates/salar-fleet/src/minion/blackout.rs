//! The `minion_blackout` of the last good pillar. It is the one part of pillar that is kept on disk,
//! so that a restart while pillar is broken does not end a blackout.

use std::path::PathBuf;

use salar_config::Config;
use salar_data::{Map, Result, pack};

use crate::daemon::{host, own_folder, remove_own, write_own};
use crate::fields::{Fields, some_of};

fn file(config: &Config) -> Result<PathBuf> {
    Ok(own_folder(config)?.join("blackout.v1"))
}

/// Records whether a pillar that has compiled asks for a blackout.
pub(super) fn keep(config: &Config, pillar: &Map) -> Result<()> {
    if !pillar.flag("minion_blackout") {
        return remove_own(file(config)?).map(drop);
    }
    let keys = salar_data::list!["minion_blackout", "minion_blackout_whitelist"];
    write_own(file(config)?, pack::encode(&some_of(pillar, &keys.into()).into())?)
}

/// Returns the keys of pillar that [`keep`] has recorded.
pub(super) fn last(config: &Config) -> Result<Map> {
    let Ok(file) = file(config) else { return Ok(Map::new()) };
    let kept = host().read(file)?.map(|bytes| pack::decode(&bytes)).transpose()?;
    Ok(kept.unwrap_or_default().as_map().cloned().unwrap_or_default())
}
