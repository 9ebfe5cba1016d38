//! Tells the master of each state of a run, for a command that shows progress.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use salar_data::{Result, Value, map};
use salar_engine::{Event, Observer, Status};

use super::Channel;
use super::channel::event;
use crate::Platform;
use crate::client::Step;
use crate::daemon::spawn;

/// How long steps are gathered between two messages.
const PAUSE: Duration = Duration::from_millis(250);
/// How long the last steps may hold up the return.
const LAST_WAIT: Duration = Duration::from_secs(1);
/// The most steps that wait for a slow master, and the most characters of a state's id.
const MOST: usize = 10_000;
const LONGEST_ID: usize = 200;

#[derive(Default)]
struct Run {
    total: usize,
    ended: usize,
    unsent: Vec<Value>,
    is_finished: bool,
    /// The sending thread has ended.
    is_closed: bool,
}

/// An observer that sends the steps of a run from a thread of its own, so that no state waits.
pub(super) struct Steps {
    inner: Arc<dyn Observer>,
    run: Mutex<Run>,
    changed: Condvar,
}

impl Steps {
    pub(super) fn start(
        platform: &Platform,
        channel: Arc<Channel>,
        jid: &str,
    ) -> Result<Arc<Self>> {
        let inner = platform.observer.clone();
        let steps = Arc::new(Self { inner, run: Mutex::default(), changed: Condvar::new() });
        let (own, tag) = (steps.clone(), format!("salt/job/{jid}/step/{}", channel.identity.id));
        spawn("steps", move || {
            while let Some(batch) = own.next_batch() {
                let sent = channel.request_once(&event(&tag, map! { "steps" => batch }.into()));
                if let Err(error) = sent.flatten() {
                    log::debug!("the master was not told of some states: {error}");
                }
            }
        })?;
        Ok(steps)
    }

    fn next_batch(&self) -> Option<Vec<Value>> {
        let mut run = self.run.lock();
        loop {
            self.changed.wait_while_for(&mut run, |run| !run.is_finished, PAUSE);
            if !run.unsent.is_empty() {
                return Some(std::mem::take(&mut run.unsent));
            }
            if run.is_finished {
                run.is_closed = true;
                self.changed.notify_all();
                return None;
            }
        }
    }

    /// Sends the last steps, so that they come before the return.
    pub(super) fn finish(&self) {
        let mut run = self.run.lock();
        run.is_finished = true;
        self.changed.notify_all();
        self.changed.wait_while_for(&mut run, |run| !run.is_closed, LAST_WAIT);
    }

    fn add(&self, state: &str, function: &str, outcome: Option<&str>) {
        let mut run = self.run.lock();
        let step = Step {
            number: run.ended + 1,
            total: run.total.max(run.ended + 1),
            state: state.chars().take(LONGEST_ID).collect(),
            function: Some(function.into()),
            outcome: outcome.map(String::from),
        };
        run.ended += usize::from(outcome.is_some());
        if run.unsent.len() < MOST {
            run.unsent.push(step.into_value());
        }
    }
}

impl Observer for Steps {
    fn observe(&self, depth: usize, event: Event) {
        match event {
            _ if depth > 1 => {}
            Event::Planned(count) => self.run.lock().total += count,
            Event::Started { id, function } => self.add(id, function, None),
            Event::Finished(record) => {
                let outcome = match record.status() {
                    Status::Unchanged => "unchanged",
                    Status::Changed => "changed",
                    Status::WouldChange => "would change",
                    Status::Failed => "failed",
                    Status::Skipped => "skipped",
                };
                self.add(&record.id, &record.function, Some(outcome));
            }
            _ => {}
        }
        self.inner.observe(depth, event);
    }
}
