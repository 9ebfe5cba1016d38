//! The service that expires a master's jobs and keys.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use salar_data::Result;

use super::Master;
use crate::daemon::{Service, remove_own};
use crate::job;
use crate::note::note;

/// Every `loop_interval`, this service removes old jobs and changes a publish key that is due.
pub(super) struct Upkeep {
    master: Arc<Master>,
    interval: Duration,
    /// How long a publish key is used. Zero means for ever.
    key_lifetime: Duration,
    /// How many seconds a job is kept. Zero means for ever.
    job_lifetime: f64,
    /// The file with which Salt's own `salt-key` asks for a new publish key.
    rotation_request: PathBuf,
    last_rotation: Instant,
}

impl Upkeep {
    /// Reads the service's settings.
    pub(super) fn new(master: &Arc<Master>) -> Self {
        let config = master.config();
        let in_hours = config.master.keep_jobs.map(|hours| hours * 3600.0);
        Self {
            master: master.clone(),
            interval: config.fleet.loop_interval.max(Duration::from_millis(100)),
            key_lifetime: config.keys.publish_session,
            job_lifetime: in_hours.unwrap_or(config.master.keep_jobs_seconds),
            rotation_request: config.process.cachedir.join(".dfn"),
            last_rotation: Instant::now(),
        }
    }

    fn expire(&mut self) -> Result<()> {
        let is_due =
            !self.key_lifetime.is_zero() && self.last_rotation.elapsed() >= self.key_lifetime;
        if is_due {
            self.master.sessions.renew()?;
            self.last_rotation = Instant::now();
        }
        if remove_own(&self.rotation_request)? || is_due {
            self.master.rotate()?;
        }
        if self.job_lifetime > 0.0 {
            self.master.data.store()?.expire_jobs(job::now() - self.job_lifetime)?;
        }
        Ok(())
    }
}

impl Service for Upkeep {
    fn name(&self) -> &'static str {
        "upkeep"
    }

    fn run(&mut self) -> Result<()> {
        loop {
            if let Err(error) = self.expire() {
                note!(Error, "upkeep failed", cause = error);
            }
            salar_host::release_memory();
            std::thread::sleep(self.interval);
        }
    }
}
