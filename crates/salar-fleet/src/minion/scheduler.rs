//! Starts the jobs of the schedule when their time comes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use salar_config::Config;
use salar_data::{Args, Map, Result, Value, error, map};

use super::{Minion, running};
use crate::daemon::Service;
use crate::fields::Fields;
use crate::job::{Work, now};
use crate::modules::schedule::Timing;
use crate::note::note;

/// The clock may be set meanwhile, so no sleep is longer.
const LONGEST_SLEEP: f64 = 30.0;

/// A scheduled job, with its next time.
struct Timer {
    job: Map,
    timing: Timing,
    /// When it is due, and when it will start: that is later by its splay.
    next: Option<(f64, f64)>,
}

/// The jobs of a schedule, by source.
#[derive(Default)]
struct Table {
    /// The jobs from the configuration and from `schedule` functions. They win over pillar's.
    own: Map,
    pillar: Map,
    timers: BTreeMap<String, Timer>,
}

/// A minion's schedule, which may change while its service waits.
pub(super) struct Scheduler {
    table: Mutex<Table>,
    changed: Condvar,
}

impl Table {
    /// Makes a timer for each job. A job that has not changed keeps its time.
    fn rebuild(&mut self) {
        let all = self.pillar.shallow_copy();
        all.update(&self.own);
        let mut before = std::mem::take(&mut self.timers);
        for (name, job) in
            all.entries().iter().filter(|(name, _)| **name != "enabled" && all.allows("enabled"))
        {
            let (name, definition) = (name.to_string(), job.as_map().cloned().unwrap_or_default());
            let timer =
                match before.remove(&name).filter(|timer| Value::from(timer.job.clone()) == *job) {
                    Some(timer) => Ok(timer),
                    None => Timing::read(&definition).map(|timing| Timer {
                        next: timing.first(now()).map(|due| timing.splayed(due)),
                        job: definition,
                        timing,
                    }),
                };
            match timer {
                Ok(timer) if timer.job.allows("enabled") => drop(self.timers.insert(name, timer)),
                Ok(_) => {}
                Err(error) => {
                    note!(Error, "a scheduled job will not run", schedule = name, cause = error)
                }
            }
        }
    }
}

impl Scheduler {
    pub(super) fn new(config: &Config) -> Self {
        let mut table = Table { own: config.minion.schedule.clone(), ..Table::default() };
        table.rebuild();
        Self { table: Mutex::new(table), changed: Condvar::new() }
    }

    fn change(&self, change: impl FnOnce(&mut Table)) {
        let mut table = self.table.lock();
        change(&mut table);
        table.rebuild();
        self.changed.notify_one();
    }

    pub(super) fn replace(&self, own: Map) {
        self.change(|table| table.own = own);
    }

    pub(super) fn take_from_pillar(&self, pillar: Map) {
        self.change(|table| table.pillar = pillar);
    }

    pub(super) fn describe(&self) -> Map {
        let table = self.table.lock();
        let next: Map = table
            .timers
            .iter()
            .map(|(name, timer)| (name, timer.next.map(|(_, start)| start)))
            .collect();
        map! { "own" => table.own.clone(), "pillar" => table.pillar.clone(), "next" => next }
    }

    fn run(&self, minion: &Minion) -> Result<()> {
        // What runs at the start should find the master, if there is one to be found.
        for _ in 0..100 {
            if minion.links.iter().any(|link| link.is_up() && link.cache().is_some()) {
                break;
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        let mut table = self.table.lock();
        loop {
            let present = now();
            for (name, timer) in &mut table.timers {
                let Some((due, _)) = timer.next.filter(|(_, start)| *start <= present) else {
                    continue;
                };
                timer.next = timer.timing.after(due, present).map(|due| timer.timing.splayed(due));
                if timer.timing.permits(present)
                    && let Err(error) = minion.start_scheduled(name, &timer.job)
                {
                    note!(Error, "a scheduled job was not started", schedule = name, cause = error);
                }
            }
            let starts = table
                .timers
                .values()
                .filter_map(|timer| timer.next)
                .map(|(_, start)| start - now());
            let sleep = starts.fold(LONGEST_SLEEP, f64::min).max(0.0);
            self.changed.wait_for(&mut table, Duration::from_secs_f64(sleep));
        }
    }
}

/// The service that starts a minion's scheduled jobs.
pub(super) struct ScheduleService(pub Arc<Minion>);

impl Service for ScheduleService {
    fn name(&self) -> &'static str {
        "schedule"
    }

    fn run(&mut self) -> Result<()> {
        self.0.scheduler.run(&self.0)
    }
}

impl Minion {
    /// Starts a scheduled job, or returns false if `maxrunning` holds it back.
    pub(super) fn start_scheduled(&self, name: &str, job: &Map) -> Result<bool> {
        let under_way = running::jobs(&self.config)?
            .iter()
            .filter(|other| other.raw("schedule") == name)
            .count();
        if job.allows("jid_include") && under_way >= job.field_or("maxrunning", 1_usize)? {
            note!(Info, "a scheduled job still runs, and is not started again", schedule = name);
            return Ok(false);
        }
        let either =
            |keys: [&str; 2]| keys.into_iter().find_map(|key| job.get(key)).unwrap_or_default();
        let named =
            either(["kwargs", "job_kwargs"]).as_map().map(Args::from_map).unwrap_or_default();
        let args = Args { positional: either(["args", "job_args"]).one_or_many(), ..named };
        let extra: Map = ["metadata", "return_job"]
            .into_iter()
            .filter_map(|key| Some((key, job.get(key)?)))
            .collect();
        extra.insert("schedule", name);
        let link = self.usual_link().ok_or_else(|| error!("the minion has no link"))?;
        self.start_own(link, &Work::one(&job.field::<String>("function")?, args), extra)?;
        Ok(true)
    }
}
