//! `_pillar`: compiles a minion's pillar, and seals it for that minion alone.

use salar_config::{Overrides, TopSettings};
use salar_data::target::{Managed, Naming};
use salar_data::{Error, Map, Result, Str, Value, bail, error, list, map};
use salar_engine::{Cancel, Job, JobOptions, OtherMachine, Run, RunOptions};

use super::Master;
use super::files::environment;
use super::requests::Request;
use crate::daemon::catch_panic;
use crate::fields::Fields;
use crate::note::note;
use crate::store::{Bank, Registered};
use crate::wire::SecretKey;
use crate::wire::messages::{GetPillar, Message, Pillar, PillarEnvelope, SignedPillar};
use salar_data::pack;

impl Master {
    /// Compiles a minion's pillar, and seals it for that minion alone. Requests for tops share the
    /// queue of those for pillar, and so come here too.
    pub(super) fn answer_pillar(&self, request: &Request) -> Result<Value> {
        if request.command != "_pillar" {
            return self.answer(request);
        }
        self.seal_pillar(request, self.compile(request))
    }

    /// Answers a minion whose earlier requests for pillar still hang.
    pub(super) fn refuse_pillar(&self, request: &Request) -> Result<Value> {
        if request.command != "_pillar" {
            bail!("its earlier requests have not ended");
        }
        self.seal_pillar(request, Err(error!("its earlier requests for pillar have not ended")))
    }

    fn seal_pillar(&self, request: &Request, compiled: Result<(Map, Vec<Str>)>) -> Result<Value> {
        let Request { id, nonce, session, encryption, signing, .. } = request;
        note!(Debug, "a request", id = id, command = "_pillar");
        let (pillar, secrets) = compiled.unwrap_or_else(|error| {
            note!(Error, "pillar does not compile", id = id, cause = error);
            (map! { "_errors" => list![self.told_to_minion(&error)] }, Vec::new())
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
        if !self.config().master.pillar_safe_render_error {
            return error.to_string();
        }
        let place = error.location().map(|place| format!(" at {place}")).unwrap_or_default();
        format!("pillar does not compile{place}; the master's log has the cause")
    }

    /// Compiles a minion's or a resource's pillar, and returns it with the values in it that were
    /// decrypted.
    fn compile(&self, request: &Request) -> Result<(Map, Vec<Str>)> {
        let timeout = self.config().master.pillar_timeout;
        let cancel = if timeout.is_zero() { Cancel::default() } else { Cancel::after(timeout) };
        let job = self.data.job(&self.platform, JobOptions { cancel, ..JobOptions::default() })?;
        // The error is logged and sent after the job, and so its secrets, have gone.
        let compiled =
            catch_panic(|| self.compile_in(&job, request)).map_err(|it| it.redacted(job.secrets()));
        compiled.map_err(|error| {
            if job.cancel().is_cancelled() {
                error.context("it took longer than `pillar_timeout`")
            } else {
                error
            }
        })
    }

    #[expect(
        clippy::disallowed_methods,
        reason = "a minion's pillar is that of a run with its settings"
    )]
    fn compile_in(&self, on_master: &Job, request: &Request) -> Result<(Map, Vec<Str>)> {
        let Request { id, load, .. } = request;
        if load.flag("ext") {
            bail!("salar does not run an external pillar that a minion names");
        }
        let GetPillar { grains, saltenv, pillarenv, overrides, resource, .. } =
            GetPillar::read(load)?;
        let machine = OtherMachine {
            id: resource.as_ref().unwrap_or(id),
            grains: grains.deep_copy()?,
            resource: resource.as_ref().map(|it| self.managed(on_master, id, it)).transpose()?,
            ..OtherMachine::default()
        };
        let job = Job::for_other(on_master, machine)?;
        let keeps = resource.is_none() && self.config().master.minion_data_cache;
        if keeps {
            grains.insert("id", id);
            self.remember(Bank::Grains, id, &grains);
        }
        let known = || on_master.files().environments();
        let settings = Overrides::new()
            .set_some(TopSettings::SALTENV, environment("saltenv", &saltenv, known)?)
            .set_some(TopSettings::PILLARENV, environment("pillarenv", &pillarenv, known)?);
        let overrides = overrides.as_map().filter(|overrides| !overrides.is_empty()).cloned();
        let pillar =
            Run::new(&job, RunOptions { settings, pillar: overrides.clone() })?.pillar()?;
        Value::from(pillar.clone()).check_size()?;
        // What a minion lays over its pillar must not get it targeted.
        let is_stored = keeps && overrides.is_none();
        let masked = self.data.keep_secrets(&job, &pillar, is_stored);
        if is_stored {
            self.remember(Bank::Pillar, id, &masked);
            if self.config().master.minion_data_cache_events {
                self.bus.fire(
                    &format!("minion/refresh/{id}"),
                    map! { "Minion data cache refresh" => id },
                );
            }
        }
        Ok((pillar.clone(), job.machine().decrypted().within(&pillar.into())))
    }

    fn remember(&self, bank: Bank, id: &str, data: &Map) {
        if let Err(error) = self.data.store().and_then(|store| store.cache(bank, id, data)) {
            note!(Error, "a minion's data was not cached", id = id, cause = error);
        }
    }

    fn managed(&self, on_master: &Job, manager: &str, id: &str) -> Result<Managed> {
        let Some(Registered { kind, .. }) = self.owned(manager, id)? else {
            bail!("`{manager}` does not manage a resource `{id}`");
        };
        let store = self.data.store()?;
        let pillar = match self
            .data
            .pillar_of(manager, |key| self.config().fleet.resource_pillar_key == key)?
        {
            Some(pillar) => pillar,
            None => {
                let grains = store.cached(Bank::Grains, manager)?.unwrap_or_default();
                let machine = OtherMachine { id: manager, grains, ..OtherMachine::default() };
                Job::for_other(on_master, machine)?.pillar()?
            }
        };
        let declared = pillar.raw(&self.config().fleet.resource_pillar_key).map(&kind);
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
