//! Starts the jobs of a minion's schedule.

use std::sync::Arc;
use std::time::Duration;

use salar_data::{Map, Result, error};

use super::{Minion, running};
use crate::daemon::Service;
use crate::fields::Fields;
use crate::job::Work;
use crate::modules::schedule::{arguments_of, route_of};
use crate::note::note;

/// The service that starts a minion's scheduled jobs.
pub(super) struct ScheduleService(pub Arc<Minion>);

impl Service for ScheduleService {
    fn name(&self) -> &'static str {
        "schedule"
    }

    fn run(&mut self) -> Result<()> {
        let minion = &self.0;
        // What runs at the start should find the master, if there is one to be found.
        for _ in 0..100 {
            if minion.links.iter().any(|link| link.is_up() && link.cache().is_some()) {
                break;
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        minion.scheduler.run(|name, job| minion.start_scheduled(name, job))
    }
}

impl Minion {
    /// Starts a scheduled job, or returns false if `maxrunning` holds it back.
    pub(super) fn start_scheduled(&self, name: &str, job: &Map) -> Result<bool> {
        let under_way = [self.waiting.list(), running::jobs(&self.config)?]
            .concat()
            .iter()
            .filter(|other| other.raw("schedule") == name)
            .count();
        if job.allows("jid_include") && under_way >= job.field_or("maxrunning", 1_usize)? {
            note!(Info, "a scheduled job still runs, and is not started again", schedule = name);
            return Ok(false);
        }

        let extra: Map = ["metadata", "return_job"]
            .into_iter()
            .filter_map(|key| Some((key, job.get(key)?)))
            .collect();
        extra.insert("schedule", name);
        route_of(job, &self.config)?.write(&extra);
        let link = self.usual_link().ok_or_else(|| error!("the minion has no link"))?;
        self.start_own(
            link,
            &Work::one(&job.field::<String>("function")?, arguments_of(job)),
            extra,
        )?;
        Ok(true)
    }
}
