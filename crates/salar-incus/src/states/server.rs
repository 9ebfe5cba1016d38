use salar_data::secrets::{MASK, is_secret_name};
use salar_data::{Arguments, Map, Result, Str, Value, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use crate::client::{Client, items, on_member, section, text};
use crate::place::Place;
use crate::settings::{Config, change};

/// Bring the server's own settings into line.
#[derive(Arguments)]
pub struct Configured {
    /// A label for the state.
    #[arg(name = "name")]
    _name: Str,
    /// Keys such as `core.https_address`. Null removes one, and those not declared are left alone.
    config: Config,
    /// The member of a cluster whose own keys are meant. By default, the one that salar talks to.
    target: Option<Str>,
    #[arg(flatten)]
    place: Place,
}

impl Configured {
    fn live(&self, client: &Client) -> Result<Map> {
        Ok(section(&client.get(&on_member("", self.target.as_deref()))?, "config"))
    }
}

/// Returns the default of each key. LXD 5.0 does not tell them.
fn defaults(client: &Client) -> Map {
    let manual = client.get("/metadata/configuration").unwrap_or_default();
    let groups = section(&section(&manual, "configs").into(), "server").entries();
    let (keys, defaults) = (groups.values().flat_map(|group| items(group, "keys")), Map::new());
    for entry in keys.filter_map(|it| it.as_map().map(Map::entries)) {
        for (key, about) in entry.iter() {
            defaults.insert(key, text(about, "defaultdesc").trim_matches('`'));
        }
    }
    defaults
}

impl State for Configured {
    /// The keys to send, and the changes.
    type Work = (Map, Map);

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let client = self.place.client(cx)?;
        let live = self.live(&client)?;
        let (keys, changes) = (Map::new(), self.config.changes(&live));
        let defaults = if changes.is_empty() { Map::new() } else { defaults(&client) };
        for (key, value) in self.config.0.iter().filter(|(key, _)| changes.contains(key)) {
            // LXD tells only that a password is set, and neither server lists a key that has its default.
            let is_met = match live.get(key) {
                Some(live) => value.is_some() && live.as_bool() == Some(true),
                None => defaults.get(key).is_some_and(|it| it.as_str() == value.as_deref()),
            };
            if is_met {
                changes.remove(key.as_str());
                continue;
            }
            if is_secret_name(key.rsplit('.').next().unwrap_or_default()) {
                changes
                    .insert(key, change(live.get(key).map(|_| MASK), value.as_ref().map(|_| MASK)));
            }
            keys.insert(key, value.clone().unwrap_or_default());
        }
        if keys.is_empty() {
            return Ok(Plan::unchanged("The server's settings are as declared"));
        }
        let changes = map! { "config" => changes };
        let preview =
            Outcome::pending("The server's settings would be updated").changes(changes.clone());
        Ok(Plan::change((keys, changes), preview))
    }

    fn apply(&self, (keys, changes): Self::Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let path = on_member("", self.target.as_deref());
        let client = self.place.client(cx)?;
        crate::keeper::announce(host, &client, "server", "", &path);
        let before = self.live(&client)?;
        let sent = client.change("PATCH", &path, Some(map! { "config" => keys }));
        sent.map_err(|error| error.context("cannot update the server's settings"))?;
        // The change may have been to the server's address, or to who may ask it.
        if self.live(&client).is_ok_and(|after| Value::from(after) == Value::from(before)) {
            return Ok(Outcome::success("The server's settings are as declared"));
        }
        Ok(Outcome::success("The server's settings were updated").changes(changes))
    }
}
