//! Profiles, keys and devices. A refresh takes in those that were added by hand, so that a plan shows them.

use std::collections::{BTreeMap, BTreeSet};

use salar_data::{self as data, Map, Result, bail, error};
use salar_incus::Description;

use crate::resource::Problems;
use crate::schema::{Attribute, Block, MAP, TEXT};
use crate::value::Value;

/// The attributes that change together, in one request.
pub const ATTRIBUTES: [&str; 6] =
    ["description", "profiles", "config", "limits", "privileged", "device"];
const PRIVILEGED: &str = "security.privileged";
const DEVICE_TYPES: &[&str] = &[
    "disk",
    "gpu",
    "infiniband",
    "nic",
    "none",
    "pci",
    "proxy",
    "tpm",
    "unix-block",
    "unix-char",
    "unix-hotplug",
    "usb",
];

pub fn device_schema() -> Block {
    Block::of([
        Attribute::required("name", TEXT, "Its name in the instance's configuration."),
        Attribute::required("type", TEXT, "`disk`, `nic`, `proxy` and so on."),
        Attribute::optional("properties", MAP, "Its other keys."),
    ])
}

pub fn validate(config: &Value, problems: &mut Problems) {
    if !config["privileged"].is_null() {
        let warning = error!("`privileged` is deprecated\nSet `{PRIVILEGED}` in `config` instead.");
        problems.warn(Some("privileged"), &warning);
        if !config["config"][PRIVILEGED].is_null() {
            problems.refuse("privileged", format!("`config` has `{PRIVILEGED}` too"));
        }
    }
    for (key, value) in config["limits"].entries() {
        if key.starts_with("limits.") {
            problems.refuse("limits", format!("write `{key}` without `limits.`"));
        } else if !value.is_null() && !config["config"][&format!("limits.{key}")].is_null() {
            problems.refuse("limits", format!("`config` has `limits.{key}` too"));
        }
    }
    validate_devices(config, problems);
}

pub fn validate_devices(config: &Value, problems: &mut Problems) {
    let mut names = BTreeSet::new();
    for device in config["device"].items() {
        problems.choose("device", &device["type"], DEVICE_TYPES);
        if let Some(name) = device["name"].text().filter(|name| !names.insert(*name)) {
            problems.refuse("device", format!("two have the name `{name}`"));
        }
        if !device["properties"]["type"].is_null() {
            problems.refuse("device", "`type` belongs beside `properties`, not in them");
        }
    }
}

type Keys<'a> = BTreeMap<String, &'a str>;

/// Returns the declared keys of `map`, with `prefix` before each. A null is not declared. Empty
/// text is declared absent, since the servers drop it.
fn keys<'a>(map: &'a Value, prefix: &str) -> Keys<'a> {
    map.entries()
        .filter_map(|(key, value)| Some((format!("{prefix}{key}"), value.text()?)))
        .collect()
}

fn configuration(state: &Value) -> Keys<'_> {
    let mut all = keys(&state["config"], "");
    all.extend(keys(&state["limits"], "limits."));
    let privileged = state["privileged"].flag().map(|it| if it { "true" } else { "false" });
    all.extend(privileged.map(|value| (PRIVILEGED.into(), value)));
    all
}

fn rewrite(live: &Map, old: &Keys, new: &Keys) {
    for key in old.keys().chain(new.keys()) {
        match new.get(key).filter(|value| !value.is_empty()) {
            Some(value) => live.insert(key, *value),
            None => live.remove(key.as_str()),
        };
    }
}

/// Changes the server's `config` and `devices` from what `old` declares to what `new` does.
pub fn change(config: &Map, devices: &Map, old: &Value, new: &Value) {
    rewrite(config, &configuration(old), &configuration(new));
    let namesake = |state: &'_ Value, device: &Value| {
        state["device"].items().iter().find(|it| it["name"] == device["name"]).cloned()
    };
    for device in old["device"].items().iter().filter(|it| namesake(new, it).is_none()) {
        devices.remove(device["name"].text().unwrap_or_default());
    }
    for device in new["device"].items() {
        let [name, kind] = ["name", "type"].map(|key| device[key].text().unwrap_or_default());
        let live = devices.get(name).filter(|live| live.get("type").is_some_and(|it| it == kind));
        let live = live.and_then(|live| live.as_map().cloned()).unwrap_or_default();
        let before = namesake(old, device).unwrap_or_default();
        rewrite(&live, &keys(&before["properties"], ""), &keys(&device["properties"], ""));
        live.insert("type", kind);
        devices.insert(name, live);
    }
}

/// Changes the server's record of an instance, with its profiles, from what `old` declares to what
/// `new` does.
pub fn edit(record: &data::Value, old: &Value, new: &Value) -> Result<()> {
    let Some(record) = record.as_map() else { bail!("the server's record is not a map") };
    let [config, devices] = ["config", "devices"].map(|key| {
        let section = record.get(key).and_then(|it| it.as_map().cloned()).unwrap_or_default();
        record.insert(key, section.clone());
        section
    });
    change(&config, &devices, old, new);
    if let Some(text) = new["description"].text() {
        record.insert("description", text);
    }
    if old["profiles"] != new["profiles"] {
        record.insert("profiles", new["profiles"].texts());
    }
    Ok(())
}

/// Gives the state the keys and devices that the server has.
pub fn refresh(found: &Description, state: &mut Value) {
    let [config, devices] = ["config", "devices"].map(|key| found.0.get(key).unwrap_or_default());
    let declared: BTreeSet<_> = configuration(state).into_keys().collect();
    let is_added = |key: &str| {
        !declared.contains(key) && !key.starts_with("volatile.") && !key.starts_with("image.")
    };
    state.set(
        "config",
        refreshed(&state["config"], &config, "", |key| {
            is_added(key) && !key.starts_with("limits.")
        }),
    );
    state.set("limits", refreshed(&state["limits"], &config, "limits.", is_added));
    if !state["privileged"].is_null() {
        let live = config.get(PRIVILEGED).unwrap_or_default().to_str().to_lowercase();
        state.set("privileged", ["true", "1", "yes", "on"].contains(&live.as_str()));
    }
    refresh_devices(&devices, state);
}

pub fn refresh_devices(devices: &data::Value, state: &mut Value) {
    let device = |(name, live): (&data::Value, &data::Value)| {
        let declared = state["device"].items().iter().find(|it| it["name"].text() == name.as_str());
        let mut device = declared.cloned().unwrap_or_else(|| device_schema().blank());
        device.set("name", name.as_str());
        device.set("type", live.get("type").unwrap_or_default().as_str());
        device.set("properties", refreshed(&device["properties"], live, "", |key| key != "type"));
        device
    };
    let all = devices.as_map().map(Map::entries).unwrap_or_default();
    state.set("device", Value::from_iter(all.iter().map(device)));
}

/// Returns the declared keys with their live values, and the other live keys for which `is_added` holds.
pub fn refreshed(
    declared: &Value,
    live: &data::Value,
    prefix: &str,
    is_added: impl Fn(&str) -> bool,
) -> Value {
    let mut fresh = declared.clone();
    for (key, _) in declared.entries().filter(|(_, value)| !value.is_null()) {
        let value = live.get(&format!("{prefix}{key}")).unwrap_or_default();
        fresh.set(key, value.as_str().unwrap_or_default());
    }
    for (key, value) in live.as_map().map(Map::entries).unwrap_or_default().iter() {
        let Some(short) = key
            .as_str()
            .filter(|key| is_added(key) && value.is_truthy())
            .and_then(|key| key.strip_prefix(prefix))
        else {
            continue;
        };
        if fresh.is_null() {
            fresh = Value::Map(BTreeMap::new());
        }
        fresh.set(short, value.as_str());
    }
    fresh
}
