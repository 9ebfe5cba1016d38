//! What a minion keeps between jobs, to tell which of them are meant for it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use salar_data::{Map, Result, Value};
use salar_engine::Session;

use super::link::Link;
use super::{Channel, Minion, upstream};
use crate::fields::Fields;
use crate::note::note;
use crate::resource::{self, Resource};
use crate::wire::messages::{Message, RegisterResources, Registration};

/// The grains, pillar and resources that a minion keeps between jobs.
pub(super) struct MinionCache {
    /// The configuration that jobs run with.
    pub opts: Map,
    pub grains: Map,
    /// The pillar, or `None` until it has compiled once.
    pub pillar: Option<Map>,
    pub resources: Vec<Resource>,
    /// The custom modules, and the grains that they gave.
    pub python: Value,
}

impl Link {
    /// Gathers grains, fetches pillar and registers resources. With `gather_agent_grains`, it also
    /// waits for the grains of resources that must be reached for them. What fails keeps its last
    /// good value.
    pub(super) fn refresh_cache(&self, minion: &Minion, gather_agent_grains: bool) -> Result<()> {
        let _one_at_a_time = self.refreshing.lock();
        let (before, channel) = (self.cache(), self.channel());
        let opts = minion.opts.shallow_copy();
        if let Some(folder) = opts.text("config_dir") {
            match (minion.platform.minion_configuration)(folder.as_ref()) {
                Ok(fresh) => drop(opts.insert("grains", fresh.raw("grains"))),
                Err(error) => {
                    note!(Error, "the configuration's grains cannot be read again", cause = error)
                }
            }
        }
        let earlier = before.as_ref().map(|before| before.resources.clone()).unwrap_or_default();
        let open = |resources: &[Resource]| {
            let opts = opts.shallow_copy();
            resource::add_grain(&opts, resources);
            upstream::session(&minion.platform, opts, channel.clone())
        };
        let keep = |session: &Session, pillar, resources| {
            let grains = session.grains()?.deep_copy()?;
            *self.cache.lock() = Some(Arc::new(MinionCache {
                opts: session.opts().clone(),
                grains,
                pillar,
                resources,
                python: session.custom().memo(),
            }));
            Ok::<_, salar_data::Error>(())
        };

        let enrol = |resources: &mut Vec<Resource>| {
            let done = channel.as_ref().map_or(Ok(()), |channel| register(channel, resources));
            self.unregistered.store(done.is_err(), Ordering::Relaxed);
            done
        };

        let mut session = open(&earlier)?;
        let pillar = match session.pillar() {
            Ok(pillar) => pillar,
            Err(error) => {
                return keep(&session, before.and_then(|before| before.pillar.clone()), earlier)
                    .and(Err(error));
            }
        };
        minion.scheduler.take_from_pillar(pillar.map("schedule"));
        let (mut resources, outcome) = resource::declared(&minion.platform, &session, &earlier);
        let mut outcome = outcome.and(enrol(&mut resources));
        if resource::by_type(&resources) != resource::by_type(&earlier) {
            // The master takes its copy of the grains from a request for pillar.
            session = open(&resources)?;
            outcome = outcome.and(session.pillar().map(drop));
        }
        keep(&session, Some(pillar.clone()), resources.clone())?;
        if gather_agent_grains
            && resource::gather_agent_grains(&minion.platform, &session, &mut resources)
        {
            outcome = outcome.and(enrol(&mut resources));
            keep(&session, Some(pillar), resources)?;
        }
        outcome
    }
}

/// Registers resources, and drops those that the master gives to another minion, so that no job
/// runs on one twice.
fn register(channel: &Channel, resources: &mut Vec<Resource>) -> Result<()> {
    let grains: Map = resources
        .iter()
        .map(|one| (format!("{}:{}", one.kind, one.id), one.grains.clone()))
        .collect();
    let by_type = resource::by_type(resources).as_map().cloned().unwrap_or_default();
    let request = RegisterResources { resources: by_type, grains };
    let refused = Registration::read(&channel.request(&request.into_map())?)?.refused;
    resources.retain(|one| {
        let why = refused.get(&one.id);
        why.inspect(|why: &Value| {
            note!(Error, "the master refused a resource", resource = one.id, cause = why)
        })
        .is_none()
    });
    Ok(())
}
