//! Stays signed in to a master, and opens what it publishes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use parking_lot::Mutex;
use salar_data::{Map, Result, Value, bail, time};

use super::cache::MinionCache;
use super::channel::{Credentials, event};
use super::maintenance::LinkEvent;
use super::{Channel, Identity, Minion, SignInResult};
use crate::daemon::{Service, catch_panic};
use crate::fields::{Fields, bytes_of, some_of};
use crate::note::note;
use crate::wire::messages::{JobEnvelope, Message};
use crate::wire::socket::{Activity, MonitoredSocket};
use crate::wire::{Address, Digest, SecretKey};
use salar_data::pack;

/// How long a master may be away before the next one is tried.
const FAILOVER: Duration = Duration::from_secs(3);

/// A minion's connection to one master, or to the first of several that answers.
pub(super) struct Link {
    /// The masters, which are tried in turn. There are none for a minion without a master.
    pub addresses: Vec<Address>,
    channel: Mutex<Option<Arc<Channel>>>,
    up: AtomicBool,
    pub cache: Mutex<Option<Arc<MinionCache>>>,
    pub refreshing: Mutex<()>,
    /// The master has not heard which resources there are.
    pub unregistered: AtomicBool,
    /// The last try at pillar has failed, so the cache has an older one or none.
    pub is_pillar_stale: AtomicBool,
    events: Sender<LinkEvent>,
}

/// Whoever takes the jobs of a link: a minion, or a syndic.
pub(super) trait Taker: Send + Sync {
    /// Introduces the taker to a master that it has reached.
    fn greet(&self, link: &Link);

    /// Takes a job that the master has published.
    fn take(&self, link: &Link, job: &Map) -> Result<()>;
}

impl Taker for Minion {
    fn greet(&self, link: &Link) {
        link.begin(self);
    }

    fn take(&self, link: &Link, job: &Map) -> Result<()> {
        self.handle_job(link, job)
    }
}

/// The service that keeps one link signed in, and starts the jobs that come through it.
pub(super) struct LinkService {
    taker: Arc<dyn Taker>,
    link: Arc<Link>,
    identity: Arc<Identity>,
    /// The longest pause between two rounds of attempts to sign in.
    longest_pause: Duration,
}

impl LinkService {
    /// Reads the service's settings.
    pub(super) fn new(
        taker: &Arc<impl Taker + 'static>,
        link: &Arc<Link>,
        identity: &Arc<Identity>,
    ) -> Self {
        let wait = identity.config.minion.acceptance_wait_time;
        Self {
            taker: taker.clone(),
            link: link.clone(),
            identity: identity.clone(),
            longest_pause: wait.max(Duration::from_millis(100)),
        }
    }
}

impl Service for LinkService {
    fn name(&self) -> &'static str {
        "link"
    }

    fn run(&mut self) -> Result<()> {
        self.link.maintain(&*self.taker, &self.identity, self.longest_pause)
    }
}

impl Link {
    pub(super) fn new(addresses: Vec<Address>) -> (Arc<Self>, Receiver<LinkEvent>) {
        let (events, inbox) = channel();
        let (channel, cache, refreshing, unregistered) = Default::default();
        let up = AtomicBool::new(addresses.is_empty());
        (
            Arc::new(Self {
                addresses,
                channel,
                up,
                cache,
                refreshing,
                unregistered,
                is_pillar_stale: AtomicBool::new(true),
                events,
            }),
            inbox,
        )
    }

    pub(super) fn is_up(&self) -> bool {
        self.up.load(Ordering::Relaxed)
    }

    pub(super) fn channel(&self) -> Option<Arc<Channel>> {
        self.channel.lock().clone()
    }

    pub(super) fn cache(&self) -> Option<Arc<MinionCache>> {
        self.cache.lock().clone()
    }

    /// Tries the link's masters in turn for ever, with a pause that grows up to `longest`.
    fn maintain(&self, taker: &dyn Taker, identity: &Arc<Identity>, longest: Duration) -> ! {
        let (mut pause, mut logged) = (Duration::from_millis(250), Vec::new());
        loop {
            for address in &self.addresses {
                let channel = Arc::new(Channel::new(identity.clone(), address.clone()));
                *self.channel.lock() = Some(channel.clone());
                let Err(error) = catch_panic(|| self.serve_master(taker, &channel));
                if self.up.swap(false, Ordering::Relaxed) {
                    pause = Duration::from_millis(250);
                    logged.clear();
                }
                // The same trouble every few seconds would drown the log.
                if !logged.contains(&error.to_string()) {
                    note!(
                        Error,
                        "the minion is not connected, and keeps trying",
                        master = address,
                        cause = error
                    );
                    logged.truncate(16);
                    logged.insert(0, error.to_string());
                }
            }
            std::thread::sleep(pause.min(longest).mul_f64(0.75 + fastrand::f64() / 4.0));
            pause = (pause * 2).min(longest);
        }
    }

    /// Serves one master for as long as that is possible.
    fn serve_master(
        &self,
        taker: &dyn Taker,
        channel: &Channel,
    ) -> Result<std::convert::Infallible> {
        let credentials = channel.credentials()?;
        let address = Address { port: credentials.publish_port, ..channel.address.clone() };
        let mut socket =
            MonitoredSocket::open(zmq::SUB, &address, channel.identity.config.fleet.ipv6)?;
        if !socket.await_connection(Duration::from_secs(30))? {
            bail!("its publish port {address} cannot be reached");
        }
        let mut keys = Keys::default();
        keys.adopt(&credentials);
        self.up.store(true, Ordering::Relaxed);
        note!(Info, "the minion is connected", master = channel.address);
                crate::daemon::report_at_work();
        taker.greet(self);
        loop {
            let waits = socket.is_connected() || self.addresses.len() == 1;
            match socket.next(if waits { Duration::MAX } else { FAILOVER })? {
                Activity::Message(message) => match open(channel, &mut keys, &message)? {
                    Some(job) => taker.take(self, &job).unwrap_or_else(|error| {
                        note!(Error, "a job was not started", jid = job.raw("jid"), cause = error);
                    }),
                    None => continue,
                },
                Activity::Disconnected => {
                    self.up.store(false, Ordering::Relaxed);
                    note!(Warn, "the master has gone away", master = channel.address);
                }
                Activity::Connected => {
                    keys.adopt(&*sign_in_again(channel)?);
                    self.up.store(true, Ordering::Relaxed);
                    note!(Info, "the master is back", master = channel.address);
                    self.notify(LinkEvent::Reconnected);
                }
                Activity::Nothing => bail!("it has gone away"),
            }
        }
    }

    /// Loads grains and pillar and sends the start events, once the minion can be reached.
    pub(super) fn begin(&self, minion: &Minion) {
        if let Err(error) = self.refresh_cache(minion, false) {
            note!(Error, "pillar or resources could not be loaded", cause = error);
        }
        if let Some(channel) = self.channel() {
            let id = &channel.identity.id;
            let when = time::strftime(&time::now(), "%a %b %e %H:%M:%S %Y").unwrap_or_default();
            let legacy =
                minion.config.minion.enable_legacy_startup_events.then(|| "minion_start".into());
            for tag in legacy.into_iter().chain([format!("salt/minion/{id}/start")]) {
                let load = event(&tag, format!("Minion {id} started at {when}").into());
                if let Some(grains) = self.start_grains(minion) {
                    load.insert("grains", grains);
                }
                if let Err(error) = channel.request(&load) {
                    note!(Warn, "the start event was not sent", cause = error);
                }
            }
        }
        self.notify(LinkEvent::Connected);
    }

    fn start_grains(&self, minion: &Minion) -> Option<Map> {
        let names = Some(&minion.config.minion.start_event_grains).filter(|it| !it.is_empty())?;
        Some(some_of(&self.cache()?.grains, &names.clone().into()))
    }

    pub(super) fn notify(&self, event: LinkEvent) {
        // The other end lives as long as the process.
        let _ = self.events.send(event);
    }
}

/// The present publish key and the one before it, each with the last serial seen under it.
#[derive(Default)]
struct Keys(Vec<(SecretKey, i128)>);

impl Keys {
    fn adopt(&mut self, credentials: &Credentials) {
        if !self.0.iter().any(|(key, _)| *key == credentials.publish_key) {
            self.0.truncate(1);
            self.0.insert(0, (credentials.publish_key.clone(), 0));
        }
    }

    /// Decrypts a published job, or returns `None` if it is sealed with neither key.
    fn open(&mut self, sealed: &[u8]) -> Result<Option<Map>> {
        for (key, last) in &mut self.0 {
            let Some(Value::Map(job)) = key.open("", sealed)? else { continue };
            match job.remove("serial").and_then(|serial| serial.as_int()) {
                Some(serial) if serial > *last => *last = serial,
                _ => bail!("it was sent before"),
            }
            return Ok(Some(job));
        }
        Ok(None)
    }
}

/// Signs in, and keeps trying while the master is busy, as it is when its whole fleet signs in at
/// once.
fn sign_in_again(channel: &Channel) -> Result<Arc<Credentials>> {
    let mut attempts = 0;
    loop {
        attempts += 1;
        match channel.sign_in() {
            Ok(SignInResult::Accepted(credentials)) => return Ok(credentials),
            Ok(SignInResult::Refused(why)) => return Err(why),
            Err(error) if attempts == 3 => return Err(error),
            Err(_) => std::thread::sleep(Duration::from_millis(fastrand::u64(200..1000))),
        }
    }
}

/// Opens a published message. Returns `None` for one that is refused. An error ends the visit.
fn open(channel: &Channel, keys: &mut Keys, message: &[u8]) -> Result<Option<Map>> {
    let credentials = channel.credentials()?;
    let signed = || {
        let envelope = JobEnvelope::read(&pack::decode_at_most(message, 100)?)?;
        let sealed = bytes_of(&envelope.load).unwrap_or_default().to_vec();
        let digest = Digest::parse(Digest::SIGNING, envelope.signing_algorithm)?;
        // Every minion has the publish key, so only the signature shows that it is the master's.
        if !credentials.master_key.verifies(
            digest,
            &sealed,
            &envelope.signature.unwrap_or_default(),
        ) {
            bail!("the master did not sign it; a Salt master needs `sign_pub_messages: True`");
        }
        Ok(sealed)
    };
    keys.adopt(&credentials);
    let opened = match signed() {
        Ok(sealed) => match keys.open(&sealed) {
            Ok(None) => {
                keys.adopt(&*sign_in_again(channel)?);
                keys.open(&sealed).and_then(|job| {
                    job.ok_or_else(|| salar_data::error!("its key has been replaced since"))
                })
            }
            opened => opened.map(Option::unwrap_or_default),
        },
        Err(error) => Err(error),
    };
    Ok(opened
        .inspect_err(|error| {
            note!(Error, "a publication was refused", master = channel.address, cause = error)
        })
        .ok())
}

#[cfg(test)]
mod tests {
    use salar_data::map;

    use super::*;

    #[test]
    fn a_publication_opens_once() {
        let key = SecretKey::generate().unwrap();
        let mut keys = Keys(vec![(key.clone(), 0)]);
        let mut open =
            |job: Map| keys.open(bytes_of(&key.seal("", &job.into()).unwrap()).unwrap()).is_ok();
        assert_eq!(
            [2, 2, 1, 3].map(|serial| open(map! { "serial" => serial })),
            [true, false, false, true]
        );
        assert!(!open(map! {}));
    }
}
