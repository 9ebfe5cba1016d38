//! Stores jobs, and takes their returns.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::daemon::Original;
use crate::job::Work;
use crate::masking::without_private_diffs;
use parking_lot::Mutex;
use salar_data::secrets::{Secrets, found_in};
use salar_data::target::Target as Matcher;
use salar_data::{Map, Result, Str, Value, map};

use super::Master;
use super::metrics::Counter;
use super::origin::Origin;
use super::seen::Seen;
use crate::fields::Fields;
use crate::job::{self, Target, UNPUBLISHED_JID, UNSTORED_JID};
use crate::note::note;
use crate::selection::{selects_minion, selects_resource};
use crate::store::StoredJob;

/// The fields of a return that are kept and announced. The rest are the minion's own business.
const RETURNED: &[&str] = &[
    "return", "retcode", "success", "out", "redacted", "fun", "fun_args", "metadata", "schedule",
    "user",
];

fn kept_fields(load: &Map) -> Map {
    RETURNED.iter().filter_map(|key| Some((*key, load.get(key)?))).collect()
}

/// The facts about a published job that the master needs to take its returns.
pub(super) struct Job {
    jid: String,
    origin: Origin,
    pub matcher: Matcher,
    function: Value,
    /// The secrets among the arguments that their names do not give away.
    secrets: Vec<Str>,
    /// The time of sending, if the job is a question about another job and so is not stored.
    probe: Option<Instant>,
    /// The ids whose returns were announced but could not be stored.
    unstored: Mutex<HashSet<String>>,
}

/// A return as it is stored and announced, and as its caller gets it if that differs.
struct Copies {
    masked: Map,
    original: Option<Original>,
}

/// The last few jobs, so that a return need not read its job from the store.
#[derive(Default)]
pub(super) struct Recent(Mutex<VecDeque<Arc<Job>>>);

impl Recent {
    const KEPT: usize = 32;
    const KEPT_WITH_SECRETS: usize = 1000;
    const KEPT_PROBES: usize = 20_000;
    const PROBE_LIFETIME: Duration = Duration::from_secs(120);

    /// Remembers a job that is about to be sent.
    pub(super) fn add_published(
        &self,
        load: &Map,
        matcher: Matcher,
        origin: Origin,
        is_probe: bool,
    ) {
        self.add(Job {
            jid: load.raw("jid").to_string(),
            origin,
            matcher,
            function: load.raw("fun"),
            secrets: load.field("secrets").unwrap_or_default(),
            probe: is_probe.then(Instant::now),
            unstored: Mutex::default(),
        });
    }

    fn add(&self, job: Job) -> Arc<Job> {
        let (job, mut jobs) = (Arc::new(job), self.0.lock());
        jobs.push_front(job.clone());
        let (mut place, now) = (0, Instant::now());
        jobs.retain(|job| {
            place += 1;
            place <= Self::KEPT
                || (place <= Self::KEPT_WITH_SECRETS && !job.secrets.is_empty())
                || (place <= Self::KEPT_PROBES
                    && job.probe.is_some_and(|sent| now - sent < Self::PROBE_LIFETIME))
        });
        job
    }
}

/// The tickets of the latest returns that are announced and not stored.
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
    pub(super) fn keep_job(
        &self,
        load: &Map,
        minions: &[String],
        jid: Option<String>,
    ) -> Result<String> {
        let kept = load.shallow_copy();
        if !self.config().master.job_cache {
            kept.remove("arg");
        }
        match jid {
            Some(jid) => self.data.store()?.add_job_as(&jid, &kept, minions).map(|()| jid),
            None => self.data.store()?.add_job(&kept, minions),
        }
    }

    pub(super) fn job(&self, jid: &str) -> Result<Option<Arc<Job>>> {
        if let Some(job) = self.recent.0.lock().iter().find(|job| job.jid == jid) {
            return Ok(Some(job.clone()));
        }
        // A runner's job awaits nobody, and so may one for the minions of syndics.
        let is_runner = |job: &StoredJob| job.minions.is_empty() && !job.load.contains("ret");
        let stored = self.data.store()?.job(jid)?.filter(|job| !is_runner(job));
        let Some(StoredJob { load, .. }) = stored else { return Ok(None) };
        let matcher = self.data.matcher(&Target::read(&load)?)?;
        let job = Job {
            jid: jid.into(),
            origin: Origin::of(&load),
            matcher,
            function: load.raw("fun"),
            secrets: Vec::new(),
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

        let jid = load.raw("jid").to_string();
        if jid == UNPUBLISHED_JID || jid == UNSTORED_JID {
            let (copies, ticket) =
                (self.copies(sender, id, load, kept_fields(load), &[]), load.text("ticket"));
            let taken = if jid == UNPUBLISHED_JID {
                self.take_unpublished(id, copies, ticket)
            } else {
                self.tickets
                    .once(id, ticket, || job::new_jid().map(|jid| self.announce(&jid, id, copies)))
            };
            return taken.map(Value::from);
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
        self.accept_return(&job, sender, id, load).map(|()| Value::None)
    }

    /// Stores and announces a return that `sender` may give for `id`.
    pub(super) fn accept_return(
        &self,
        job: &Job,
        sender: &str,
        id: &str,
        load: &Map,
    ) -> Result<()> {
        let (jid, kept) = (&job.jid, kept_fields(load));
        if let Origin::RollCall(asked) = job.origin {
            self.queue.hear(id, asked, &load.raw("return"));
            return Ok(());
        }
        kept.insert("fun", &job.function);
        let mut copies = self.copies(sender, id, load, kept, &job.secrets);
        let part = self.stored_part(&copies.masked);
        if job.origin == Origin::Peer {
            match copies.original.as_ref().filter(|it| !it.is_report) {
                Some(original) => self.for_peers.hold(jid, id, &original.data.raw("return"))?,
                None if !part.contains("return") && !copies.masked.flag("redacted") => {
                    self.for_peers.hold(jid, id, &copies.masked.raw("return"))?
                }
                None => {}
            }
        }
        let stored = self.data.store().and_then(|store| match &job.origin {
            _ if job.probe.is_some() => Ok(true),
            Origin::Above(master) => store.add_return_for(master, jid, id, &part),
            _ => store.add_return(jid, id, &part),
        });
        let event = match &stored {
            Ok(first) => *first && !job.unstored.lock().remove(id),
            Err(_) => job.unstored.lock().insert(id.into()),
        };
        if event {
            match &job.origin {
                Origin::Above(master) => {
                    copies.masked = copies.masked.shallow_copy();
                    copies.masked.insert("relayed", master);
                }
                Origin::Script if job.probe.is_none() => {
                    self.show_return_to_scripts(jid, id, &part)
                }
                _ => {}
            }
            self.announce(jid, id, copies);
        }
        stored?;
        if job.origin == Origin::Queue {
            self.data.store()?.unqueue(jid, id)?;
            self.queue.wake_for(id);
        }
        Ok(())
    }

    /// Tells whether a job awaits this id. A manager that the target misses still returns its
    /// resources' merged results.
    pub(super) fn is_awaited(&self, jid: &str, id: &str) -> Result<bool> {
        Ok(self
            .data
            .store()?
            .job(jid)?
            .is_some_and(|job| job.minions.iter().any(|awaited| awaited == id)))
    }

    /// Makes a job of the result of `salt-call`, of a schedule or of `startup_states`.
    fn take_unpublished(&self, id: &str, copies: Copies, ticket: Option<String>) -> Result<()> {
        let (job, returned) = (Target::list([id]).to_map(), &copies.masked);
        job.insert("fun", returned.raw("fun"));
        if self.config().master.job_cache {
            job.insert("arg", returned.raw("fun_args").one_or_many());
        }
        if let Some(metadata) = returned.get("metadata") {
            job.insert("metadata", metadata);
        }
        let stored =
            self.data.store()?.add_finished_job(&job, id, &self.stored_part(returned), ticket)?;
        if let Some(jid) = stored {
            self.announce(&jid, id, copies);
        }
        Ok(())
    }

    /// Makes the masked copy of a return's `kept` fields, and keeps the original beside it. A Salt minion
    /// masks nothing, and a salar minion sends both.
    fn copies(&self, sender: &str, id: &str, load: &Map, kept: Map, of_job: &[Str]) -> Copies {
        let is_native = load.contains("masked") || load.contains("ticket");
        let (value, arguments) = (kept.raw("return"), kept.raw("fun_args"));
        let work = Work { function: kept.raw("fun"), arguments: arguments.one_or_many().into() };
        let whole = load.get("unmasked").unwrap_or_else(|| value.clone());
        let says_nothing = value.as_bool().is_some() && !arguments.is_truthy();
        let masked = kept.shallow_copy();
        let mut secrets = Vec::new();
        if !says_nothing && (!load.flag("masked") || load.contains("unmasked")) {
            secrets =
                [of_job.to_vec(), self.config().secrets().list(), self.data.secrets_of(sender)]
                    .concat();
            secrets.extend(work.secrets(self.platform.modules.built_in()));
            if id != sender {
                secrets.extend(self.data.secrets_of(id));
            }
            let known = Secrets::apart(secrets.clone());
            let shown = work.masked(&value, &known);
            masked.insert(
                "return",
                if work.is_report() && !is_native { without_private_diffs(&shown) } else { shown },
            );
            if arguments.is_truthy() {
                masked.insert("fun_args", known.redact_data(&arguments));
            }
        }
        if masked.raw("return") == whole {
            return Copies { masked, original: None };
        }
        secrets.extend(found_in(&whole));
        let data = masked.shallow_copy();
        data.insert("return", whole);
        // By this a caller who gets only this copy knows that it is not the true data.
        if !work.is_report() {
            masked.insert("redacted", true);
        }
        Copies {
            masked,
            original: Some(Original { data, secrets, jid: None, is_report: work.is_report() }),
        }
    }

    /// Returns the fields of a return that the store keeps.
    fn stored_part(&self, returned: &Map) -> Map {
        let fields = if self.config().master.job_cache { &RETURNED[..5] } else { &RETURNED[1..3] };
        fields.iter().filter_map(|key| Some((*key, returned.get(key)?))).collect()
    }

    fn announce(&self, jid: &str, id: &str, Copies { masked, original }: Copies) {
        let event = |returned: &Map| {
            let event = map! { "cmd" => "_return", "id" => id, "jid" => jid };
            event.update(returned);
            event
        };
        let original =
            original.map(|it| Original { data: event(&it.data), jid: Some(jid.into()), ..it });
        self.count(Counter::Return);
        self.bus.fire_masked(&format!("salt/job/{jid}/ret/{id}"), event(&masked), original);
    }
}
