//! `_minion_event`: what a minion may put on the bus.

use crate::daemon::Original;
use salar_data::secrets::{Secrets, found_in};
use salar_data::{Map, Result, Value, bail, glob, map};

use super::Master;
use crate::fields::Fields;
use crate::wire::messages::{FireEvent, Message};

/// The tags that only the master may use.
const RESERVED: &[&str] = &[
    "key",
    "minion/refresh/*",
    "resource/*",
    "salt/auth*",
    "salt/batch/*",
    "salt/cloud/*",
    "salt/cluster/*",
    "salt/engines/*",
    "salt/fileserver/*",
    "salt/key*",
    "salt/netapi/*",
    "salt/presence/*",
    "salt/reactors/*",
    "salt/run/*",
    "salt/wheel/*",
    "syndic/*",
];

/// Tells whether a minion may send a tag. Where a tag has a place for a minion's id, it must be the
/// sender's.
pub(super) fn may_use(id: &str, tag: &str) -> bool {
    let parts: Vec<_> = tag.split('/').collect();
    let speaks_for_itself = match parts[..] {
        ["salt", "job", _, "prog" | "start" | "step", whose, ..] => {
            whose == id && !tag.contains("/ret/")
        }
        ["salt", "job", ..] => false,
        ["salt", "minion" | "beacon" | "syndic", whose, ..]
        | ["salt", "state_result", _, whose, ..] => whose == id,
        _ => true,
    };
    speaks_for_itself
        && (1..=4096).contains(&tag.len())
        && !tag.contains(char::is_control)
        && !RESERVED.iter().any(|pattern| glob::matches(pattern, tag))
}

impl Master {
    /// Puts a minion's events on the bus, or none if one has a forbidden tag.
    pub(super) fn take_events(&self, id: &str, load: &Map) -> Result<()> {
        let mut events = Vec::new();
        let request = FireEvent::read(load)?;
        if let Some(several) = request.events.filter(Value::is_truthy) {
            if request.prefix == format!("syndic/{id}").as_str() {
                return self.take_events_from_below(id, &several.one_or_many());
            }
            let prefix = request.prefix.as_str().filter(|prefix| !prefix.is_empty());
            let prefix = prefix.map(|prefix| format!("{prefix}/")).unwrap_or_default();
            for event in several.one_or_many() {
                let data = match event.raw("data") {
                    Value::Map(data) => data,
                    other => map! { "data" => other },
                };
                events.push((format!("{prefix}{}", event.field::<String>("tag")?), data));
            }
        } else {
            events.push((request.tag.unwrap_or_default(), load.clone()));
        }
        if let Some((tag, _)) = events.iter().find(|(tag, _)| !may_use(id, tag)) {
            bail!("`{id}` may not send an event with the tag `{tag}`");
        }
        self.fire_for(id, id, events);
        Ok(())
    }

    /// Puts events on the bus in the name of `id`, with the secrets of their `sender` masked.
    pub(super) fn fire_for(&self, sender: &str, id: &str, events: Vec<(String, Map)>) {
        let known = self.data.secrets_of(sender);
        for (tag, data) in events {
            let whole = Value::from(data.clone());
            let secrets = Secrets::apart(found_in(&whole).into_iter().chain(known.clone()));
            let masked = secrets.redact_data(&whole).as_map().cloned().unwrap_or_default();
            for copy in [&data, &masked] {
                copy.insert("id", id);
            }
            let original = (Value::from(masked.clone()) != Value::from(data.clone())).then(|| {
                Original { secrets: secrets.within(&whole), data, jid: None, is_report: false }
            });
            // Reactors go by the start of Salt's own tags, such as `salt/beacon/ID/`.
            let own = tag.match_indices('/').nth(2).filter(|_| tag.starts_with("salt/"));
            let (start, rest) = tag.split_at(own.map_or(0, |(at, _)| at));
            self.bus.fire_masked(&format!("{start}{}", secrets.redact(rest)), masked, original);
        }
    }
}
