//! A master's `schedule`, whose jobs call runners.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use salar_data::{Map, Result};

use super::Master;
use crate::access::Principal;
use crate::daemon::{Daemon, Service, catch_panic, spawn};
use crate::fields::Fields;
use crate::modules::schedule::{Scheduler, arguments_of, route_of};
use crate::note::note;
use crate::runners::Family;

/// The service that starts a master's scheduled jobs.
struct Schedule {
    master: Arc<Master>,
    scheduler: Scheduler,
    /// Each run of a job holds a copy of the job's token, so the copies count the runs.
    tokens: Mutex<HashMap<String, Arc<()>>>,
}

/// Starts the service, unless nothing is scheduled.
pub(super) fn start(daemon: &Daemon, master: &Arc<Master>) -> Result<()> {
    if master.config().fleet.schedule.is_empty() {
        return Ok(());
    }
    daemon.spawn(Box::new(Schedule {
        master: master.clone(),
        scheduler: Scheduler::new(master.config()),
        tokens: Mutex::default(),
    }))
}

impl Schedule {
    /// Starts a job on a thread of its own, or returns false if `maxrunning` holds it back.
    fn start_job(&self, name: &str, job: &Map) -> Result<bool> {
        let token = self.tokens.lock().entry(name.into()).or_default().clone();
        let under_way = Arc::strong_count(&token) - 2;
        if job.allows("jid_include") && under_way >= job.field_or("maxrunning", 1_usize)? {
            note!(Info, "a scheduled job still runs, and is not started again", schedule = name);
            return Ok(false);
        }
        let (master, name, job) = (self.master.clone(), name.to_owned(), job.deep_copy()?);
        spawn("scheduled", move || {
            catch_panic(|| run(&master, &name, &job)).unwrap_or_else(|error| {
                note!(Error, "a scheduled job failed", schedule = name, cause = error)
            });
            drop(token);
        })?;
        Ok(true)
    }
}

fn run(master: &Master, name: &str, job: &Map) -> Result<()> {
    let (function, route) = (job.field::<String>("function")?, route_of(job, master.config())?);
    let run = master.begin_runner(
        &Principal::Operator,
        Family::Runner,
        &function,
        arguments_of(job),
        Vec::new(),
    )?;
    let jid = run.jid.clone();
    let (outcome, masked) = run.finish_masked();
    if !route.is_empty() {
        masked.insert("schedule", name);
        masked.update(&job.get("metadata").map(|it| ("metadata", it)).into_iter().collect());
        route.deliver(&master.own_job()?, &[masked], true);
    }
    if outcome?.retcode != 0 {
        note!(Error, "a scheduled job failed", schedule = name, jid = jid);
    }
    Ok(())
}

impl Service for Schedule {
    fn name(&self) -> &'static str {
        "schedule"
    }

    fn run(&mut self) -> Result<()> {
        self.scheduler.run(|name, job| self.start_job(name, job))
    }
}
