//! Publishes a job and waits for its returns, asking after those that are slow.

mod below;
mod terms;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use salar_data::{Args, Error, Map, Result, Value, bail};
use salar_host::{Cancel, interrupt};

pub use self::terms::{Batch, Listener, NoReturn, Options, Report, Returned};
use super::{Client, Handling, Order, Published, Purpose, Request, Reveal, Step};
use crate::daemon::Event;
use crate::fields::Fields;
use crate::job::{self, Target, Work};
use crate::returners::Route;

/// How long a return may trail the word that its job has ended.
const GRACE: Duration = Duration::from_secs(2);

/// How long after a queued job is sent an answer may still be from before that.
const JUST_SENT: Duration = Duration::from_secs(5);

impl Client {
    /// Publishes a job, and returns every return in the order of arrival.
    pub fn collect(&mut self, order: &Order, options: &Options) -> Result<Vec<Returned>> {
        gather(|listener| self.run(order, options, listener))
    }

    /// Publishes a job, and reports to `listener` until every minion has returned or is given up.
    pub fn run(&mut self, order: &Order, options: &Options, listener: Listener) -> Result<()> {
        if options.batch.is_none() && options.subset.is_none() {
            return self.run_at_once(order, Purpose::Job, options, listener);
        }
        if order.handling.queue_for.is_some() {
            bail!("a queued job cannot go to a batch or a subset");
        }
        // A minion that is down must not take up a place.
        let ping = Order {
            work: order.work.ping(),
            metadata: None,
            route: Route::default(),
            ..order.clone()
        };
        let (up, mut down): (Vec<_>, Vec<_>) =
            gather(|listener| self.run_at_once(&ping, Purpose::Ping, &options.brief(), listener))?
                .into_iter()
                .partition(|one| one.no_return.is_none());
        let mut up: Vec<_> = up.into_iter().map(|one| one.id).collect();
        if let Some(count) = options.subset.filter(|_| !up.is_empty()) {
            fastrand::shuffle(&mut up);
            up.truncate(count);
            down.clear();
        }
        up.sort();
        listener(Report::Expecting(up.len() + down.len()))?;
        down.into_iter()
            .try_for_each(|one| listener(Report::Returned(Returned { jid: None, ..one })))?;
        let size = options.batch.map_or(up.len(), |batch| batch.of(up.len()));
        Wait::new(self, order, options, listener).wait_for_all(up.into(), size)
    }

    pub(super) fn run_at_once(
        &mut self,
        order: &Order,
        purpose: Purpose,
        options: &Options,
        listener: Listener,
    ) -> Result<()> {
        let mut wait = Wait::new(self, order, options, listener);
        wait.publish(order, purpose, true)?;
        wait.wait_for_all(VecDeque::new(), 0)
    }
}

/// Runs a job, and returns the returns that it reports to its listener.
pub(super) fn gather(run: impl FnOnce(Listener) -> Result<()>) -> Result<Vec<Returned>> {
    let mut returns = Vec::new();
    run(&mut |report| {
        if let Report::Returned(returned) = report {
            returns.push(returned);
        }
        Ok(())
    })?;
    Returned::drop_outdated(&mut returns);
    Ok(returns)
}

/// The outer error ends the wait. The inner one is the loss of the master, which may come back.
type Attempt = Result<Result<()>>;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// The master does not know the id, and a syndic may yet name it.
    Unclaimed,
    Quiet,
    Asked,
    Denied,
}

/// A minion or a resource whose return has not come yet.
struct Awaited {
    jid: String,
    /// The minion to ask about the job: the awaited one, or the manager of a resource.
    minion: String,
    stage: Stage,
    until: Instant,
    seen_running: bool,
    /// It is a syndic that has answered, and that may have no minion of the same id.
    is_optional: bool,
}

impl Awaited {
    fn new(jid: &str, minion: String, stage: Stage, until: Instant) -> Self {
        Self { jid: jid.into(), minion, stage, until, seen_running: false, is_optional: false }
    }
}

/// The state of one client's wait for a job.
struct Wait<'a> {
    client: &'a mut Client,
    order: &'a Order,
    options: &'a Options,
    listener: Listener<'a>,
    awaited: BTreeMap<String, Awaited>,
    /// No `until` is earlier than this.
    earliest: Instant,
    /// Who has returned, for each job that was sent.
    jids: HashMap<String, HashSet<String>>,
    /// For each question that is out, the ids that each minion answers for.
    probes: HashMap<String, HashMap<String, Vec<String>>>,
    /// When each place that was given up is free again.
    resting: VecDeque<Instant>,
    failed: bool,
    /// For each job, the syndics that may still name minions, and until when.
    syndics: HashMap<String, (Instant, HashSet<String>)>,
    /// How many returns the listener expects, if it was told by this wait.
    expected: Option<usize>,
}

impl<'a> Wait<'a> {
    fn new(
        client: &'a mut Client,
        order: &'a Order,
        options: &'a Options,
        listener: Listener<'a>,
    ) -> Self {
        Self {
            client,
            order,
            options,
            listener,
            awaited: BTreeMap::new(),
            earliest: Instant::now(),
            jids: HashMap::new(),
            probes: HashMap::new(),
            resting: VecDeque::new(),
            failed: false,
            syndics: HashMap::new(),
            expected: None,
        }
    }

    fn publish(&mut self, order: &Order, purpose: Purpose, whole: bool) -> Result<()> {
        let Published { jid, minions, mut missing, managers, syndics, syndic_wait } =
            self.client.publish_watched(order, purpose)?;
        if whole {
            self.expected = Some(minions.len() + missing.len());
            self.expect_more(0)?;
        }
        if let Some(jid) = jid {
            (self.listener)(Report::Published { jid: &jid, minions: &minions })?;
            let until = Instant::now() + self.options.timeout;
            for id in minions {
                let minion = managers.text(&id).unwrap_or_else(|| id.clone());
                self.awaited.insert(id, Awaited::new(&jid, minion, Stage::Quiet, until));
            }
            if !syndics.is_empty() {
                let is_open = order.target.listed().is_empty();
                self.await_syndics(
                    &jid,
                    syndics,
                    syndic_wait,
                    std::mem::take(&mut missing),
                    is_open,
                );
            }
            self.earliest = self.earliest.min(until);
            self.jids.insert(jid, HashSet::new());
        }
        missing.iter().try_for_each(|id| self.settle(Returned::silent(id, None, NoReturn::Unknown)))
    }

    /// Sends the job to those in `queue` as well, with at most `size` at work.
    fn wait_for_all(&mut self, mut queue: VecDeque<String>, size: usize) -> Result<()> {
        loop {
            if self.failed && self.options.failhard {
                queue.drain(..).try_for_each(|id| {
                    self.settle(Returned::silent(&id, None, NoReturn::Skipped))
                })?;
            }
            while self.resting.pop_front_if(|free| *free <= Instant::now()).is_some() {}
            let room =
                size.saturating_sub(self.awaited.len() + self.resting.len()).min(queue.len());
            if room > 0 {
                self.publish(
                    &Order { target: Target::list(queue.drain(..room)), ..self.order.clone() },
                    Purpose::Job,
                    false,
                )?;
            }
            if self.awaited.is_empty() && queue.is_empty() && self.syndics.is_empty() {
                return Ok(());
            }
            if interrupt::is_requested() {
                return Err(Cancel::error().hint("the minions go on with the job"));
            }
            let next = self.resting.front().map_or(self.earliest, |free| self.earliest.min(*free));
            let event = self.client.next_event(next.saturating_duration_since(Instant::now()));
            let since = Instant::now();
            let trouble = match event {
                Ok(Some(event)) => self.handle_event(&event).map(Ok),
                Ok(None) => self.check_timeouts(),
                Err(error) => Ok(Err(error)),
            };
            if let Err(cause) = trouble? {
                self.reconnect(cause, since)?.map_err(|cause| self.give_up(&cause, queue.len()))?;
            }
        }
    }

    /// Takes a return, unless it is known. After a master's absence, it may come both from the
    /// store and as an event.
    fn take(&mut self, id: &str, jid: &str, load: &Value) -> Result<()> {
        let is_new = self.jids.get_mut(jid).is_some_and(|heard| heard.insert(id.into()));
        if is_new {
            let mut returned = Returned::of(id, jid, load);
            if load.flag("redacted")
                && self.order.reveal != Reveal::Nothing
                && !self.order.work.is_report()
            {
                returned.value =
                    "ERROR: the return was held up, and only its masked copy is left; ask again"
                        .into();
                returned.retcode = 1;
            }
            self.settle(returned)
        } else {
            Ok(())
        }
    }

    fn settle(&mut self, returned: Returned) -> Result<()> {
        if self.awaited.remove(&returned.id).is_some() && !self.options.batch_wait.is_zero() {
            self.resting.push_back(Instant::now() + self.options.batch_wait);
        }
        self.failed |= returned.retcode != 0;
        (self.listener)(Report::Returned(returned))
    }

    fn handle_event(&mut self, Event { tag, data, .. }: &Event) -> Result<()> {
        let parts: Vec<_> = tag.splitn(5, '/').collect();
        let ["salt", "job", jid, kind, id] = parts[..] else { return Ok(()) };
        match (kind, self.jids.contains_key(jid)) {
            ("ret", true) => return self.take(id, jid, data),
            ("below", true) => return self.hear_syndic(id, jid, data),
            ("prog" | "step", true) => return self.show_steps(kind, jid, data),
            ("ret", false) => {}
            _ => return Ok(()),
        }
        let running = data.raw("return").as_map().is_some_and(|job| !job.is_empty());
        for id in self.probes.get_mut(jid).and_then(|asked| asked.remove(id)).unwrap_or_default() {
            let Some(awaited) = self.awaited.get_mut(&id) else { continue };
            let (stage, pause) =
                if running { (Stage::Quiet, self.options.timeout) } else { (Stage::Denied, GRACE) };
            (awaited.stage, awaited.until) = (stage, Instant::now() + pause);
            self.earliest = self.earliest.min(awaited.until);
            if running && !std::mem::replace(&mut awaited.seen_running, true) {
                (self.listener)(Report::StillRunning { id: &id, jid: &awaited.jid })?;
            }
        }
        Ok(())
    }

    fn show_steps(&mut self, kind: &str, jid: &str, event: &Value) -> Result<()> {
        let id = event.raw("id").to_string();
        if !self.order.handling.progress || self.awaited.get(&id).is_none_or(|it| it.jid != jid) {
            return Ok(());
        }
        let data = event.raw("data");
        let steps = match kind {
            "step" => data.raw("steps").one_or_many().iter().filter_map(Step::read).collect(),
            _ => Vec::from_iter(Step::from_salt(&data)),
        };
        steps.into_iter().try_for_each(|step| (self.listener)(Report::Step { id: &id, step }))
    }

    /// Returns, for a queued job, when it was sent to each minion that has not returned. Zero means
    /// that it still waits.
    fn queued(&mut self, now: Instant) -> Result<Map> {
        let all = Map::new();
        if self.order.handling.queue_for.is_some() && self.earliest <= now {
            for jid in self.open_jids() {
                let reply = self.client.transport.ask(Request::Queued { jid })?;
                all.update(&reply.as_map().cloned().unwrap_or_default());
            }
        }
        Ok(all)
    }

    /// Asks about, or gives up on, each minion whose time is up.
    fn check_timeouts(&mut self) -> Attempt {
        let now = Instant::now();
        // A minion's silence says nothing of it while the master is silent too.
        if let Err(cause) = self.client.check_alive() {
            return Ok(Err(cause));
        }
        if now.elapsed() > GRACE {
            self.restart_timeouts();
        }
        let queued = match self.queued(now) {
            Ok(queued) => queued,
            Err(cause) => return Ok(Err(cause)),
        };
        if self.client.transport.has_events() {
            return Ok(Ok(()));
        }
        self.syndics.retain(|_, (until, _)| *until > now);
        let mut absent = Vec::new();
        let (mut silent, mut questions) = (Vec::new(), BTreeMap::<_, HashMap<_, Vec<_>>>::new());
        // Those that answered one question at nearly one time share the next one too.
        let due = |awaited: &Awaited| match awaited.stage {
            Stage::Quiet if awaited.seen_running => awaited.until <= now + self.options.timeout / 2,
            _ => awaited.until <= now,
        };
        for (id, awaited) in self.awaited.iter_mut().filter(|(_, awaited)| due(awaited)) {
            let sent = queued.field::<Option<f64>>(id)?;
            let is_fresh = sent.is_some_and(|sent| job::now() - sent < JUST_SENT.as_secs_f64());
            match (awaited.stage, self.options.gather) {
                (Stage::Unclaimed, _) => silent.push(Returned::silent(id, None, NoReturn::Unknown)),
                _ if sent == Some(0.0) => {
                    silent.push(Returned::silent(id, Some(&awaited.jid), NoReturn::Queued))
                }
                _ if is_fresh => (awaited.stage, awaited.until) = (Stage::Quiet, now + GRACE),
                (Stage::Quiet, Some(gather)) => {
                    (awaited.stage, awaited.until) = (Stage::Asked, now + gather);
                    let asked = questions.entry(awaited.jid.clone()).or_default();
                    asked.entry(awaited.minion.clone()).or_default().push(id.clone());
                }
                (Stage::Denied, _) => {
                    silent.push(Returned::silent(id, Some(&awaited.jid), NoReturn::Lost))
                }
                _ if awaited.is_optional => absent.push(id.clone()),
                _ => silent.push(Returned::silent(id, Some(&awaited.jid), NoReturn::Offline)),
            }
        }
        silent.into_iter().try_for_each(|returned| self.settle(returned))?;
        absent.iter().try_for_each(|id| self.excuse(id))?;
        self.earliest = self
            .awaited
            .values()
            .map(|awaited| awaited.until)
            .chain(self.syndics.values().map(|(until, _)| *until))
            .min()
            .unwrap_or(now + self.options.timeout);
        for (jid, asked) in questions {
            let work = Work::one("saltutil.find_job", Args::new().arg(jid));
            let probe = Order {
                target: Target::list(asked.keys()),
                work,
                metadata: None,
                handling: Handling::default(),
                route: Route::default(),
                ..self.order.clone()
            };
            match self.client.publish_watched(&probe, Purpose::Probe) {
                Ok(published) => self.probes.extend(published.jid.map(|jid| (jid, asked))),
                Err(cause) => return Ok(Err(cause)),
            }
        }
        Ok(Ok(()))
    }

    fn open_jids(&self) -> BTreeSet<String> {
        self.awaited.values().map(|one| one.jid.clone()).collect()
    }

    /// Waits for a master that has been missing since then, and reads from its store what came
    /// meanwhile.
    fn reconnect(&mut self, cause: Error, since: Instant) -> Attempt {
        let timeout = self.client.timeout;
        self.client.transport = loop {
            std::thread::sleep(Duration::from_millis(200));
            if since.elapsed() >= timeout {
                return Ok(Err(cause));
            }
            if let Some(transport) = self.client.transport.reopen()? {
                break transport;
            }
        };
        for jid in self.open_jids() {
            let stored = match self.client.transport.ask(Request::Follow { jid: jid.clone() }) {
                Ok(stored) => stored,
                Err(cause) => return Ok(Err(cause)),
            };
            for (id, load) in stored.as_map().map(Map::entries).iter().flat_map(|all| all.iter()) {
                self.take(&id.to_str(), &jid, load)?;
            }
        }
        self.restart_timeouts();
        Ok(Ok(()))
    }

    /// Gives the minions their time again, since they need it to come back after the master's
    /// absence.
    fn restart_timeouts(&mut self) {
        self.earliest =
            Instant::now() + self.options.timeout.max(self.options.gather.unwrap_or_default());
        self.awaited
            .values_mut()
            .for_each(|one| (one.stage, one.until) = (Stage::Quiet, self.earliest));
    }

    /// Returns an error that says what is left undone.
    fn give_up(&self, cause: &Error, unsent: usize) -> Error {
        let lookup = |jid| format!("`salar run jobs.lookup_jid {jid}`");
        let lookups: Vec<_> = self.open_jids().into_iter().map(lookup).collect();
        let mut parts = vec![cause.to_string()];
        if !lookups.is_empty() {
            parts
                .push(format!("the job goes on, and {} will show its returns", lookups.join(", ")));
        }
        parts.extend((unsent > 0).then(|| format!("it was not sent to {unsent} of the batch")));
        Error::new(parts.join("; "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_return_outdates_the_silence_before_it() {
        let silent = |id| Returned::silent(id, None, NoReturn::Offline);
        let mut all = vec![silent("a"), silent("b"), Returned::of("a", "1", &Value::None)];
        Returned::drop_outdated(&mut all);
        let left: Vec<_> = all.iter().map(|one| (&*one.id, one.no_return)).collect();
        assert_eq!(left, [("b", Some(NoReturn::Offline)), ("a", None)]);
    }
}
