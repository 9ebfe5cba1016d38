//! The jobs that run inside the minion's own process, for its beacons and engines.

use std::sync::Arc;
use std::time::Duration;

use salar_data::{Map, Result};
use salar_engine::{Job, JobOptions};
use salar_python::Custom;

use super::cache::MinionCache;
use super::{Minion, upstream};

impl Minion {
    /// Returns the minion's grains and pillar, once it has any.
    pub(super) fn known(&self) -> Option<Arc<MinionCache>> {
        self.usual_link()?.cache()
    }

    /// Starts a job as the process of a published one would. It waits until the minion has met a master.
    pub(super) fn own_job(&self) -> Result<Job> {
        self.job_with(|known| known.pillar.as_ref().map(Map::deep_copy).transpose())
    }

    /// Starts a job that costs the same however large the pillar is.
    pub(super) fn job_without_pillar(&self) -> Result<Job> {
        self.job_with(|_| Ok(Some(Map::new())))
    }

    fn job_with(&self, pillar: fn(&MinionCache) -> Result<Option<Map>>) -> Result<Job> {
        let (known, channel) = loop {
            match self.usual_link().and_then(|link| Some((link.cache()?, link.channel()))) {
                Some(found) => break found,
                None => std::thread::sleep(Duration::from_millis(250)),
            }
        };
        let options = JobOptions { cached_pillar: pillar(&known)?, ..JobOptions::default() };
        let job = upstream::job(&self.platform, known.config.isolated()?, channel, options)?;
        Custom::of(&job).seed(&known.python);
        job.hide(known.secrets.list());
        job.conceal(known.decrypted.clone());
        Ok(job)
    }
}
