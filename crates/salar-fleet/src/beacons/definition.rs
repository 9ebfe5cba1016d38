//! A beacon as it is configured: the options that all beacons take, and its own.

use std::time::Duration;

use salar_data::{Context, Map, Result, Value, bail, map};
use salar_engine::Scope;
use salar_python::{Custom, Offering};

use super::{InPython, built_in};
use crate::fields::Fields;

/// The options that are not for the beacon itself.
const COMMON: [&str; 5] =
    ["beacon_module", "disable_during_state_run", "enabled", "interval", "run_once"];

/// One entry of `beacons`.
pub(crate) struct Definition {
    pub name: String,
    /// The beacon to run, which is `name` unless `beacon_module` says otherwise.
    pub module: String,
    pub enabled: bool,
    pub interval: Option<Duration>,
    pub run_once: bool,
    pub disable_during_state_run: bool,
    /// The beacon's own options, as the list that they were written as.
    own: Vec<Map>,
}

impl Definition {
    /// Joins a beacon's list of options into one map.
    pub(crate) fn merged(written: &Value) -> Result<Map> {
        let all = Map::new();
        for item in written.one_or_many() {
            let Value::Map(item) = item else {
                bail!("a beacon is a list of `option: value`, and this has {}", item.kind())
            };
            all.update(&item);
        }
        Ok(all)
    }

    /// Reads the options that all beacons take.
    pub(crate) fn read(name: &str, written: &Value) -> Result<Self> {
        if name.is_empty() || name == "enabled" || name.contains(char::is_control) {
            bail!("`{name}` cannot be the name of a beacon");
        }
        let all = Self::merged(written)?;
        let own = |item: &Value| {
            let item = item.as_map()?.deep_copy().ok()?;
            item.edit(|options| options.retain(|key, _| !COMMON.iter().any(|it| key == it)));
            (!item.is_empty()).then_some(item)
        };
        Ok(Self {
            name: name.into(),
            module: all.text_or("beacon_module", name)?,
            enabled: all.field_or("enabled", true)?,
            interval: all.field::<Option<Duration>>("interval")?.filter(|it| !it.is_zero()),
            run_once: all.field("run_once")?,
            disable_during_state_run: all.field("disable_during_state_run")?,
            own: written.one_or_many().iter().filter_map(own).collect(),
        })
    }

    /// Returns the options of a built-in beacon. Salt keeps its own notes in keys that start with an
    /// underscore.
    pub(crate) fn options(&self) -> Map {
        let all = Map::new();
        self.own.iter().for_each(|item| all.update(item));
        all.edit(|options| options.retain(|key, _| !key.to_str().starts_with('_')));
        all
    }

    /// Returns the options as `validate` takes them, and with the name as the other functions in Python do.
    pub(super) fn for_python(&self, with_name: bool) -> Value {
        let name = with_name.then(|| map! { "_beacon_name" => &self.name });
        self.own.iter().cloned().chain(name).collect()
    }

    /// Fails unless the beacon exists and takes these options.
    pub(crate) fn validate(&self, scope: &Scope) -> Result<()> {
        let checked = match built_in(&self.module, &self.options()) {
            Some(read) if !Custom::of(scope).has_own(Offering::Beacon, &self.module)? => {
                read.map(drop)
            }
            _ => InPython::validate(scope, self).map(drop),
        };
        checked.context(|| format!("the beacon `{}`", self.name))
    }
}

/// Returns the module of each beacon in a setting, as far as it can be read.
pub fn modules_of_beacons(beacons: &Map) -> Vec<String> {
    let module = |(name, written): (&Value, &Value)| {
        Some(Definition::read(&name.to_str(), written).ok()?.module)
    };
    beacons.entries().iter().filter_map(module).collect()
}
