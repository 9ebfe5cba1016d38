use std::borrow::Cow;
use std::sync::Arc;

use salar_data::{Entries, LazyEntries, Map, Result, Source, Value, bail, merge, yaml};

use super::Session;

impl Session {
    /// Returns what the `grains` file holds. Only its comments may be in another encoding than UTF-8.
    pub fn saved_grains(&self) -> Result<Value> {
        let file = self.grains_file();
        let Some(bytes) = self.host().read(&file)? else { return Ok(Value::None) };
        if let Cow::Owned(text) = String::from_utf8_lossy(&bytes)
            && let Ok(grains) = yaml::load(&Source::sensitive(file.to_string_lossy(), text))
            && !grains.to_string().contains(char::REPLACEMENT_CHARACTER)
        {
            return Ok(grains);
        }
        yaml::load(&Source::decode(file.to_string_lossy(), bytes, true)?)
    }
}

/// The machine's own grains, under those of `_grains`, of the `grains` file and of the configuration.
pub(super) fn gather(session: &Session) -> Result<Map> {
    let (host, deep) = (session.host(), session.flag("grains_deep_merge"));
    let core = salar_host::grains::core(host, &session.id());
    let from_file = session.saved_grains()?;
    let custom = Map::new();
    if let Some(master) = session.opts().get("master") {
        custom.insert("master", master);
    }
    let from_settings = session.opts().get("grains").unwrap_or_default().deep_copy()?;
    let from_python = if session.setting("__role").is_some_and(|role| role == "master") {
        Vec::new()
    } else {
        session.custom().grains(|| Map::lazy(core.clone()))
    };
    let from_python = from_python.into_iter().map(|layer| (layer.into(), "`_grains`"));
    let written = [(from_file, "the `grains` file"), (from_settings, "the `grains` setting")];
    for (layer, place) in from_python.chain(written) {
        match layer {
            Value::None => {}
            Value::Map(layer) if deep => {
                for key in layer.keys().into_iter().filter(|key| custom.lookup(key).is_none()) {
                    if let Some(value) = core.get(&key.to_str()) {
                        custom.insert(key, value);
                    }
                }
                merge::update(&custom, &layer, false)?;
            }
            Value::Map(layer) => custom.update(&layer),
            other => bail!("{place} holds {}, not a map", other.kind()),
        }
    }
    Ok(Map::lazy(Arc::new(Layered { core, custom })))
}

struct Layered {
    core: Arc<dyn LazyEntries>,
    custom: Map,
}

impl LazyEntries for Layered {
    fn get(&self, key: &str) -> Option<Value> {
        self.custom.get(key).or_else(|| self.core.get(key))
    }

    fn all(&self) -> Entries {
        let mut all = self.core.all();
        all.extend(Entries::clone(&self.custom.entries()));
        all
    }
}
