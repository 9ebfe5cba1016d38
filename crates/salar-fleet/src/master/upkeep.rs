//! The service that expires a master's jobs and keys.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use salar_data::Result;

use super::Master;
use crate::daemon::{Service, host};
use crate::fields::Fields;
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
    pub(super) fn new(master: &Arc<Master>) -> Result<Self> {
        let opts = master.opts();
        let interval = opts.field_or("loop_interval", Duration::from_secs(60))?;
        let job_lifetime = match opts.field::<Option<f64>>("keep_jobs")? {
            Some(hours) => hours * 3600.0,
            None => opts.field_or("keep_jobs_seconds", 86_400.0)?,
        };
        Ok(Self {
            master: master.clone(),
            interval: interval.max(Duration::from_millis(100)),
            key_lifetime: opts.field_or("publish_session", Duration::from_secs(86_400))?,
            job_lifetime,
            rotation_request: opts.field::<PathBuf>("cachedir")?.join(".dfn"),
            last_rotation: Instant::now(),
        })
    }

    fn expire(&mut self) -> Result<()> {
        let is_due =
            !self.key_lifetime.is_zero() && self.last_rotation.elapsed() >= self.key_lifetime;
        if is_due {
            self.master.sessions.renew()?;
            self.last_rotation = Instant::now();
        }
        if host().remove(&self.rotation_request)? || is_due {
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
