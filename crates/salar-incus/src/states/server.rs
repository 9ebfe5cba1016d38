use salar_data::secrets::{MASK, is_secret_name};
use salar_data::{Arguments, Map, Result, Str, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use crate::client::{on_member, section};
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

impl State for Configured {
    /// The keys to send, and the changes.
    type Work = (Map, Map);

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let live =
            section(&self.place.client(cx)?.get(&on_member("", self.target.as_deref()))?, "config");
        let (keys, changes) = (Map::new(), self.config.changes(&live));
        for (key, value) in self.config.0.iter().filter(|(key, _)| changes.contains(key)) {
            // LXD tells only that a password is set.
            if value.is_some() && live.get(key).is_some_and(|it| it.as_bool() == Some(true)) {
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

    fn apply(&self, (keys, changes): Self::Work, cx: &Step, _: &HostMut) -> Result<Outcome> {
        let path = on_member("", self.target.as_deref());
        let sent = self.place.client(cx)?.change("PATCH", &path, Some(map! { "config" => keys }));
        sent.map_err(|error| error.context("cannot update the server's settings"))?;
        Ok(Outcome::success("The server's settings were updated").changes(changes))
    }
}
