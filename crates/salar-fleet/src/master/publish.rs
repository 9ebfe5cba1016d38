//! What a master does for a principal: it publishes jobs, starts runners and shows its events.

use std::sync::Arc;

use salar_data::secrets::Secrets;
use salar_data::{Args, Error, ErrorKind, Map, Result, Str, Value, bail, map};

use super::Master;
use super::metrics::Counter;
use super::origin::Origin;
use crate::access::{AccessError, Principal};
use crate::client::{Order, Publication, Published, Purpose, Relay, Request, Reveal, operator};
use crate::daemon::{Subscription, catch_panic};
use crate::fields::Fields;
use crate::job;
use crate::note::note;
use crate::runners::{Family, RunnerCall, RunnerJob};
use crate::selection::Recipients;
use crate::wire::LARGEST;
use salar_data::pack;

/// The functions with which a client finds out who is up and whether its job still runs. They go
/// with a job that is checked itself, so they need no right of their own.
const STATUS_FUNCTIONS: [&str; 3] = ["saltutil.find_job", "saltutil.running", "test.ping"];

impl Master {
    /// Checks that a principal may publish a job, and returns the job that would be sent. This lets
    /// the API refuse a list of commands before it runs any; publishing checks again.
    pub fn authorize(&self, who: &Principal, order: Order) -> Result<Order, AccessError> {
        who.check_job(&self.data, order)
    }

    /// Reads a target, to report a mistake in it before anything runs.
    pub fn check_target(&self, target: &job::Target) -> Result<()> {
        self.data.matcher(target).map(drop)
    }

    /// Announces a runner or a wheel function that a principal may call, and returns it unstarted.
    /// `secrets` are the decrypted values among its arguments.
    pub fn begin_runner(
        &self,
        who: &Principal,
        family: Family,
        function: &str,
        args: Args,
        secrets: Vec<Str>,
    ) -> Result<RunnerJob> {
        who.check_runner(family, function, &args)?;
        let user = who.name().map_or_else(operator, String::from);
        let call = RunnerCall { family, name: function.into(), args, secrets };
        RunnerJob::begin(&self.data, &self.platform, call, &user)
    }

    /// Fails unless a runner or a wheel function exists, to report a mistake before anything runs.
    pub fn check_function(&self, family: Family, function: &str) -> Result<()> {
        family.check_on(&self.data, &self.platform, function)
    }

    /// Subscribes a principal to every event.
    pub fn subscribe(&self, who: &Principal) -> Result<Arc<Subscription>, AccessError> {
        who.check_events()?;
        Ok(self.bus.subscribe(vec!["*".into()]))
    }

    /// Answers a client's request. Events that the request asks for go to `subscription`.
    pub(crate) fn execute(
        &self,
        who: &Principal,
        request: Request,
        subscription: &Subscription,
    ) -> Result<Value> {
        catch_panic(|| match request {
            Request::Publish(publication) => {
                let published = self.publish(who, publication, Some(subscription));
                let is_denied = |error: &&Error| *error.kind() == ErrorKind::Denied;
                if let Some(refusal) = published.as_ref().err().filter(is_denied) {
                    note!(
                        Warn,
                        "a job was refused",
                        user = who.name().unwrap_or_default(),
                        cause = refusal
                    );
                }
                published.map(Published::into_value)
            }
            Request::Preview(publication) => {
                let order = who.check_job(&self.data, publication.order)?;
                let recipients = self.data.recipients(&order.target, &order.work)?;
                Ok(recipients.published().into_value())
            }
            Request::Follow { jid } => {
                self.check_own_job(who, &jid)?;
                subscription.follow(&jid, Reveal::Nothing);
                self.data.store()?.returns(&jid).map(Value::from)
            }
            Request::Watch { pattern } => {
                // The empty pattern matches no event, and only shows that the master answers.
                if !pattern.is_empty() {
                    who.check_events()?;
                    subscription.watch(pattern);
                }
                Ok(Value::None)
            }
            Request::Queued { jid } => {
                self.check_own_job(who, &jid)?;
                let places = self.data.store()?.queued_in(&jid)?.into_iter();
                Ok(places.map(|it| (it.id, it.sent.unwrap_or_default())).collect::<Map>().into())
            }
            Request::WatchAsSyndic => {
                who.check_unlimited("act as a syndic")?;
                subscription.trust_as_syndic();
                subscription.watch("*".into());
                Ok(Value::None)
            }
            Request::Fire { tag, data } => {
                who.check_unlimited("send events")?;
                self.bus.fire(&tag, data);
                Ok(Value::None)
            }
            Request::Rotate => {
                who.check_unlimited("change the publish key")?;
                self.rotate().map(|()| Value::None)
            }
            Request::Rollout { function, arguments } => {
                self.manage_rollout(who, &function, &arguments)
            }
            Request::Reactor { function, arguments } => {
                who.check_runner(
                    Family::Runner,
                    &format!("reactor.{function}"),
                    &Args::from_map(&arguments),
                )?;
                self.reactions.manage(&function, &arguments)
            }
        })
    }

    /// Refuses a colleague who asks about the job of another user.
    fn check_own_job(&self, who: &Principal, jid: &str) -> Result<()> {
        job::check_jid(jid)?;
        if let Principal::Colleague(user) = who
            && self
                .data
                .store()?
                .job(jid)?
                .is_none_or(|job| job.load.raw("user") != user.name.as_str())
        {
            who.check_unlimited("ask about the job of another")?;
        }
        Ok(())
    }

    /// Returns the job that a principal may send. A question that goes with a job needs no right.
    fn checked(&self, who: &Principal, order: Order, purpose: Purpose) -> Result<Order> {
        let asks_for_status = purpose != Purpose::Job
            && STATUS_FUNCTIONS.iter().any(|name| order.work.function == *name);
        match (who, &order.work.calls()[..]) {
            // A colleague's own program says what is such a question.
            (Principal::Colleague(_), [(function, args)])
                if asks_for_status && function == "saltutil.find_job" && args.named.is_empty() =>
            {
                self.check_own_job(
                    who,
                    &args.positional.first().cloned().unwrap_or_default().to_str(),
                )?;
                Ok(Order { reveal: Reveal::Nothing, ..order })
            }
            (Principal::Colleague(_), _) if purpose != Purpose::Job => {
                Err(AccessError::Denied("this user may not send a job that is not stored".into())
                    .into())
            }
            _ if asks_for_status => Ok(order),
            _ => Ok(who.check_job(&self.data, order)?),
        }
    }

    /// Checks a principal's rights, stores the job and sends it. Every job goes through here.
    pub(super) fn publish(
        &self,
        who: &Principal,
        publication: Publication,
        subscription: Option<&Subscription>,
    ) -> Result<Published> {
        let Publication { order, purpose, watch, relay } = publication;
        if let Some(relay) = &relay {
            who.check_unlimited("pass on the job of another")?;
            job::check_jid(&relay.jid)?;
        }
        let who = &match &relay {
            Some(relay) if !relay.rights.is_empty() => {
                Principal::upstream(&order.user, relay.rights.clone())
            }
            Some(relay) if relay.master.is_some() => who.clone(),
            _ => who.acting_as(self.config(), &order.user)?,
        };
        let order = self.checked(who, order, purpose)?;
        let recipients = self.data.recipients(&order.target, &order.work)?;
        let mut published = recipients.published();
        match order.handling.queue_for {
            Some(time) => self.check_queueable(&recipients, &published, purpose, time)?,
            None => self.add_syndics(&recipients.target, &mut published)?,
        }
        if published.minions.is_empty() && published.syndics.is_empty() {
            return Ok(published);
        }
        let user = who.name().unwrap_or(&order.user);
        let load = job_load(&recipients, &order, user)?;
        if let Principal::Minion { id, .. } = who {
            load.insert("id", id);
        }
        if let Some(relay) = &relay {
            load.update(&relay.fields);
        }
        // An orchestration may hand on what it has decrypted.
        let secrets = Secrets::of([order.secrets.clone(), self.config().secrets().list()].concat());
        if order.work.arguments.is_truthy() && purpose == Purpose::Job {
            secrets.add(order.work.secrets(self.platform.modules.built_in()));
            secrets
                .add(self.data.vault.likely_in(&published.minions, &order.work.arguments.to_str()));
        }
        let event = load.shallow_copy();
        event.insert("arg", secrets.redact_data(&order.work.arguments));
        if let Some(options) = load.get("ret_kwargs") {
            event.insert("ret_kwargs", secrets.redact_data(&options));
        }
        if recipients.matcher.reads_pillar() {
            let target = &recipients.target.expression;
            let named = self.data.vault.likely_in(&published.minions, &target.to_str());
            event.insert("tgt", Secrets::apart(named).redact_value(target));
        }
        match (&relay, order.handling.queue_for) {
            (Some(Relay { master: Some(master), .. }), _) => event.insert("relayed", master),
            (Some(_), _) => event.insert("script", true),
            (None, Some(time)) => event.insert("queue_for", time.as_secs_f64()),
            (None, None) => None,
        };
        if order.handling.progress && order.work.is_report() {
            load.insert("progress", true);
        }
        if order.reveal == Reveal::Everything {
            load.insert("show_secrets", true);
        }
        if !order.secrets.is_empty() {
            load.insert("secrets", order.secrets.clone());
        }
        let is_probe = purpose == Purpose::Probe;
        let jid = match relay.map(|relay| relay.jid) {
            Some(jid) if is_probe => jid,
            None if is_probe => job::new_jid()?,
            jid => self.keep_job(&event, &published.minions, jid)?,
        };
        load.insert("jid", &jid);
        self.recent.add_published(&load, recipients.matcher, Origin::of(&event), is_probe);
        if let Some(subscription) = subscription.filter(|_| watch) {
            subscription
                .follow(&jid, if purpose == Purpose::Job { order.reveal } else { Reveal::Nothing });
        }
        event.insert("jid", &jid);
        event.insert("minions", published.minions.clone());
        event.insert("missing", published.missing.clone());
        self.bus.fire(&format!("salt/job/{jid}/new"), event);
        match order.handling.queue_for {
            Some(time) => self.enqueue(&load, &published.minions, time)?,
            None => self.publisher.send(&load, &self.key)?,
        }
        self.count(Counter::Job);
        note!(Info, "a job was published", jid = jid, function = order.work.function, user = user);
        published.jid = Some(jid);
        Ok(published)
    }

    /// Sends a stored job again, to minions that run it only if they have not had it.
    pub(super) fn publish_again(&self, order: &Order, jid: &str) -> Result<()> {
        let recipients = self.data.recipients(&order.target, &order.work)?;
        let load = job_load(&recipients, order, &order.user)?;
        load.insert("jid", jid);
        self.publisher.send(&load, &self.key)
    }
}

/// Returns a job as the minions get it, still without its id and its secrets.
fn job_load(recipients: &Recipients, order: &Order, user: &str) -> Result<Map> {
    let load = recipients.target.to_map();
    load.update(&map! {
            "fun" => &order.work.function,
            "arg" => &order.work.arguments,
            "user" => user,
    });
    order.route.write(&load);
    if let Some(metadata) = &order.metadata {
        load.insert("metadata", metadata);
    }
    if pack::encode(&load.clone().into())?.len() > LARGEST - 4096 {
        bail!("a job may take at most {} MiB", LARGEST >> 20);
    }
    Ok(load)
}
