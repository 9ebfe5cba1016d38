//! A machine's grains.

use std::borrow::Cow;
use std::sync::Arc;

use salar_config::Role;
use salar_data::{Entries, LazyEntries, Map, Result, Source, Value, bail, map, merge, yaml};

use super::Scope;
use super::machine::Slot;

impl Scope {
    /// Returns the live grains. Each is gathered when it is asked for, so do not list them without
    /// need.
    pub fn grains(&self) -> Result<Map> {
        self.machine().grains.get_or_make(|| gather(self))
    }

    /// Forgets the grains, so that they are gathered and their files are read again.
    pub fn refresh_grains(&self) {
        self.machine().grains.clear();
        self.modules().custom().forget_grains(self);
    }

    /// Returns the scope of the code that gives custom grains. It sees `core`, and no pillar.
    pub fn before_custom_grains(&self, core: Map) -> Self {
        self.seeing_pillar(Map::new()).derive(|view| view.machine.grains = Slot::filled(core))
    }

    /// Returns what the `grains` file holds. Only its comments may be in another encoding than
    /// UTF-8.
    pub fn saved_grains(&self) -> Result<Value> {
        let file = self.settings().grains_file();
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

/// Returns the machine's own grains, under those of `_grains`, of the `grains` file and of the
/// configuration.
fn gather(scope: &Scope) -> Result<Map> {
    let settings = scope.settings();
    let deep = settings.machine.grains_deep_merge;
    let core = salar_host::grains::core(scope.host(), &scope.id());
    let from_file = scope.saved_grains()?;
    let custom = map! { "master" => settings.master_as_written() };
    let from_settings = settings.machine.grains.deep_copy()?.into();
    let from_code = match settings.role {
        Role::Master => Vec::new(),
        Role::Minion => scope.modules().custom().grains(scope, &|| Map::lazy(core.clone())),
    };
    let from_code = from_code.into_iter().map(|layer| (layer.into(), "`_grains`"));
    let written = [(from_file, "the `grains` file"), (from_settings, "the `grains` setting")];
    for (layer, place) in from_code.chain(written) {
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

/// The core grains, with the custom grains laid over them.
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
        all.extend(self.custom.entries());
        all
    }
}
