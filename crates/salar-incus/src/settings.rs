//! Configuration keys and devices. What is declared is set or removed, and the rest is left alone.

use std::sync::Arc;

use salar_data::yaml::Spelling;
use salar_data::{FromValue, Map, Result, Str, Value, bail, error, map};
use salar_engine::{Action, Synopsis};

use crate::client::{Client, items, section, text};
use crate::needs::Needs;
use crate::object::{Kind, Object};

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

    /// Returns how `config` differs from the declared keys.
    pub fn changes(&self, config: &Map) -> Map {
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

    /// Notes the networks, pools and volumes that the devices name and that do not exist.
    pub(crate) fn require_backing(&self, client: &Arc<Client>, needs: &mut Needs) -> Result<()> {
        for device in self.0.iter().filter_map(|(_, device)| device.as_ref()) {
            let property = |name| device.properties.get(name).map(|it| it.to_string());
            let mut backing =
                vec![(Kind::Network, property("network")), (Kind::StoragePool, property("pool"))];
            if let Some(pool) = property("pool") {
                // A source may name a folder of the volume after a slash, and its type before one.
                let name = property("source").and_then(|it| {
                    Some(it.trim_start_matches("custom/").split('/').next()?.to_owned())
                });
                // In a cluster, several members may each have a volume of that name.
                let is_alone =
                    name.is_none() || needs.note(client.members())?.is_some_and(<[_]>::is_empty);
                backing.push((Kind::Volume { pool, target: None }, name.filter(|_| is_alone)));
            }
            for (kind, name) in backing {
                if let Some(name) = name.filter(|name| !name.is_empty()) {
                    needs.note(Object { client: client.clone(), kind, name }.require())?;
                }
            }
        }
        Ok(())
    }
}

/// A list of rules or ports, which is replaced whole. Its values are text, as a server stores them.
#[derive(Clone)]
pub struct Rules(pub Vec<Map>);

impl FromValue for Rules {
    const KIND: &'static str = "list of maps";
    const SPELLING: Spelling = Spelling::Numbers;

    fn from_value(value: Value) -> Result<Self> {
        let rules = Vec::<Config>::from_value(value)?;
        Ok(Self(rules.iter().map(Config::to_map).collect()))
    }
}

impl Rules {
    /// The fields of an ACL's rule.
    pub const OF_ACLS: [&str; 10] = [
        "action",
        "source",
        "destination",
        "protocol",
        "source_port",
        "destination_port",
        "icmp_type",
        "icmp_code",
        "description",
        "state",
    ];
    /// The fields of a forward's port.
    pub const OF_PORTS: [&str; 5] =
        ["protocol", "listen_port", "target_address", "target_port", "description"];

    /// Returns the rules in the form that a server gives back.
    pub fn normal(&self) -> Value {
        let normal = |rule: &Map| {
            let field = |(key, value): (&Value, &Value)| {
                let text = value.to_str();
                let parts: Vec<_> = text.split(',').map(str::trim).collect();
                (
                    key.clone(),
                    if *key == "description" { text.trim().to_owned() } else { parts.join(",") },
                )
            };
            let normal: Map = rule.entries().iter().map(field).collect();
            if normal.contains("action") && !normal.contains("state") {
                normal.insert("state", "enabled");
            }
            // Newer servers add this to every port.
            if normal.get("snat").is_some_and(|it| it == "false") {
                normal.remove("snat");
            }
            normal
        };
        self.0.iter().map(normal).collect()
    }

    /// Returns the rules that a record from the API has under `key`.
    pub fn of(record: &Value, key: &str) -> Self {
        Self::from_value(items(record, key).into()).unwrap_or(Self(Vec::new()))
    }

    /// Fails if a rule has a field that is not among `known`. A server would overlook it, and the rule
    /// would then cover more than was meant.
    pub(crate) fn check_fields(&self, known: &[&str]) -> Result<()> {
        let mut keys = self.0.iter().flat_map(Map::keys);
        keys.find(|key| !known.iter().any(|it| key == it)).map_or(Ok(()), |key| {
            Err(error!("a rule has no field `{key}`").suggest(&key.to_str(), known.iter().copied()))
        })
    }
}

/// The settings that instances and objects have in common.
#[derive(Clone, Default)]
pub struct Settings {
    pub config: Config,
    pub devices: Devices,
    pub description: Option<Str>,
    /// Lists such as `ingress` and `ports`, by their names.
    pub rules: Vec<(&'static str, Rules)>,
    /// The keys of single members of a cluster, over `config`.
    pub members: Vec<(Str, Config)>,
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
        for (key, rules) in &self.rules {
            let (old, new) = (Rules::of(record, key).normal(), rules.normal());
            if old != new {
                changes.insert(*key, change(old, new));
            }
        }
        let old = text(record, "description");
        if let Some(new) = self.description.as_ref().filter(|new| new.as_str() != old) {
            changes.insert("description", change(old, new));
        }
        changes
    }

    /// Describes a creation with these settings. Its summary has the `leading` words, the keys that `is_telling`
    /// picks, and the names of the devices.
    pub(crate) fn creation(&self, leading: Map, is_telling: fn(&str) -> bool) -> Result<Synopsis> {
        leading.edit(|entries| entries.retain(|_, value| value.is_truthy()));
        let mut words: Vec<_> =
            leading.entries().iter().map(|(key, value)| format!("{key}: {value}")).collect();
        let keys = self.config.0.iter().filter_map(|(key, value)| Some((key, value.as_ref()?)));
        words.extend(
            keys.filter(|(key, value)| is_telling(key) && !value.contains('\n'))
                .map(|(key, value)| format!("{key}: {value}")),
        );
        let devices: Vec<_> = self.devices.to_map().keys().iter().map(Value::to_string).collect();
        words.extend((!devices.is_empty()).then(|| format!("devices: [{}]", devices.join(", "))));
        words.extend(self.rules.iter().map(|(key, rules)| format!("{key}: {}", rules.0.len())));
        self.apply(&leading.clone().into())?;
        leading.edit(|entries| entries.retain(|_, value| value.is_truthy()));
        let summary = if words.is_empty() { "with no settings".into() } else { words.join(", ") };
        Ok(Synopsis { details: leading, ..Synopsis::new(Action::Create, summary) })
    }

    /// Writes these settings into a record from the API.
    pub fn apply(&self, record: &Value) -> Result<()> {
        let Some(fields) = record.as_map() else { bail!("the server's record is not a map") };
        self.config.apply(&section(record, "config"));
        self.devices.apply(&section(record, "devices"));
        self.rules.iter().for_each(|(key, rules)| drop(fields.insert(*key, rules.normal())));
        if let Some(description) = &self.description {
            fields.insert("description", description);
        }
        Ok(())
    }
}
