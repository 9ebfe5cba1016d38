//! Starts the jobs of a schedule when their time comes.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use salar_config::Config;
use salar_data::{Args, Map, Result, Value, map};

use super::Timing;
use crate::fields::Fields;
use crate::job::now;
use crate::note::note;
use crate::returners::Route;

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

/// A minion's or a master's schedule, which may change while its service waits.
pub(crate) struct Scheduler {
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
    pub(crate) fn new(config: &Config) -> Self {
        let mut table = Table { own: config.fleet.schedule.clone(), ..Table::default() };
        table.rebuild();
        Self { table: Mutex::new(table), changed: Condvar::new() }
    }

    fn change(&self, change: impl FnOnce(&mut Table)) {
        let mut table = self.table.lock();
        change(&mut table);
        table.rebuild();
        self.changed.notify_one();
    }

    pub(crate) fn replace(&self, own: Map) {
        self.change(|table| table.own = own);
    }

    pub(crate) fn take_from_pillar(&self, pillar: Map) {
        self.change(|table| table.pillar = pillar);
    }

    pub(crate) fn describe(&self) -> Map {
        let table = self.table.lock();
        let next: Map = table
            .timers
            .iter()
            .map(|(name, timer)| (name, timer.next.map(|(_, start)| start)))
            .collect();
        map! { "own" => table.own.clone(), "pillar" => table.pillar.clone(), "next" => next }
    }

    /// Calls `start` with the name and the definition of each job that is due, for ever.
    pub(crate) fn run(&self, start: impl Fn(&str, &Map) -> Result<bool>) -> ! {
        let mut table = self.table.lock();
        loop {
            let present = now();
            for (name, timer) in &mut table.timers {
                let Some((due, _)) = timer.next.filter(|(_, start)| *start <= present) else {
                    continue;
                };
                timer.next = timer.timing.after(due, present).map(|due| timer.timing.splayed(due));
                if timer.timing.permits(present)
                    && let Err(error) = start(name, &timer.job)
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

/// Returns the arguments of a scheduled job.
pub(crate) fn arguments_of(job: &Map) -> Args {
    let either =
        |keys: [&str; 2]| keys.into_iter().find_map(|key| job.get(key)).unwrap_or_default();
    let named = either(["kwargs", "job_kwargs"]).as_map().map(Args::from_map).unwrap_or_default();
    Args { positional: either(["args", "job_args"]).one_or_many(), ..named }
}

/// Returns the returners of a scheduled job, with those of `schedule_returner`.
pub(crate) fn route_of(job: &Map, config: &Config) -> Result<Route> {
    let (ret, ret_config, ret_kwargs) =
        (job.field("returner")?, job.field("return_config")?, job.field("return_kwargs")?);
    Ok(Route { ret, ret_config, ret_kwargs }.and(&config.plugins.schedule_returner))
}
