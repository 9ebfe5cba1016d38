//! The event bus, which delivers each event to the subscriptions that match its tag.
//!
//! An event waits in its encoded form. That measures a backlog in bytes, lets the control socket
//! pass the event on as it is, and gives each reader a copy that no other thread can change.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use crate::client::Reveal;
use parking_lot::Mutex;
use salar_data::{Map, Result, Str, Value, bail, glob, map};

use super::{BoundedQueue, control};
use crate::fields::Fields;
use crate::job;
use crate::note::note;

/// The most bytes of events that a subscriber may leave unread before it is cut off.
const BACKLOG: usize = 256 << 20;

/// With more bytes than this unread by the reactor, each event of a minion is held up for a while.
const REACTOR_BACKLOG: usize = 8 << 20;
const HELD_UP: Duration = Duration::from_secs(1);

/// The most jobs that one subscriber follows. The oldest make room for new ones.
const FOLLOWED_JOBS: usize = 50_000;

/// An event from a master's bus.
pub struct Event {
    pub tag: String,
    pub data: Value,
    /// The secrets that the data holds, if the subscriber gets it unmasked for a reaction.
    pub secrets: Vec<Str>,
}

impl Event {
    /// Reads an event from a message of the control socket.
    pub(crate) fn read(message: &Value) -> Result<Self> {
        Ok(Self {
            tag: message.field("tag")?,
            data: message.raw("data"),
            secrets: message.field("secrets")?,
        })
    }
}

/// A subscription is one reader's queue of events. It leaves the bus when it is dropped.
pub struct Subscription {
    patterns: Mutex<Vec<String>>,
    frames: BoundedQueue<Arc<[u8]>>,
    /// The jobs whose events the subscriber gets, with how much it may see of their returns.
    own_jobs: Mutex<BTreeMap<String, Reveal>>,
    /// The subscriber is a syndic, which hands both copies of a return on to its master.
    is_syndic: AtomicBool,
    /// The subscriber is the reactor, which hands true data on to other jobs.
    is_reactor: AtomicBool,
}

impl Subscription {
    /// Adds a glob of the tags that the subscription receives.
    pub(crate) fn watch(&self, pattern: String) {
        let mut patterns = self.patterns.lock();
        if !patterns.contains(&pattern) {
            patterns.push(pattern);
        }
    }

    /// Has the subscriber get the events of a job, and says how much it may see of the returns.
    pub(crate) fn follow(&self, jid: &str, reveal: Reveal) {
        let mut jobs = self.own_jobs.lock();
        jobs.entry(jid.into()).or_insert(reveal);
        if jobs.len() > FOLLOWED_JOBS {
            jobs.pop_first();
        }
    }

    /// Has the subscription get the true value of each return too, as `unmasked`.
    pub(crate) fn trust_as_syndic(&self) {
        self.is_syndic.store(true, Ordering::Relaxed);
    }

    /// Has the subscription get the true data of events, with a list of the secrets in it.
    pub(crate) fn trust_as_reactor(&self) {
        self.is_reactor.store(true, Ordering::Relaxed);
    }

    /// Waits for the next event, and returns `None` if none comes in time. An error means that the
    /// reader fell too far behind and was cut off.
    pub fn next_event(&self, timeout: Duration) -> Result<Option<Event>> {
        match self.frames.take_within(timeout) {
            Some(frame) => Event::read(&control::unframe(&frame)?).map(Some),
            None if self.frames.is_closed() => bail!("too many events were left unread"),
            None => Ok(None),
        }
    }

    /// Tells whether an event waits to be read.
    pub(crate) fn has_events(&self) -> bool {
        !self.frames.is_empty()
    }

    /// Waits for the next encoded message, and returns `None` once the subscription is closed.
    pub(crate) fn next_frame(&self) -> Option<Arc<[u8]>> {
        self.frames.take()
    }

    /// Queues an encoded message behind the events that wait.
    pub(crate) fn push_frame(&self, frame: Arc<[u8]>) {
        if !self.frames.offer(frame.len(), frame) && !self.frames.is_closed() {
            note!(Warn, "a local client that does not read its events was cut off");
            self.close();
        }
    }

    /// Ends the subscription, and drops what it has not read.
    pub(crate) fn close(&self) {
        self.frames.close();
        self.patterns.lock().clear();
        self.own_jobs.lock().clear();
    }

    fn wants(&self, tag: &str) -> bool {
        let of_job = tag.strip_prefix("salt/job/").and_then(|rest| rest.split_once('/'));
        of_job.is_some_and(|(jid, rest)| rest != "new" && self.own_jobs.lock().contains_key(jid))
            || self.patterns.lock().iter().any(|pattern| glob::matches(pattern, tag))
    }
}

/// The bus of one master. Firing an event never waits for a subscriber.
#[derive(Default)]
pub(crate) struct Bus(Mutex<Vec<Weak<Subscription>>>);

impl Bus {
    /// Subscribes to the events whose tags match one of these globs.
    pub(crate) fn subscribe(&self, patterns: Vec<String>) -> Arc<Subscription> {
        let frames = BoundedQueue::new(BACKLOG);
        let subscription = Arc::new(Subscription {
            patterns: Mutex::new(patterns),
            frames,
            own_jobs: Mutex::default(),
            is_syndic: AtomicBool::new(false),
            is_reactor: AtomicBool::new(false),
        });
        let mut all = self.0.lock();
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&subscription));
        subscription
    }

    /// Waits a while if the reactor is far behind, so that it is not cut off and misses nothing.
    pub(crate) fn let_reactor_catch_up(&self) {
        let all = self.0.lock();
        let reactor =
            all.iter().filter_map(Weak::upgrade).find(|it| it.is_reactor.load(Ordering::Relaxed));
        drop(all);
        reactor.inspect(|reactor| reactor.frames.await_at_most(REACTOR_BACKLOG, HELD_UP));
    }

    /// Stamps an event with the time, and queues it for each subscription that wants it.
    pub(crate) fn fire(&self, tag: &str, data: Map) {
        self.fire_masked(tag, data, None);
    }

    /// Fires an event whose secrets are masked. The sender of its job and the reactor get the original.
    pub(crate) fn fire_masked(&self, tag: &str, masked: Map, original: Option<Original>) {
        let mut subscriptions: Vec<_> = self.0.lock().iter().filter_map(Weak::upgrade).collect();
        subscriptions.retain(|subscription| subscription.wants(tag));
        let mut shared = None;
        for subscription in subscriptions {
            let frame =
                match original.as_ref().and_then(|it| Some((it, it.secrets_for(&subscription)?))) {
                    Some((original, secrets)) => encode(tag, &original.data, secrets),
                    None if let Some(original) =
                        original.as_ref().filter(|it| it.jid.is_some())
                        && subscription.is_syndic.load(Ordering::Relaxed) =>
                    {
                        let both = masked.shallow_copy();
                        both.insert("unmasked", original.data.raw("return"));
                        encode(tag, &both, &[])
                    }
                    None => shared.get_or_insert_with(|| encode(tag, &masked, &[])).clone(),
                };
            match frame {
                Ok(frame) => subscription.push_frame(frame),
                Err(error) => note!(Error, "an event was dropped", tag = tag, cause = error),
            }
        }
    }
}

/// The data of an event before its secrets were masked.
pub(crate) struct Original {
    pub data: Map,
    pub secrets: Vec<Str>,
    /// The job whose return it is, if it is one.
    pub jid: Option<String>,
    /// It holds the results of states, which are shown only on request.
    pub is_report: bool,
}

impl Original {
    /// Returns the secrets to name to a subscriber, or `None` if that one gets the masked copy.
    fn secrets_for(&self, subscription: &Subscription) -> Option<&[Str]> {
        if subscription.is_reactor.load(Ordering::Relaxed) {
            return (!self.is_report).then_some(&self.secrets);
        }
        match subscription.own_jobs.lock().get(self.jid.as_ref()?)? {
            Reveal::Everything => Some(&[]),
            Reveal::Data if !self.is_report => Some(&[]),
            Reveal::Data | Reveal::Nothing => None,
        }
    }
}

fn encode(tag: &str, data: &Map, secrets: &[Str]) -> Result<Arc<[u8]>> {
    let data = data.shallow_copy();
    data.insert("_stamp", job::stamp()?);
    let event = map! { "tag" => tag, "data" => data };
    if !secrets.is_empty() {
        event.insert("secrets", secrets.to_vec());
    }
    control::frame(&Value::from(event)).map(Arc::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waiting(subscription: &Subscription) -> Vec<Event> {
        std::iter::from_fn(|| subscription.next_event(Duration::ZERO).unwrap()).collect()
    }

    #[test]
    fn each_subscriber_gets_its_own_copy_of_what_matches() {
        let bus = Bus::default();
        let jobs = bus.subscribe(vec!["job/*".into(), "*/1".into()]);
        let all = bus.subscribe(vec!["*".into()]);
        bus.fire("job/1", map! { "n" => 1 });
        bus.fire("key", map! { "n" => 2 });
        let [only] = &waiting(&jobs)[..] else { panic!("one event matches") };
        assert_eq!(only.tag, "job/1");
        only.data.as_map().unwrap().insert("n", 9);
        let seen = waiting(&all).into_iter().map(|it| format!("{} {}", it.tag, it.data.raw("n")));
        assert_eq!(Vec::from_iter(seen), ["job/1 1", "key 2"]);
    }

    #[test]
    fn a_subscriber_that_falls_behind_is_told() {
        let (patterns, own_jobs) = (Mutex::default(), Mutex::default());
        let slow = Subscription {
            is_syndic: AtomicBool::new(false),
            patterns,
            own_jobs,
            is_reactor: false.into(),
            frames: BoundedQueue::new(1),
        };
        for _ in 0..3 {
            slow.push_frame(encode("tag", &Map::new(), &[]).unwrap());
        }
        let error = slow.next_event(Duration::MAX).err().unwrap();
        assert_eq!(error.to_string(), "too many events were left unread");
    }
}
