//! The requests that a client sends to a master, and the master's reply to a publication.

use std::time::Duration;

use salar_data::{Map, Result, Value, bail, map};

use super::{Handling, Order, Reveal};
use crate::fields::Fields;
use crate::job::{Target, Work};
use crate::returners::Route;

/// A request to a running master. On the control socket it is a map whose `cmd` names the variant.
pub(crate) enum Request {
    /// Sends a job to the minions.
    Publish(Publication),
    /// Asks whom a job would go to.
    Preview(Publication),
    /// Subscribes to the returns of a job, and asks for those that are stored already.
    Follow { jid: String },
    /// Asks which minions a queued job has yet to return from, and when it was sent to each.
    Queued { jid: String },
    /// Subscribes to every event, with the true value of each return beside the masked one.
    WatchAsSyndic,
    /// Subscribes to the events whose tags match a glob.
    Watch { pattern: String },
    /// Puts an event on the bus.
    Fire { tag: String, data: Map },
    /// Lists or changes the rules of the reactor.
    Reactor { function: String, arguments: Map },
    /// Starts, shows or steers a rollout.
    Rollout { function: String, arguments: Map },
    /// Changes the key that jobs are published under.
    Rotate,
}

/// The reason why a client publishes a job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// The principal asked for the job.
    Job,
    /// The client finds out who is up, before it sends a job in batches or to a subset.
    Ping,
    /// The client asks whether a job still runs. The question is not stored.
    Probe,
}

/// A job on its way from a client to the master.
pub(crate) struct Publication {
    pub order: Order,
    pub purpose: Purpose,
    /// The client subscribes to the job's returns.
    pub watch: bool,
    pub relay: Option<Relay>,
}

/// What comes with a job that a syndic or a script has put together.
pub(crate) struct Relay {
    /// The id that the job has already.
    pub jid: String,
    /// The address of the higher master that awaits the returns. A script has none.
    pub master: Option<String>,
    /// The rules that limit the job's user. With none, there is no limit.
    pub rights: Vec<Value>,
    /// Further fields for the minions.
    pub fields: Map,
}

impl Relay {
    /// Returns the fields of a job that pass to the minions as they are.
    pub(crate) fn passed_on(job: &Map) -> Map {
        let names =
            ["ret", "ret_config", "ret_kwargs", "module_executors", "executor_opts", "master_id"];
        names.into_iter().filter_map(|name| Some((name, job.get(name)?))).collect()
    }

    fn to_map(&self) -> Map {
        let Self { jid, master, rights, fields } = self;
        map! { "jid" => jid, "master" => master.clone(), "rights" => rights.clone(), "fields" => fields.clone() }
    }

    fn read(relay: &Value) -> Result<Self> {
        Ok(Self {
            jid: relay.field("jid")?,
            master: relay.text("master"),
            rights: relay.raw("rights").one_or_many(),
            fields: relay.map("fields"),
        })
    }
}

impl Publication {
    /// Prepares a job whose returns the client does not wait for.
    pub(crate) fn new(order: Order) -> Self {
        Self { order, purpose: Purpose::Job, watch: false, relay: None }
    }

    fn to_map(&self, command: &str) -> Map {
        let Order { target, work, user, metadata, secrets, reveal, handling, route } = &self.order;
        let message = target.to_map();
        // An older master must refuse these, and not send the job in the usual way.
        let is_special = self.relay.is_some() || handling.queue_for.is_some();
        message.insert(
            "cmd",
            if is_special && command == "publish" { "publish_with" } else { command },
        );
        message.insert("fun", &work.function);
        message.insert("arg", &work.arguments);
        message.insert("user", user);
        if let Some(metadata) = metadata {
            message.insert("metadata", metadata);
        }
        route.write(&message);
        message.insert("secrets", secrets.clone());
        message.insert("true_data", *reveal != Reveal::Nothing);
        message.insert("show_secrets", *reveal == Reveal::Everything);
        message.insert("watch", self.watch);
        message.insert("probe", self.purpose == Purpose::Probe);
        message.insert("progress", handling.progress);
        message.insert("queue_for", handling.queue_for.map(|time| time.as_secs_f64()));
        if let Some(relay) = &self.relay {
            message.insert("relay", relay.to_map());
        }
        message
    }

    /// Reads a request. A ping arrives as an ordinary job, and so needs its right.
    fn read(message: &Value) -> Result<Self> {
        let order = Order {
            target: Target::read(message)?,
            work: Work::read(message)?,
            user: message.field("user")?,
            metadata: message.get("metadata"),
            secrets: message.field("secrets")?,
            route: Route::read(message)?,
            reveal: match (message.flag("true_data"), message.flag("show_secrets")) {
                (_, true) => Reveal::Everything,
                (true, false) => Reveal::Data,
                (false, false) => Reveal::Nothing,
            },
            handling: Handling {
                progress: message.flag("progress"),
                queue_for: message.field("queue_for")?,
            },
        };
        let purpose = if message.flag("probe") { Purpose::Probe } else { Purpose::Job };
        let relay = message.get("relay").as_ref().map(Relay::read).transpose()?;
        Ok(Self { order, purpose, watch: message.flag("watch"), relay })
    }
}

impl Request {
    /// Returns the request as it travels on the control socket.
    pub(crate) fn to_map(&self) -> Map {
        match self {
            Self::Publish(publication) => publication.to_map("publish"),
            Self::Preview(publication) => publication.to_map("preview"),
            Self::Follow { jid } => map! { "cmd" => "follow", "jid" => jid },
            Self::Watch { pattern } => map! { "cmd" => "watch", "pattern" => pattern },
            Self::Fire { tag, data } => {
                map! { "cmd" => "fire", "tag" => tag, "data" => data.clone() }
            }
            Self::Queued { jid } => map! { "cmd" => "queued", "jid" => jid },
            Self::WatchAsSyndic => map! { "cmd" => "watch_as_syndic" },
            Self::Reactor { function, arguments } => {
                map! { "cmd" => "reactor", "function" => function, "arguments" => arguments.clone() }
            }
            Self::Rollout { function, arguments } => {
                map! { "cmd" => "rollout", "function" => function, "arguments" => arguments.clone() }
            }
            Self::Rotate => map! { "cmd" => "rotate" },
        }
    }

    /// Reads a request that came on the control socket.
    pub(crate) fn read(message: &Value) -> Result<Self> {
        Ok(match message.field::<String>("cmd")?.as_str() {
            "publish" | "publish_with" => Self::Publish(Publication::read(message)?),
            "preview" => Self::Preview(Publication::read(message)?),
            "follow" => Self::Follow { jid: message.field("jid")? },
            "watch" => Self::Watch { pattern: message.field("pattern")? },
            "fire" => Self::Fire { tag: message.field("tag")?, data: message.map("data") },
            "queued" => Self::Queued { jid: message.field("jid")? },
            "watch_as_syndic" => Self::WatchAsSyndic,
            "reactor" => Self::Reactor {
                function: message.field("function")?,
                arguments: message.map("arguments"),
            },
            "rollout" => Self::Rollout {
                function: message.field("function")?,
                arguments: message.map("arguments"),
            },
            "rotate" => Self::Rotate,
            other => bail!("the master does not know the order `{other}`; is it an older salar?"),
        })
    }
}

/// The master's account of whom a job went to, or would go to.
pub struct Published {
    /// The job's id, or `None` if nothing was sent.
    pub jid: Option<String>,
    /// The minions and resources whose returns are awaited.
    pub minions: Vec<String>,
    /// The ids of a list that the master does not know.
    pub missing: Vec<String>,
    /// The minion that answers for each resource.
    pub(crate) managers: Map,
    /// The syndics, which may add minions of their own.
    pub(crate) syndics: Vec<String>,
    /// How long they may take to name those.
    pub(crate) syndic_wait: Duration,
}

impl Published {
    /// Returns the reply as it travels on the control socket.
    pub(crate) fn into_value(self) -> Value {
        let Self { jid, minions, missing, managers, syndics, syndic_wait } = self;
        let reply = map! { "minions" => minions, "missing" => missing, "managers" => managers };
        if let Some(jid) = jid {
            reply.insert("jid", jid);
        }
        if !syndics.is_empty() {
            reply
                .update(&map! { "syndics" => syndics, "syndic_wait" => syndic_wait.as_secs_f64() });
        }
        reply.into()
    }

    /// Reads the master's reply to a publication or a preview.
    pub(crate) fn read(reply: &Value) -> Result<Self> {
        Ok(Self {
            jid: reply.field("jid")?,
            minions: reply.field("minions")?,
            missing: reply.field("missing")?,
            managers: reply.map("managers"),
            syndics: reply.field("syndics")?,
            syndic_wait: reply.field_or("syndic_wait", Duration::ZERO)?,
        })
    }
}
