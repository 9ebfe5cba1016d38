//! What a master does for a principal: it publishes jobs, starts runners and shows its events.

use std::sync::Arc;

use salar_data::secrets::Secrets;
use salar_data::{Args, Map, Result, Str, Value, bail, map};

use super::Master;
use super::metrics::Counter;
use crate::access::{AccessError, Principal};
use crate::client::{Order, Publication, Published, Purpose, Request, Reveal, operator};
use crate::daemon::{Subscription, catch_panic};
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
                self.publish(who, publication, subscription).map(Published::into_value)
            }
            Request::Preview(publication) => {
                let order = who.check_job(&self.data, publication.order)?;
                let recipients = self.data.recipients(&order.target, &order.work)?;
                Ok(recipients.published().into_value())
            }
            Request::Follow { jid } => {
                job::check_jid(&jid)?;
                subscription.watch(returns_of(&jid));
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
            Request::Fire { tag, data } => {
                self.bus.fire(&tag, data);
                Ok(Value::None)
            }
            Request::Reactor { function, arguments } => {
                who.check_runner(
                    Family::Runner,
                    &format!("reactor.{function}"),
                    &Args::from_map(&arguments),
                )?;
                self.reactions.manage(&function, &arguments)
            }
            Request::Rotate => self.rotate().map(|()| Value::None),
        })
    }

    /// Checks a principal's rights, stores the job and sends it. Every job goes through here.
    fn publish(
        &self,
        who: &Principal,
        publication: Publication,
        subscription: &Subscription,
    ) -> Result<Published> {
        let Publication { order, purpose, watch } = publication;
        let asks_for_status = purpose != Purpose::Job
            && STATUS_FUNCTIONS.iter().any(|name| order.work.function == *name);
        let order = if asks_for_status { order } else { who.check_job(&self.data, order)? };
        let recipients = self.data.recipients(&order.target, &order.work)?;
        if recipients.awaited.is_empty() {
            return Ok(recipients.published());
        }

        let user = who.name().unwrap_or(&order.user);
        let load = job_load(&recipients, &order, user)?;
        // An orchestration may hand on what it has decrypted.
        let secrets = Secrets::of([order.secrets.clone(), self.config().secrets().list()].concat());
        let mut published = recipients.published();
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
        if order.reveal == Reveal::Everything {
            load.insert("show_secrets", true);
        }
        if !order.secrets.is_empty() {
            load.insert("secrets", order.secrets.clone());
        }
        let is_probe = purpose == Purpose::Probe;
        let jid =
            if is_probe { job::new_jid()? } else { self.keep_job(&event, &published.minions)? };
        load.insert("jid", &jid);
        self.recent.add_published(&jid, recipients.matcher, &order, is_probe);
        if watch {
            if purpose == Purpose::Job {
                subscription.claim(&jid, order.reveal);
            }
            subscription.watch(returns_of(&jid));
        }

        event.insert("jid", &jid);
        event.insert("minions", published.minions.clone());
        event.insert("missing", published.missing.clone());
        self.bus.fire(&format!("salt/job/{jid}/new"), event);
        self.publisher.send(&load, &self.key)?;
        self.count(Counter::Job);
        note!(Info, "a job was published", jid = jid, function = order.work.function, user = user);
        published.jid = Some(jid);
        Ok(published)
    }
}

/// Returns the glob of the tags that a job's returns bear.
fn returns_of(jid: &str) -> String {
    format!("salt/job/{jid}/ret/*")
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
