//! What a minion keeps between jobs, to tell which of them are meant for it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use salar_config::{Config, MachineSettings, Overrides};
use salar_data::secrets::Secrets;
use salar_data::{Map, Result, Str, Value};
use salar_engine::{Job, JobOptions};
use salar_python::Custom;

use super::link::Link;
use super::{Channel, Minion, upstream};
use crate::daemon::host;
use crate::fields::Fields;
use crate::note::note;
use crate::resource::{self, Resource};
use crate::wire::messages::{Message, RegisterResources, Registration};

/// The grains, pillar and resources that a minion keeps between jobs.
pub(super) struct MinionCache {
    /// The configuration that jobs run with.
    pub config: Config,
    pub grains: Map,
    /// The pillar, or `None` until it has compiled once.
    pub pillar: Option<Map>,
    pub resources: Vec<Resource>,
    /// The custom modules, and the grains that they gave.
    pub python: Value,
    /// The secrets in the configuration and the pillar.
    pub secrets: Secrets,
    /// Those of the pillar that were decrypted.
    pub decrypted: Vec<Str>,
}

impl Link {
    /// Gathers grains, fetches pillar and registers resources. With `gather_agent_grains`, it also
    /// waits for the grains of resources that must be reached for them. What fails keeps its last
    /// good value.
    pub(super) fn refresh_cache(&self, minion: &Minion, gather_agent_grains: bool) -> Result<()> {
        let _one_at_a_time = self.refreshing.lock();
        self.is_pillar_stale.store(true, Ordering::Relaxed);
        let (before, channel) = (self.cache(), self.channel());
        let (config, of_grains) = with_fresh_grains(minion)?;
        let earlier = before.as_ref().map(|before| before.resources.clone()).unwrap_or_default();
        let open = |resources: &[Resource]| {
            let config = resource::with_grain(&config, resources)?;
            let job =
                upstream::job(&minion.platform, config, channel.clone(), JobOptions::default())?;
            job.hide(of_grains.clone());
            Ok::<_, salar_data::Error>(job)
        };
        let keep = |job: &Job, pillar, resources| {
            let grains = job.grains()?.deep_copy()?;
            *self.cache.lock() = Some(Arc::new(MinionCache {
                config: job.settings().clone(),
                grains,
                pillar,
                resources,
                python: Custom::of(job).memo(),
                secrets: job.secrets().clone(),
                decrypted: job.machine().decrypted().list(),
            }));
            Ok::<_, salar_data::Error>(())
        };
        let enrol = |resources: &mut Vec<Resource>| {
            let done = channel.as_ref().map_or(Ok(()), |channel| register(channel, resources));
            self.unregistered.store(done.is_err(), Ordering::Relaxed);
            done
        };

        let mut job = open(&earlier)?;
        let pillar = match job.pillar() {
            Ok(pillar) => pillar,
            Err(error) => {
                // The last good pillar stays, and so do its secrets.
                job.hide(before.iter().flat_map(|before| before.secrets.list()));
                job.conceal(before.iter().flat_map(|before| before.decrypted.clone()).collect());
                return keep(&job, before.and_then(|before| before.pillar.clone()), earlier)
                    .and(Err(error));
            }
        };
        self.is_pillar_stale.store(false, Ordering::Relaxed);
        if let Err(error) = super::blackout::keep(&config, &pillar) {
            note!(Warn, "the state of `minion_blackout` was not saved", cause = error);
        }
        minion.scheduler.take_from_pillar(pillar.map("schedule"));
        minion.beacons.take_from_pillar(pillar.map("beacons"));
        let (mut resources, outcome) = resource::declared(&minion.platform, &job, &earlier);
        let mut outcome = outcome.and(enrol(&mut resources));
        if resource::by_type(&resources) != resource::by_type(&earlier) {
            // The master takes its copy of the grains from a request for pillar.
            let (secrets, decrypted) = (job.secrets().list(), job.machine().decrypted().list());
            job = open(&resources)?;
            job.hide(secrets);
            job.conceal(decrypted);
            outcome = outcome.and(job.pillar().map(drop));
        }
        keep(&job, Some(pillar.clone()), resources.clone())?;
        if gather_agent_grains
            && resource::gather_agent_grains(&minion.platform, &job, &mut resources)
        {
            outcome = outcome.and(enrol(&mut resources));
            keep(&job, Some(pillar), resources)?;
        }
        outcome
    }
}

/// Returns the minion's configuration with the `grains` that its files hold now, and the values
/// that were decrypted for those files.
fn with_fresh_grains(minion: &Minion) -> Result<(Config, Vec<Str>)> {
    let folder = minion.config.process.config_dir.as_deref();
    match folder.map(|folder| (minion.platform.minion_configuration)(&host(), folder)) {
        Some(Ok(fresh)) => {
            let grains =
                Overrides::new().set(MachineSettings::GRAINS, fresh.machine.grains.clone());
            return Ok((minion.config.with(&grains)?, fresh.secrets().list()));
        }
        Some(Err(error)) => {
            note!(Error, "the configuration's grains cannot be read again", cause = error)
        }
        None => {}
    }
    Ok((minion.config.clone(), Vec::new()))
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
