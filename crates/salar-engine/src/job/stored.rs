//! Small maps that a machine keeps between jobs.

use salar_data::{Context, FromValue, Map, Result, codec};
use salar_host::Attributes;

use super::Scope;

impl Scope {
    /// Reads a map from the cache folder. `name` ends with the version of its format.
    pub fn stored(&self, name: &str) -> Result<Map> {
        let path = self.settings().process.cachedir.join("salar").join(name);
        let Some(bytes) = self.host().read(&path)? else { return Ok(Map::new()) };
        codec::decode(&bytes)
            .and_then(Map::from_value)
            .context(|| format!("cannot read {}", path.display()))
    }

    /// Edits such a map. Only this user can read it.
    pub fn edit_stored<T>(&self, name: &str, edit: impl FnOnce(&Map) -> T) -> Result<T> {
        let files = self.cache_folder();
        let folder = files.root().join("salar");
        files.make_folder(&folder, Attributes::mode(0o700))?;
        let lock = self.host().open(&folder)?;
        lock.lock().context(|| format!("cannot lock {}", folder.display()))?;
        let (map, mut bytes) = (self.stored(name)?, Vec::new());
        let result = edit(&map);
        codec::encode(&map.into(), &mut bytes)?;
        files.write_with_mode(folder.join(name), &bytes, 0o600).map(|()| result)
    }
}
