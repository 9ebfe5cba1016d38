//! Taking back changes to the settings of instances, of other objects and of the server. What holds data
//! is never deleted or made again.

use salar_data::{Map, Result, Value, map};
use salar_engine::Scope;
use salar_engine::history::{Case, Keeper, Reversal, Undoing};
use salar_host::{Host, Note, Thing};
use std::sync::Arc;
use std::time::Duration;

use crate::client::{Client, Description, Flavour, Instance, Status, Stop, items, section, text};

/// These fields of a record can be changed.
const SETTINGS: [&str; 8] =
    ["config", "description", "devices", "egress", "ephemeral", "ingress", "ports", "profiles"];
const HOLDING_DATA: [&str; 4] = ["instance", "snapshot", "storage pool", "volume"];
const SHUTDOWN: Stop = Stop::Within(Duration::from_secs(30));

/// The keeper of all that has settings on an Incus or LXD server.
pub struct Objects;

/// Says that an object of this sort, which is at `path` below `/1.0`, is about to change.
pub(crate) fn announce(host: &Host, client: &Client, sort: &str, name: &str, path: &str) {
    let key = map! {
        "lxd" => client.flavour == Flavour::Lxd, "remote" => client.remote(), "project" => &client.project,
        "server" => client.server(), "sort" => sort, "name" => name, "path" => path,
    };
    let place = format!("{} {} {path}", client.server(), client.project).into();
    host.note(Note::Changing(&Thing {
        place,
        key: key.into(),
        ..Thing::new("incus", format!("{sort} {name}").trim_end())
    }));
}

fn client(cx: &Scope, Thing { key, .. }: &Thing) -> Result<Arc<Client>> {
    let flavour =
        if key.get("lxd").is_some_and(|it| it.is_truthy()) { Flavour::Lxd } else { Flavour::Incus };
    let client = flavour.client(cx, Some(&text(key, "remote")), Some(&text(key, "project")))?;
    if client.server() != text(key, "server") {
        salar_data::bail!(
            "it is on {}, and its remote is now {}",
            text(key, "server"),
            client.server()
        );
    }
    Ok(client)
}

/// Gives a record the settings that are wanted. The server's own keys stay.
fn set(record: &Value, wanted: &Value) -> Result<()> {
    let (Some(fields), own) = (record.as_map(), section(record, "config").shallow_copy()) else {
        return Ok(());
    };
    own.edit(|keys| keys.retain(|key, _| key.to_str().starts_with("volatile.")));
    for field in SETTINGS {
        wanted
            .get(field)
            .map(|value| value.deep_copy().map(|copy| fields.insert(field, copy)))
            .transpose()?;
    }
    section(record, "config").update(&own);
    Ok(())
}

impl Keeper for Objects {
    fn kind(&self) -> &'static str {
        "incus"
    }

    fn observe(&self, cx: &Scope, thing: &Thing) -> Result<Value> {
        let found = match client(cx, thing)?.find(&text(&thing.key, "path")) {
            // Its project is gone, or is yet to be made.
            Err(error) if error.prerequisite().is_some() => None,
            found => found?,
        };
        let Some(record) = found else { return Ok(Value::None) };
        let fields: Map = SETTINGS
            .into_iter()
            .chain(["type"])
            .filter_map(|it| Some((it, record.get(it).filter(|it| !it.is_none())?)))
            .collect();
        section(&fields.clone().into(), "config")
            .edit(|keys| keys.retain(|key, _| !key.to_str().starts_with("volatile.")));
        if text(&thing.key, "sort") == "instance" {
            fields.insert("running", Description(record).status() == Status::Running);
        }
        Ok(fields.into())
    }

    fn plan(&self, _: &Scope, case: &Case) -> Result<Reversal> {
        let mut reversal = case.revert();
        let holds_data = HOLDING_DATA.contains(&text(&case.thing.key, "sort").as_str());
        let is_on = |it: &Value, field| it.get(field).is_some_and(|it| it.is_truthy());
        Ok(match (case.before, case.now) {
            (Value::None, Value::Map(_)) if holds_data => {
                Reversal::refused(case, "it may hold data, so an undo does not delete it")
            }
            (Value::Map(_), Value::None) if holds_data => {
                Reversal::refused(case, "its data was deleted with it")
            }
            (_, now)
                if is_on(now, "running")
                    && !is_on(&reversal.wanted, "running")
                    && is_on(&reversal.wanted, "ephemeral") =>
            {
                Reversal::refused(case, "it is ephemeral, so stopping it would delete it")
            }
            (before, _) => {
                // LXD tells only that a password is set.
                let hidden = before
                    .get("config")
                    .and_then(|it| it.as_map().map(Map::entries))
                    .unwrap_or_default();
                for (key, _) in hidden.iter().filter(|(key, value)| {
                    value.as_bool().is_some()
                        && case.now.get("config").and_then(|it| it.get(&key.to_str())).is_none()
                }) {
                    reversal.left.push(format!("the server does not tell the old `{key}`"));
                }
                reversal
            }
        })
    }

    fn restore(
        &self,
        cx: &Undoing,
        thing: &Thing,
        now: &Value,
        wanted: &Value,
    ) -> Result<Option<String>> {
        let (client, [sort, name, path]) =
            (client(&cx.scope, thing)?, ["sort", "name", "path"].map(|it| text(&thing.key, it)));
        cx.host.note(Note::Changing(thing));
        if wanted.is_none() {
            let users = items(&client.get(&path)?, "used_by");
            // A project is said to be used by its own default profile.
            return match users
                .iter()
                .find(|it| sort != "project" || !it.to_str().contains("/profiles/default"))
            {
                Some(user) => {
                    Ok(Some(format!("{} uses it", user.to_str().trim_start_matches("/1.0/"))))
                }
                None => client.change("DELETE", &path, None).map(|_| None),
            };
        }
        let body = wanted.as_map().map(Map::shallow_copy).unwrap_or_default();
        match sort.as_str() {
            _ if now.is_none() => {
                body.insert(
                    if sort == "network forward" { "listen_address" } else { "name" },
                    name,
                );
                client.change("POST", path.rsplit_once('/').unwrap_or_default().0, Some(body))?;
            }
            "server" => {
                let (old, keys) =
                    (section(now, "config"), section(&body.into(), "config").shallow_copy());
                old.keys()
                    .into_iter()
                    .filter(|key| keys.lookup(key).is_none())
                    .for_each(|key| _ = keys.insert(key, ""));
                keys.edit(|keys| {
                    keys.retain(|key, value| {
                        value.as_str().is_some() && old.lookup(key).as_ref() != Some(value)
                    })
                });
                client.change("PATCH", &path, Some(map! { "config" => keys }))?;
            }
            "instance" => {
                let (instance, runs) = (Instance::new(client, &name)?, body.is_on("running"));
                let switches = now.get("running") != wanted.get("running");
                (switches && !runs).then(|| instance.stop(SHUTDOWN)).transpose()?;
                if SETTINGS.iter().any(|field| now.get(field) != wanted.get(field)) {
                    instance.edit(|record| set(record, wanted))?;
                }
                (switches && runs).then(|| instance.start()).transpose()?;
            }
            _ => client.update(&path, |record| set(record, wanted))?,
        }
        Ok(None)
    }

    fn is_there(&self, _: &Scope, _: &str) -> bool {
        true
    }
}
