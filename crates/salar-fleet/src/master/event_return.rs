//! `event_return` and `master_job_cache`: give the master's events to returners. Each has a thread and a backlog of its own.

use std::sync::Arc;
use std::time::Duration;

use salar_data::{Result, Value, glob, map};
use salar_engine::Job;

use super::Master;
use crate::daemon::{Daemon, Service, Subscription};
use crate::fields::Fields;
use crate::hosting::{lasting_job, within};
use crate::note::note;
use crate::returners::{self, Returner, Route};

/// The most events that a returner gets at a time.
const BATCH: usize = 200;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// After this many failures, the service finds out whether the returner is down or refuses some event.
const PATIENCE: u32 = 3;

/// The service that feeds one returner.
struct Feeder {
    master: Arc<Master>,
    name: String,
    feed: Feed,
    subscription: Arc<Subscription>,
    /// The events that have left the subscription, and that the returner has not taken.
    held: Vec<Value>,
}

/// A returner with the job that it runs in.
type Open = Option<(Box<dyn Returner>, Job)>;

/// What a returner is given.
#[derive(Clone, Copy, PartialEq)]
enum Feed {
    Events,
    /// The jobs and the returns that events announce.
    Jobs,
}

fn subscribe(master: &Master, feed: Feed) -> Arc<Subscription> {
    let only = &master.config().plugins.event_return_whitelist;
    master.bus.subscribe(match feed {
        Feed::Jobs => vec!["salt/job/*/new".into(), "salt/job/*/ret/*".into()],
        Feed::Events if only.is_empty() => vec!["*".into()],
        Feed::Events => only.clone(),
    })
}

/// Starts a service for each returner of `event_return`, and for that of `master_job_cache`.
pub(super) fn start(daemon: &Daemon, master: &Arc<Master>) -> Result<()> {
    let of_events = returners::names_in(&master.config().plugins.event_return);
    let of_jobs = returners::of_jobs(master.config()).map(|name| (name, Feed::Jobs));
    of_events.into_iter().map(|name| (name, Feed::Events)).chain(of_jobs).try_for_each(
        |(name, feed)| {
            let subscription = subscribe(master, feed);
            daemon.spawn(Box::new(Feeder {
                master: master.clone(),
                name,
                feed,
                subscription,
                held: Vec::new(),
            }))
        },
    )
}

/// Returns `new` or `ret` for an event that only the master can send. A minion may send
/// `salt/job/JID/prog/ID/new`, which the subscription matches too.
fn stage(tag: &str) -> Option<&str> {
    match tag.split('/').collect::<Vec<_>>()[..] {
        ["salt", "job", _, stage @ "new"] | ["salt", "job", _, stage @ "ret", _] => Some(stage),
        _ => None,
    }
}

fn is_job(event: &Value) -> bool {
    stage(&event.raw("tag").to_str()) == Some("new")
}

fn give_job_or_return(returner: &mut dyn Returner, event: &Value) -> Result<()> {
    let data = event.map("data").shallow_copy();
    if is_job(event) { returner.take_job(data) } else { returner.take_return(data) }
}

impl Feeder {
    fn wants(&self, tag: &str) -> bool {
        let unwanted = &self.master.config().plugins.event_return_blacklist;
        match self.feed {
            Feed::Events => !unwanted.iter().any(|pattern| glob::matches(pattern, tag)),
            Feed::Jobs => stage(tag).is_some(),
        }
    }

    /// Takes events until `most` are held or no more wait. It waits for one if none is held.
    fn fill(&mut self, most: usize) {
        while self.held.len() < most {
            match self.subscription.next_event(if self.held.is_empty() {
                Duration::MAX
            } else {
                Duration::ZERO
            }) {
                Ok(Some(event)) if !self.wants(&event.tag) => {}
                Ok(Some(event)) => {
                    self.held.push(map! { "tag" => event.tag, "data" => event.data }.into())
                }
                Ok(None) => return,
                Err(error) => {
                    note!(
                        Error,
                        "a returner fell behind, and missed events",
                        returner = self.name,
                        cause = error
                    );
                    self.subscription = subscribe(&self.master, self.feed);
                }
            }
        }
    }

    /// Gives events to the returner. After a failure it is opened again, with a new process if it has one.
    fn offer(&self, open: &mut Open, events: &[Value]) -> Result<()> {
        let limit = self.master.config().plugins.returner_timeout;
        let function = if self.feed == Feed::Jobs { "returner" } else { "event_return" };
        let (mut returner, job) = match open.take() {
            Some(opened) => opened,
            None => {
                let master = self.master.clone();
                let job = lasting_job(Box::new(move || master.own_job()))?;
                (
                    within(&job, limit, || {
                        returners::open(&job, &self.name, &Route::default(), function, true)
                    })?,
                    job,
                )
            }
        };
        within(&job, limit, || match self.feed {
            Feed::Events => returner.take_events(events),
            Feed::Jobs => events.iter().try_for_each(|it| give_job_or_return(&mut *returner, it)),
        })?;
        *open = Some((returner, job));
        Ok(())
    }

    /// Tries a later event by itself. If the returner takes that one and still refuses the first, the
    /// first is at fault and is dropped.
    fn drop_if_refused(&mut self, open: &mut Open) -> bool {
        self.fill(BATCH);
        // That a job is taken tells nothing of returns, which go to another place.
        let is_alike = |later: &usize| {
            self.feed == Feed::Events || is_job(&self.held[*later]) == is_job(&self.held[0])
        };
        let alike: Vec<_> = (1..self.held.len()).filter(is_alike).collect();
        let Some(later) = fastrand::choice(alike) else { return false };
        if self.offer(open, &self.held[later..=later]).is_err() {
            return false;
        }
        self.held.remove(later);
        let first = self.held.remove(0);
        if let Err(error) = self.offer(open, std::slice::from_ref(&first)) {
            note!(
                Error,
                "a returner refuses an event, which is dropped",
                returner = self.name,
                tag = first.raw("tag"),
                cause = error
            );
        }
        true
    }
}

impl Service for Feeder {
    fn name(&self) -> &'static str {
        "event_return"
    }

    fn run(&mut self) -> Result<()> {
        let (mut open, mut failures) = (None, 0);
        // The events of a batch that has failed go one by one, so that one bad event does not hold back the rest.
        let mut suspects: usize = 0;
        loop {
            self.fill(BATCH);
            let count = self.held.len().min(if suspects > 0 || self.feed == Feed::Jobs {
                1
            } else {
                BATCH
            });
            match self.offer(&mut open, &self.held[..count]) {
                Ok(()) => {
                    self.held.drain(..count);
                    (failures, suspects) = (0, suspects.saturating_sub(1));
                }
                Err(_) if failures >= PATIENCE && self.drop_if_refused(&mut open) => failures = 0,
                Err(error) => {
                    note!(
                        Error,
                        "a returner failed, and its events wait",
                        returner = self.name,
                        cause = error
                    );
                    std::thread::sleep(
                        FIRST_PAUSE.saturating_mul(1 << failures.min(16)).min(LONGEST_PAUSE),
                    );
                    (failures, suspects) = (failures + 1, suspects.max(count));
                }
            }
        }
    }
}
