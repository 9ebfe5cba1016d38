//! Brings the returns and events of the lower master to a higher one.
//!
//! A return goes up as it is announced. The job store notes each one until that has worked, so none
//! is lost while the syndic or either master is away.

use std::sync::Arc;
use std::time::{Duration, Instant};

use salar_data::{Map, Result, Value, error, map, pack};

use super::Syndic;
use crate::client::Client;
use crate::daemon::{Event, Service};
use crate::fields::Fields;
use crate::job::{self, Answer};
use crate::minion::Channel;
use crate::minion::link::Link;
use crate::note::note;

/// How often the store is asked for what has not gone up, and how old that must be.
const CATCH_UP: Duration = Duration::from_secs(2);
/// No more is added to a message once it has so many bytes.
const BATCH: usize = 1 << 20;

/// The service that forwards to one higher master.
pub(super) struct Forwarder {
    syndic: Arc<Syndic>,
    link: Arc<Link>,
    /// The higher master's address, by which its jobs are marked.
    master: String,
    /// The last trouble that was logged.
    trouble: String,
}

/// What goes up in one round.
#[derive(Default)]
struct Batch {
    events: Vec<Value>,
    returns: Vec<Map>,
    bytes: usize,
}

impl Service for Forwarder {
    fn name(&self) -> &'static str {
        "forward"
    }

    fn run(&mut self) -> Result<()> {
        loop {
            let Err(error) = self.follow();
            self.complain("the master on this machine is away", &error);
            std::thread::sleep(Duration::from_millis(250));
        }
    }
}

impl Forwarder {
    pub(super) fn new(syndic: &Arc<Syndic>, link: &Arc<Link>, master: String) -> Self {
        Self { syndic: syndic.clone(), link: link.clone(), master, trouble: String::new() }
    }

    fn complain(&mut self, what: &str, error: &salar_data::Error) {
        let trouble = format!("{what}: {error}");
        if trouble != self.trouble {
            note!(Error, "the syndic cannot forward, and keeps trying", cause = trouble);
            self.trouble = trouble;
        }
    }

    /// Forwards for as long as the lower master is there.
    fn follow(&mut self) -> Result<std::convert::Infallible> {
        let mut client = Client::connect(&self.syndic.below.config)?;
        client.watch_as_syndic()?;
        let mut caught_up = Instant::now();
        loop {
            let before = job::now() - CATCH_UP.as_secs_f64();
            let (mut batch, mut wait) = (Batch::default(), CATCH_UP);
            while batch.bytes < BATCH
                && let Some(event) = client.next_event(wait)?
            {
                self.sort(event, &mut batch)?;
                wait = Duration::ZERO;
            }
            let Some(channel) = self.link.channel().filter(|_| self.link.is_up()) else { continue };
            // The store has only masked copies, so every true one that waits on the bus goes first.
            let is_due = batch.bytes < BATCH && caught_up.elapsed() >= CATCH_UP;
            let mut outcome = self.send(&channel, batch);
            if is_due {
                outcome = outcome.and_then(|()| self.catch_up(&channel, before));
                caught_up = Instant::now();
            }
            match outcome {
                Err(error) => self.complain(&self.master.clone(), &error),
                Ok(()) if is_due => self.trouble.clear(),
                Ok(()) => {}
            }
        }
    }

    fn sort(&self, Event { tag, data, .. }: Event, batch: &mut Batch) -> Result<()> {
        let size = pack::encode(&data)?.len();
        match tag.split('/').collect::<Vec<_>>()[..] {
            ["salt", "job", _, "ret", ..] if data.raw("relayed") == self.master.as_str() => {
                batch.returns.extend(data.as_map().cloned())
            }
            // The syndic says itself whom a job goes to, and the jobs that start here stay here.
            ["salt", "job", _, "new" | "ret" | "below", ..] => return Ok(()),
            _ => batch.events.push(map! { "tag" => &tag, "data" => data }.into()),
        }
        batch.bytes += size;
        Ok(())
    }

    fn send(&self, channel: &Channel, Batch { events, returns, .. }: Batch) -> Result<()> {
        let told =
            if events.is_empty() { Ok(()) } else { self.syndic.send_events(channel, events) };
        self.send_returns(channel, &returns).and(told)
    }

    fn catch_up(&self, channel: &Channel, before: f64) -> Result<()> {
        loop {
            let returns = self.syndic.below.store()?.unforwarded(&self.master, before)?;
            if returns.is_empty() {
                return Ok(());
            }
            self.send_returns(channel, &returns)?;
        }
    }

    fn send_returns(&self, channel: &Channel, returns: &[Map]) -> Result<()> {
        if returns.is_empty() {
            return Ok(());
        }
        let is_native = channel.credentials()?.native;
        let mut request = self.request(returns, |one| item(one, is_native));
        if !Channel::fits(&request) {
            if returns.len() > 1 {
                return returns.chunks(1).try_for_each(|one| self.send_returns(channel, one));
            }
            request =
                self.request(returns, |_| failure("its return is too large to pass the syndic"));
        }
        channel.request_once(&request).flatten()?;
        self.syndic.below.store()?.mark_forwarded(returns)
    }

    fn request(&self, returns: &[Map], item: impl Fn(&Map) -> Map) -> Map {
        let of_job = |one: &Map| {
            map! { "id" => &self.syndic.id, "jid" => one.raw("jid"), "fun" => one.raw("fun"), "return" => map! { one.raw("id") => item(one) } }
        };
        map! { "cmd" => "_syndic_return", "load" => returns.iter().map(of_job).collect::<Value>() }
    }
}

fn failure(why: &str) -> Map {
    let Answer { value, retcode } = Answer::failure(error!("the job ran, but {why}"));
    map! { "return" => value, "retcode" => retcode, "success" => false }
}

/// Returns what the higher master gets of a return. salar takes both copies, and Salt the true one.
fn item(returned: &Map, is_native: bool) -> Map {
    let is_whole = !returned.flag("redacted") || returned.contains("unmasked");
    if !returned.contains("return") || !(is_whole || is_native) {
        return failure(
            "its return was held up, and only a masked copy is left on the lower master",
        );
    }
    let names = ["return", "retcode", "success", "out", "fun_args"];
    let item: Map =
        names.into_iter().filter_map(|name| Some((name, returned.get(name)?))).collect();
    match returned.get("unmasked") {
        Some(whole) => item.insert(if is_native { "unmasked" } else { "return" }, whole),
        None if !is_whole => item.insert("redacted", true),
        None => None,
    };
    if is_native {
        item.insert("masked", false);
    }
    item
}
