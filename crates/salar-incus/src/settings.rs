//! Configuration keys and devices. What is declared is set or removed, and the rest is left alone.

use salar_data::yaml::Spelling;
use salar_data::{FromValue, Map, Result, Str, Value, bail, error, map};

use crate::client::{Client, member, section, text};

/// Returns an entry of `changes`, with `old` and `new`.
pub fn change(old: impl Into<Value>, new: impl Into<Value>) -> Map {
    map! { "old" => old.into(), "new" => new.into() }
}

/// Returns a value as a server stores it, or `None` for an empty one, which a server drops.
pub fn stored(value: Value) -> Result<Option<Str>> {
    Ok(match value {
        Value::None => None,
        Value::Bool(flag) => Some(if flag { "true" } else { "false" }.into()),
        other => Some(Str::from_value(other)?).filter(|text| !text.is_empty()),
    })
}

/// The declared configuration keys, each with its value, or with `None` to remove it.
#[derive(Clone, Default)]
pub struct Config(pub Vec<(Str, Option<Str>)>);

impl FromValue for Config {
    const KIND: &'static str = "map";
    const SPELLING: Spelling = Spelling::Numbers;

    fn from_value(value: Value) -> Result<Self> {
        let entry = |(key, value): (&Value, &Value)| {
            let key = Str::from_value(key.clone())?;
            let value = stored(value.clone()).map_err(|e| e.context(format_args!("`{key}`")))?;
            Ok((key, value))
        };
        Map::from_value(value)?.entries().iter().map(entry).collect::<Result<_>>().map(Self)
    }

    fn absent() -> Option<Self> {
        Some(Self::default())
    }
}

impl Config {
    /// Returns the keys that have values.
    pub fn to_map(&self) -> Map {
        let map = Map::new();
        self.apply(&map);
        map
    }

    /// Sets and removes the declared keys in `config`.
    pub fn apply(&self, config: &Map) {
        for (key, value) in &self.0 {
            match value {
                Some(value) => config.insert(key, value),
                None => config.remove(key.as_str()),
            };
        }
    }

    fn changes(&self, config: &Map) -> Map {
        let changes = Map::new();
        for (key, new) in &self.0 {
            let old = config.get(key).filter(Value::is_truthy);
            if old.as_ref().and_then(Value::as_str) != new.as_deref() {
                changes.insert(key, change(old, new.clone()));
            }
        }
        changes
    }
}

/// A declared device of an instance or a profile.
#[derive(Clone)]
pub struct Device {
    /// As the user wrote it, which is how `changes` shows it.
    declared: Value,
    pub properties: Map,
}

impl Device {
    pub fn new(name: &str, declared: Value) -> Result<Self> {
        let properties = Config::from_value(declared.clone());
        let properties =
            properties.map_err(|error| error.context(format_args!("`{name}`")))?.to_map();
        if !properties.contains("type") {
            return Err(error!("the device `{name}` has no `type`")
                .hint("a device is replaced whole, so declare all its properties"));
        }
        Ok(Self { declared, properties })
    }
}

/// The declared devices by name, with `None` for each that is to be removed.
#[derive(Clone, Default)]
pub struct Devices(Vec<(Str, Option<Device>)>);

impl FromValue for Devices {
    const KIND: &'static str = "map";
    const SPELLING: Spelling = Spelling::Numbers;

    fn from_value(value: Value) -> Result<Self> {
        Self::read(&Map::from_value(value)?)
    }

    fn absent() -> Option<Self> {
        Some(Self::default())
    }
}

impl Devices {
    pub fn read(declared: &Map) -> Result<Self> {
        let entry = |(name, value): (&Value, &Value)| {
            let name = Str::from_value(name.clone())?;
            let device = (!value.is_none()).then(|| Device::new(&name, value.clone()));
            Ok((name, device.transpose()?))
        };
        declared.entries().iter().map(entry).collect::<Result<_>>().map(Self)
    }

    /// Returns the properties of each device that is not to be removed.
    pub fn to_map(&self) -> Map {
        let map = Map::new();
        self.apply(&map);
        map
    }

    fn apply(&self, devices: &Map) {
        for (name, device) in &self.0 {
            match device {
                Some(device) => devices.insert(name, device.properties.clone()),
                None => devices.remove(name.as_str()),
            };
        }
    }

    fn changes(&self, devices: &Map) -> Map {
        let changes = Map::new();
        for (name, device) in &self.0 {
            let old = devices.get(name);
            if old != device.as_ref().map(|device| device.properties.clone().into()) {
                changes.insert(name, change(old, device.as_ref().map(|it| &it.declared)));
            }
        }
        changes
    }

    /// Fails for a network or a pool that does not exist, in a way that a dry run can forgive.
    pub fn require_backing(&self, client: &Client) -> Result<()> {
        let needs =
            [("network", "network", "/networks"), ("pool", "storage pool", "/storage-pools")];
        for device in self.0.iter().filter_map(|(_, device)| device.as_ref()) {
            for (property, kind, collection) in needs {
                let Some(name) = device.properties.get(property).map(|it| it.to_str()) else {
                    continue;
                };
                if client.find(&member(collection, &name)?)?.is_none() {
                    return Err(client.absence(kind, &name));
                }
            }
        }
        Ok(())
    }
}

/// The settings that instances, profiles, networks, pools and projects have in common.
#[derive(Clone, Default)]
pub struct Settings {
    pub config: Config,
    pub devices: Devices,
    pub description: Option<Str>,
}

impl Settings {
    /// Returns how a record from the API differs from these settings.
    pub fn changes(&self, record: &Value) -> Map {
        let changes = Map::new();
        let config = self.config.changes(&section(record, "config"));
        let devices = self.devices.changes(&section(record, "devices"));
        for (key, part) in [("config", config), ("devices", devices)] {
            if !part.is_empty() {
                changes.insert(key, part);
            }
        }
        let old = text(record, "description");
        if let Some(new) = self.description.as_ref().filter(|new| new.as_str() != old) {
            changes.insert("description", change(old, new));
        }
        changes
    }

    /// Writes these settings into a record from the API.
    pub fn apply(&self, record: &Value) -> Result<()> {
        let Some(fields) = record.as_map() else { bail!("the server's record is not a map") };
        self.config.apply(&section(record, "config"));
        self.devices.apply(&section(record, "devices"));
        if let Some(description) = &self.description {
            fields.insert("description", description);
        }
        Ok(())
    }
}
