//! Stores jobs, and takes their returns.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use salar_data::target::Target as Matcher;
use salar_data::{Map, Result, Value, map};

use super::Master;
use super::metrics::Counter;
use super::seen::Seen;
use crate::fields::Fields;
use crate::job::{self, Target, UNPUBLISHED_JID, UNSTORED_JID};
use crate::note::note;
use crate::selection::{selects_minion, selects_resource};
use crate::store::StoredJob;

/// The fields of a return that are kept and announced. The rest are the minion's own business.
const RETURNED: &[&str] =
    &["return", "retcode", "success", "out", "fun", "fun_args", "metadata", "schedule", "user"];

/// The facts about a published job that the master needs to take its returns.
struct Job {
    jid: String,
    matcher: Matcher,
    function: Value,
    /// The time of sending, if the job is a question about another job and so is not stored.
    probe: Option<Instant>,
    /// The ids whose returns were announced but could not be stored.
    unstored: Mutex<HashSet<String>>,
}

/// The last few jobs, so that a return need not read its job from the store.
#[derive(Default)]
pub(super) struct Recent(Mutex<VecDeque<Arc<Job>>>);

impl Recent {
    const KEPT: usize = 32;
    const PROBE_LIFETIME: Duration = Duration::from_secs(120);

    /// Remembers a job that is about to be sent.
    pub(super) fn add_published(
        &self,
        jid: &str,
        matcher: Matcher,
        function: &Value,
        is_probe: bool,
    ) {
        self.add(Job {
            jid: jid.into(),
            matcher,
            function: function.clone(),
            probe: is_probe.then(Instant::now),
            unstored: Mutex::default(),
        });
    }

    fn add(&self, job: Job) -> Arc<Job> {
        let (job, mut jobs) = (Arc::new(job), self.0.lock());
        jobs.push_front(job.clone());
        let mut place = 0;
        jobs.retain(|job| {
            place += 1;
            place <= Self::KEPT
                || job.probe.is_some_and(|sent| sent.elapsed() < Self::PROBE_LIFETIME)
        });
        job
    }
}

/// The tickets of the latest returns that no job asked for.
#[derive(Default)]
pub(super) struct Tickets(Mutex<Seen>);

impl Tickets {
    /// Calls `take` unless the ticket was seen. The lock is held meanwhile, since both copies may
    /// arrive together.
    fn once(
        &self,
        id: &str,
        ticket: Option<String>,
        take: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let Some(ticket) = ticket else { return take() };
        let mut seen = self.0.lock();
        if !seen.has((id, &ticket)) {
            take()?;
            seen.add((id, &ticket), Duration::from_secs(3600));
        }
        Ok(())
    }
}

impl Master {
    /// Stores a job, and returns its id. Without `job_cache`, the store keeps who was asked and who
    /// answered, and nothing that they said.
    pub(super) fn keep_job(&self, load: &Map, minions: &[String]) -> Result<String> {
        let kept = load.shallow_copy();
        if !self.config().master.job_cache {
            kept.remove("arg");
        }
        self.data.store()?.add_job(&kept, minions)
    }

    fn job(&self, jid: &str) -> Result<Option<Arc<Job>>> {
        if let Some(job) = self.recent.0.lock().iter().find(|job| job.jid == jid) {
            return Ok(Some(job.clone()));
        }
        // A runner's job has no target.
        let stored = self.data.store()?.job(jid)?.filter(|job| !job.minions.is_empty());
        let Some(StoredJob { load, .. }) = stored else { return Ok(None) };
        let matcher = self.data.matcher(&Target::read(&load)?)?;
        let job = Job {
            jid: jid.into(),
            matcher,
            function: load.raw("fun"),
            probe: None,
            unstored: Mutex::default(),
        };
        Ok(Some(self.recent.add(job)))
    }

    /// Stores and announces a minion's return. An error asks the minion to send it again, and a
    /// refusal is final.
    pub(super) fn take_return(&self, sender: &str, load: &Map) -> Result<Value> {
        let refuse = |why: String| {
            note!(Warn, "a return was refused", id = sender, jid = load.raw("jid"), cause = why);
            Ok(map! { "refused" => why }.into())
        };
        let resource = match load.text("resource_id").filter(|id| id != sender) {
            Some(id) => match self.owned(sender, &id)? {
                None => return refuse(format!("it does not manage a resource `{id}`")),
                resource => resource,
            },
            None => None,
        };
        let id = resource.as_ref().map_or(sender, |resource| &resource.id);
        let kept: Map = RETURNED.iter().filter_map(|key| Some((*key, load.get(key)?))).collect();
        let jid = load.raw("jid").to_string();
        if jid == UNPUBLISHED_JID || jid == UNSTORED_JID {
            let take = || self.take_unpublished(id, &kept, jid == UNPUBLISHED_JID);
            return self.tickets.once(id, load.text("ticket"), take).map(Value::from);
        }
        let Some(job) = self.job(&jid)? else {
            return refuse("there is no such job, or it has expired".into());
        };
        // Grains and pillar may have changed since the master saw them, so only the id rules one
        // out.
        let sent = match &resource {
            Some(resource) => selects_resource(&job.matcher, (&resource.kind, id, sender), None)?,
            None => selects_minion(&job.matcher, id, None)? || self.is_awaited(&jid, id)?,
        };
        if !sent {
            return refuse(format!("the job was not sent to `{id}`"));
        }
        kept.insert("fun", &job.function);
        let stored = if job.probe.is_some() { Ok(true) } else { self.keep_return(&jid, id, &kept) };
        let event = match &stored {
            Ok(first) => *first && !job.unstored.lock().remove(id),
            Err(_) => job.unstored.lock().insert(id.into()),
        };
        if event {
            self.announce(&jid, id, &kept);
        }
        stored.map(|_| Value::None)
    }

    /// Tells whether a job awaits this id. A manager that the target misses still returns its
    /// resources' merged results.
    fn is_awaited(&self, jid: &str, id: &str) -> Result<bool> {
        Ok(self
            .data
            .store()?
            .job(jid)?
            .is_some_and(|job| job.minions.iter().any(|awaited| awaited == id)))
    }

    /// Makes a job of the result of `salt-call`, of a schedule or of `startup_states`.
    fn take_unpublished(&self, id: &str, returned: &Map, keep: bool) -> Result<()> {
        let job = Target::list([id]).to_map();
        job.update(
            &map! { "fun" => returned.raw("fun"), "arg" => returned.raw("fun_args").one_or_many() },
        );
        if let Some(metadata) = returned.get("metadata") {
            job.insert("metadata", metadata);
        }
        let jid = if keep { self.keep_job(&job, &[id.into()])? } else { job::new_jid()? };
        keep.then(|| self.keep_return(&jid, id, returned)).transpose()?;
        self.announce(&jid, id, returned);
        Ok(())
    }

    fn keep_return(&self, jid: &str, id: &str, returned: &Map) -> Result<bool> {
        let fields = if self.config().master.job_cache { &RETURNED[..4] } else { &RETURNED[1..3] };
        let kept = fields.iter().filter_map(|key| Some((*key, returned.get(key)?))).collect();
        self.data.store()?.add_return(jid, id, &kept)
    }

    fn announce(&self, jid: &str, id: &str, returned: &Map) {
        let event = map! { "cmd" => "_return", "id" => id, "jid" => jid };
        event.update(returned);
        self.count(Counter::Return);
        self.bus.fire(&format!("salt/job/{jid}/ret/{id}"), event);
    }
}
