//! `_register_resources`, and whose a resource is.

use salar_data::{Map, Result, Value, bail, map};

use super::Master;
use super::requests::Request;
use crate::fields::Fields;
use crate::keys::KeyState;
use crate::note::note;
use crate::resource::check_resource_id;
use crate::store::Registered;
use crate::wire::messages::{Message, RegisterResources, Registration};

const MOST_RESOURCES: usize = 100_000;

impl Master {
    /// Replaces the minion's resources. A salar minion is told which ids it did not get, and why.
    pub(super) fn register(
        &self,
        Request { id: manager, load, native, .. }: &Request,
    ) -> Result<Value> {
        let RegisterResources { resources, grains } = RegisterResources::read(load)?;
        let keys = &self.data.keys;
        let refused = Map::new();
        let mut claims = Vec::new();
        for (kind, ids) in resources.entries().iter() {
            for id in ids.one_or_many().iter().map(Value::to_string) {
                if let Err(error) = check_resource_id(&id) {
                    refused.insert(id, error.to_string());
                } else if keys.has(KeyState::Accepted, &id) {
                    refused.insert(id, "a minion has this id");
                } else {
                    let grains = grains.map(&format!("{kind}:{id}"));
                    claims.push(Registered {
                        id,
                        kind: kind.to_string(),
                        manager: manager.clone(),
                        grains,
                    });
                }
            }
        }
        if claims.len() > MOST_RESOURCES {
            bail!("a minion may manage at most {MOST_RESOURCES} resources");
        }
        for (id, owner) in
            self.data.store()?.register(manager, &claims, |id| keys.has(KeyState::Accepted, id))?
        {
            refused.insert(id, format!("`{owner}` manages a resource with this id"));
        }
        for (id, why) in refused.entries().iter() {
            note!(
                Error,
                "a resource was not registered",
                resource = id,
                minion = manager,
                cause = why
            );
            self.bus.fire(
                &format!("resource/conflict/{manager}"),
                map! { "id" => manager, "resource" => id, "comment" => why },
            );
        }
        self.bus.fire(
            &format!("resource/refresh/{manager}"),
            map! { "Resource cache refresh" => manager },
        );
        Ok(if *native { Registration { refused }.into_value() } else { true.into() })
    }

    /// Returns the resource with this id, if `manager` manages it. A minion's id is never a
    /// resource's, even if the resource had it first.
    pub(super) fn owned(&self, manager: &str, id: &str) -> Result<Option<Registered>> {
        let found = self.data.store()?.resource(id)?;
        Ok(found.filter(|found| {
            found.manager == manager && !self.data.keys.has(KeyState::Accepted, id)
        }))
    }
}
