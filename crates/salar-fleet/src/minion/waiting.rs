//! `process_count_max`: the jobs that wait for a place. Each has a record on disk, by which a minion that
//! restarts can say that it never ran.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use salar_config::Config;
use salar_data::secrets::Secrets;
use salar_data::{Error, Map, Result, Value, error, map, pack};

use super::launch::report_failure;
use super::link::Link;
use super::{Channel, Minion, running};
use crate::daemon::{Service, host, own, own_folder, private_folder, remove_own};
use crate::fields::Fields;
use crate::note::note;
use crate::resource::Share;
use crate::wire::Address;

/// The most jobs that wait. Further ones fail at once.
const MOST: usize = 10_000;

/// The functions that look at other jobs or end them. They never wait, and take no place.
const OVERSEERS: [&str; 8] = [
    "saltutil.find_job",
    "saltutil.is_running",
    "saltutil.kill_all_jobs",
    "saltutil.kill_job",
    "saltutil.running",
    "saltutil.signal_job",
    "saltutil.term_all_jobs",
    "saltutil.term_job",
];

/// A job that waits.
struct Waiter {
    link: Arc<Link>,
    job: Map,
    share: Value,
    /// The job without its secrets.
    shown: Map,
}

/// The jobs that wait, the oldest first. Its lock is held while a job starts, so a job is always either
/// here or among those that run.
#[derive(Default)]
pub(super) struct Waiting {
    jobs: Mutex<VecDeque<Waiter>>,
    changed: Condvar,
}

impl Waiting {
    /// Returns each job as it was published, without its secrets.
    pub(super) fn list(&self) -> Vec<Map> {
        self.jobs.lock().iter().map(|waiter| waiter.shown.clone()).collect()
    }

    /// Says that a job has ended, so that its place is free.
    pub(super) fn wake(&self) {
        self.changed.notify_one();
    }
}

fn folder(config: &Config) -> PathBuf {
    config.process.cachedir.join("salar/waiting.v1")
}

fn takes_a_place(job: &Map) -> bool {
    !OVERSEERS.iter().any(|name| job.raw("fun") == *name)
}

impl Minion {
    fn has_room(&self) -> Result<bool> {
        let taken = running::jobs(&self.config)?.iter().filter(|job| takes_a_place(job)).count();
        Ok((taken as i64) < self.config.minion.process_count_max)
    }

    fn record_of(&self, job: &Map) -> PathBuf {
        folder(&self.config).join(job.raw("jid").to_string())
    }

    /// Starts a job, or has it wait its turn.
    pub(super) fn admit(&self, link: &Link, job: &Map, share: &Share) -> Result<()> {
        if self.config.minion.process_count_max <= 0 || !takes_a_place(job) {
            return self.start(link, job, share);
        }
        let mut jobs = self.waiting.jobs.lock();
        // The state that frees a full disk must still run.
        if jobs.is_empty() && self.has_room().unwrap_or(true) {
            return self.start(link, job, share);
        }

        let shared = self.links.iter().find(|it| std::ptr::eq(Arc::as_ptr(it), link));
        let link = shared.ok_or_else(|| error!("the job's link has gone"))?.clone();
        let shown = running::without_secrets(job, &self.secrets_of(&link, job)?);
        shown.insert("queued", true);
        let master = link.channel().map(|channel| channel.address.to_string());
        let record =
            map! { "job" => shown.clone(), "master" => master, "answerers" => share.answerers() };
        let waiter = Waiter { link, job: job.clone(), share: share.to_value(), shown };
        if jobs.len() >= MOST {
            drop(jobs);
            return self.turn_away(
                &waiter,
                error!("the job did not run: {MOST} others wait for `process_count_max`"),
            );
        }

        let path = self.record_of(job);
        own_folder(&self.config)
            .and_then(|_| private_folder(&folder(&self.config)))
            .and_then(|()| own(&path).write_transient(&path, &pack::encode(&record.into())?))
            .unwrap_or_else(|error| note!(Warn, "a job waits without a record", cause = error));
        note!(Info, "a job waits for a place", jid = job.raw("jid"), function = job.raw("fun"));
        jobs.push_back(waiter);
        self.waiting.wake();
        Ok(())
    }

    fn turn_away(&self, Waiter { link, shown, share, .. }: &Waiter, why: Error) -> Result<()> {
        if let Some(channel) = link.channel() {
            report_failure(
                &channel,
                shown,
                &Share::from_value(share)?.answerers(),
                why,
                &Secrets::default(),
            );
        }
        Ok(())
    }

    /// Ends a job that waits, and returns false if it no longer does.
    pub(super) fn dismiss(&self, jid: &str) -> Result<bool> {
        let mut jobs = self.waiting.jobs.lock();
        let Some(waiter) = jobs
            .iter()
            .position(|it| it.job.raw("jid") == jid)
            .and_then(|place| jobs.remove(place))
        else {
            return Ok(false);
        };
        let removed = remove_own(self.record_of(&waiter.job));
        drop(jobs);
        self.turn_away(&waiter, error!("the job was ended before it started"))?;
        removed.map(|_| true)
    }

    /// Returns a failure for each job that waited when the minion last stopped. The jobs of the masters
    /// in `others` are left to their own links.
    pub(super) fn report_dropped_jobs(
        &self,
        channel: Option<&Channel>,
        others: &[&Address],
    ) -> Result<()> {
        let (host, folder) = (host(), folder(&self.config));
        if !host.is_dir(&folder) {
            return Ok(());
        }
        let dropped = {
            let jobs = self.waiting.jobs.lock();
            let waiting: std::collections::HashSet<_> =
                jobs.iter().map(|it| self.record_of(&it.job)).collect();
            host.read_dir(folder)?.into_iter().filter(move |entry| !waiting.contains(&entry.path))
        };
        for entry in dropped {
            let record =
                pack::decode(&host.read(&entry.path)?.unwrap_or_default()).unwrap_or_default();
            let master = record.text("master");
            if others.iter().any(|other| Some(other.to_string()) == master) {
                continue;
            }
            if let Some(channel) = channel.filter(|_| master.is_some()) {
                let loss = error!(
                    "the job did not run: its minion stopped while it waited for `process_count_max`"
                );
                report_failure(
                    channel,
                    &record.map("job"),
                    &record.field::<Vec<_>>("answerers")?,
                    loss,
                    &Secrets::default(),
                );
            }
            remove_own(entry.path)?;
        }
        Ok(())
    }
}

/// The service that starts a waiting job whenever a place is free.
pub(super) struct Usher(pub Arc<Minion>);

impl Service for Usher {
    fn name(&self) -> &'static str {
        "usher"
    }

    fn run(&mut self) -> Result<()> {
        let (minion, waiting) = (&self.0, &self.0.waiting);
        let mut jobs = waiting.jobs.lock();
        loop {
            waiting.changed.wait_while(&mut jobs, |jobs| jobs.is_empty());
            if !minion.has_room()? {
                // Nobody tells of the end of a job that an earlier process of the minion started.
                waiting.changed.wait_for(&mut jobs, Duration::from_secs(1));
            } else if let Some(Waiter { link, job, share, .. }) = jobs.pop_front() {
                // A record that stays has the job reported as dropped.
                minion.start(&link, &job, &Share::from_value(&share)?)?;
                remove_own(minion.record_of(&job))?;
            }
        }
    }
}
