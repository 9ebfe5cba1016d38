//! `salar syndic`: signs in to a higher master as a minion does, and hands its jobs to the master on
//! this machine.

mod forward;

use std::sync::Arc;

use parking_lot::Mutex;
use salar_config::{Config, MinionSettings, Overrides};
use salar_data::{Map, Result, Value, error, map, time};

use super::channel::event;
use super::link::{Link, LinkService, Taker};
use super::{Channel, Identity};
use crate::client::{Client, Handling, Order, Published, Purpose, Relay, Reveal};
use crate::daemon::Daemon;
use crate::fields::Fields;
use crate::job::{Target, Work, check_jid};
use crate::note::note;
use crate::wire::Address;
use crate::wire::messages::{FireEvent, Message};
use crate::{MasterData, Platform};

/// The field of a job that lists the syndics which it has passed.
const PASSED: &str = "passed_syndics";

/// A running syndic: what its services share.
struct Syndic {
    id: String,
    /// The records of the master on this machine.
    below: Arc<MasterData>,
    /// The connection that jobs are handed down on.
    client: Mutex<Option<Client>>,
}

/// Runs a syndic until SIGTERM or SIGINT. It has the id and the key pair of the minion's configuration.
pub fn run(platform: Platform, master: Config, minion: Config, ready: impl FnOnce()) -> Result<()> {
    let settings = &master.delegation;
    if settings.syndic_master.is_empty() {
        return Err(error!("no higher master is configured")
            .hint("set `syndic_master` in the master's configuration"));
    }
    let parse = |name: &salar_data::Str| Address::parse(name, settings.syndic_master_port);
    let addresses = settings.syndic_master.iter().map(parse).collect::<Result<Vec<_>>>()?;
    let finger =
        Overrides::new().set_some(MinionSettings::MASTER_FINGER, settings.syndic_finger.clone());
    let minion = minion.without(MinionSettings::MASTER_FINGER)?.with(&finger)?;
    let mut daemon = Daemon::begin_as(&master, "syndic")?;
    let pinned = minion.process.pki_dir.join("syndic_master.pub");
    let identity = Identity::load_pinning(&platform, &minion, pinned)?;
    let syndic = Arc::new(Syndic {
        id: identity.id.clone(),
        below: MasterData::new(master)?,
        client: Mutex::default(),
    });
    for address in addresses {
        let (link, _) = Link::new(vec![address.clone()]);
        let forwarder = forward::Forwarder::new(&syndic, &link, address.to_string());
        daemon.spawn(Box::new(forwarder))?;
        daemon.spawn(Box::new(LinkService::new(&syndic, &link, &identity)))?;
    }
    note!(Info, "the syndic has started", id = syndic.id);
    ready();
    daemon.wait();
    Ok(())
}

impl Syndic {
    /// Sends events of the lower master, each as a map of `tag` and `data`, to the higher one.
    fn send_events(&self, channel: &Channel, events: Vec<Value>) -> Result<()> {
        let prefix = format!("syndic/{}", self.id).into();
        let request =
            FireEvent { tag: None, data: Value::None, prefix, events: Some(events.into()) };
        channel.request_once(&request.into_map()).flatten().map(drop)
    }

    fn hand_down(&self, job: &Map, jid: &str, master: String) -> Result<Published> {
        let order = Order {
            target: Target::read(job)?,
            work: Work::read(job)?.normalized(),
            user: job.text_or("user", "root")?,
            metadata: job.get("metadata"),
            secrets: job.field("secrets")?,
            reveal: if job.flag("show_secrets") { Reveal::Everything } else { Reveal::Data },
            handling: Handling { progress: job.flag("progress"), queue_for: None },
            route: crate::returners::Route::read(job)?,
        };
        let purpose =
            if order.work.function == "saltutil.find_job" { Purpose::Probe } else { Purpose::Job };
        // The id of a peer is not among these, since it means nothing below.
        let fields = Relay::passed_on(job);
        fields.insert(PASSED, [job.raw(PASSED).one_or_many(), vec![(&self.id).into()]].concat());
        let rights = job.raw("auth_list").one_or_many();
        let relay = Relay { jid: jid.into(), master: Some(master), rights, fields };
        let mut slot = self.client.lock();
        // The job is sent only once, so a connection from before a restart must be found out first.
        let alive = slot.take().and_then(|mut client| client.watch("").ok().map(|()| client));
        let client = slot.insert(alive.map_or_else(|| Client::connect(&self.below.config), Ok)?);
        client.relay(order, purpose, relay)
    }
}

impl Taker for Syndic {
    fn greet(&self, link: &Link) {
        let when = time::strftime(&time::now(), "%a %b %e %H:%M:%S %Y").unwrap_or_default();
        let text = format!("Syndic {} started at {when}", self.id);
        let load = event(&format!("salt/syndic/{}/start", self.id), text.into());
        if let Some(Err(error)) = link.channel().map(|channel| channel.request(&load)) {
            note!(Warn, "the start event was not sent", cause = error);
        }
    }

    fn take(&self, link: &Link, job: &Map) -> Result<()> {
        let (Some(channel), jid) = (link.channel(), job.field::<String>("jid")?) else {
            return Ok(());
        };
        check_jid(&jid)?;
        if job.raw(PASSED).one_or_many().contains(&(&self.id).into()) {
            return Err(error!("it has passed this syndic before, so the masters form a circle"));
        }
        let outcome = self.hand_down(job, &jid, channel.address.to_string());
        if let (Err(cause), false) = (&outcome, channel.credentials()?.native) {
            // Salt shows no event of a refusal, so this goes up as the syndic's own return.
            let text = format!("ERROR: the syndic did not pass the job on: {cause}");
            let own =
                map! { &self.id => map! { "return" => text, "retcode" => 1, "success" => false } };
            let of_job =
                map! { "id" => &self.id, "jid" => &jid, "fun" => job.raw("fun"), "return" => own };
            let request = map! { "cmd" => "_syndic_return", "load" => vec![of_job] };
            let told = channel.request_once(&request).flatten();
            return outcome.and(told).map(drop);
        }
        let is_complete = !self.below.config.delegation.order_masters;
        let (end, data) = match &outcome {
            Ok(Published { minions, managers, .. }) => (
                "new",
                map! { "minions" => minions.clone(), "managers" => managers.clone(), "complete" => is_complete },
            ),
            Err(cause) => {
                let error = map! { "message" => cause.to_string() };
                ("error", map! { "error" => error, "complete" => true })
            }
        };
        data.update(&map! { "jid" => &jid, "fun" => job.raw("fun") });
        let word = map! { "tag" => format!("salt/job/{jid}/{end}"), "data" => data };
        if let Err(error) = self.send_events(&channel, vec![word.into()]) {
            note!(
                Warn,
                "the higher master was not told whom a job goes to",
                jid = jid,
                cause = error
            );
        }
        outcome.map(drop)
    }
}
