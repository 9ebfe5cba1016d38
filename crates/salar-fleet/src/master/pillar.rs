//! `_pillar`: compiles a minion's pillar, and seals it for that minion alone.

use salar_data::target::{Managed, Naming};
use salar_data::{Error, Map, Result, Str, Value, bail, list, map};
use salar_engine::AsResource;

use super::Master;
use super::files::environment;
use super::requests::Request;
use crate::daemon::catch_panic;
use crate::fields::Fields;
use crate::note::note;
use crate::store::{Bank, Registered};
use crate::wire::messages::{GetPillar, Message, Pillar, PillarEnvelope, SignedPillar};
use crate::wire::{SecretKey, pack};

impl Master {
    /// Compiles a minion's pillar, and seals it for that minion alone.
    pub(super) fn answer_pillar(&self, request: &Request) -> Result<Value> {
        let Request { id, nonce, session, encryption, signing, .. } = request;
        note!(Debug, "a request", id = id, command = "_pillar");
        let (pillar, secrets) = catch_panic(|| self.compile(request)).unwrap_or_else(|error| {
            note!(Error, "pillar does not compile", id = id, cause = error);
            (map! { "_errors" => list![self.told_to_minion(&error.redacted())] }, Vec::new())
        });
        let key = SecretKey::generate()?;
        let wrapped = session.public_key()?.encrypt(*encryption, key.text().as_bytes())?;
        let secrets = Some(secrets).filter(|secrets| request.native && !secrets.is_empty());
        let pillar = Pillar { key: wrapped.clone(), pillar, nonce: Some(nonce.clone()), secrets };
        let data = pack::encode(&pillar.into_value())?;
        let signed = SignedPillar { signature: self.key.sign(*signing, &data)?, data };
        Ok(PillarEnvelope { key: wrapped, sealed: key.seal("", &signed.into_value())? }
            .into_value())
    }

    /// Returns what a minion may learn of an error, whose cause may name data of other minions.
    fn told_to_minion(&self, error: &Error) -> String {
        if !self.opts().allows("pillar_safe_render_error") {
            return error.to_string();
        }
        let place = error.location().map(|place| format!(" at {place}")).unwrap_or_default();
        format!("pillar does not compile{place}; the master's log has the cause")
    }

    /// Compiles a minion's or a resource's pillar, and returns it with the values in it that were
    /// decrypted.
    fn compile(&self, Request { id, load, .. }: &Request) -> Result<(Map, Vec<Str>)> {
        if load.flag("ext") {
            bail!("salar does not run an external pillar that a minion names");
        }
        let GetPillar { grains, saltenv, pillarenv, overrides, resource, .. } =
            GetPillar::read(load)?;
        let master_session = self.data.session(&self.platform)?;
        let session = match &resource {
            Some(resource) => {
                let managed = self.managed(&master_session, id, resource)?;
                master_session.for_resource(
                    resource,
                    grains.deep_copy()?,
                    AsResource { managed, registry: None },
                )
            }
            None => master_session.on_behalf_of(id, grains.deep_copy()?, None),
        };
        let keeps = resource.is_none() && self.opts().allows("minion_data_cache");
        if keeps {
            grains.insert("id", id);
            self.remember(Bank::Grains, id, &grains);
        }
        let settings = Map::new();
        for (field, name) in [("saltenv", saltenv), ("pillarenv", pillarenv)] {
            if let Some(name) = environment(field, &name, || master_session.files().environments())?
            {
                settings.insert(field, name);
            }
        }
        let overrides = overrides.as_map().filter(|overrides| !overrides.is_empty()).cloned();
        let pillar = session.for_run(&settings, overrides.clone())?.pillar()?;
        Value::from(pillar.clone()).check_size()?;
        // What a minion lays over its pillar must not get it targeted.
        if keeps && overrides.is_none() {
            self.remember(Bank::Pillar, id, &session.secrets().redact_map(&pillar));
            if self.opts().allows("minion_data_cache_events") {
                self.bus.fire(
                    &format!("minion/refresh/{id}"),
                    map! { "Minion data cache refresh" => id },
                );
            }
        }
        Ok((pillar.clone(), session.secrets().within(&pillar.into())))
    }

    fn remember(&self, bank: Bank, id: &str, data: &Map) {
        if let Err(error) = self.data.store().and_then(|store| store.cache(bank, id, data)) {
            note!(Error, "a minion's data was not cached", id = id, cause = error);
        }
    }

    fn managed(
        &self,
        master_session: &salar_engine::Session,
        manager: &str,
        id: &str,
    ) -> Result<Managed> {
        let Some(Registered { kind, .. }) = self.owned(manager, id)? else {
            bail!("`{manager}` does not manage a resource `{id}`");
        };
        let store = self.data.store()?;
        let pillar = match store.cached(Bank::Pillar, manager)? {
            Some(pillar) => pillar,
            None => {
                let grains = store.cached(Bank::Grains, manager)?.unwrap_or_default();
                master_session.on_behalf_of(manager, grains, None).pillar()?
            }
        };
        let declared =
            pillar.raw(&self.opts().text_or("resource_pillar_key", "resources")?).map(&kind);
        let names = |ids: &Value| match ids {
            Value::Map(ids) => ids.keys().iter().any(|key| key.to_str() == id),
            Value::List(ids) => ids.items().iter().any(|item| item.to_str() == id),
            _ => false,
        };
        let vouched = declared.flag("discover") || declared.entries().values().any(names);
        Ok(Managed {
            kind: kind.into(),
            manager: manager.into(),
            naming: if vouched { Naming::Own } else { Naming::Claimed },
        })
    }
}
