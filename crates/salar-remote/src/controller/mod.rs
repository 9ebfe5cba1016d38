//! The near end: starts an agent, calls functions there, and answers its questions.

mod apply;
mod binary;
mod connection;
pub mod fuzzing;
mod launch;
mod named_files;
mod serving;

pub use apply::Application;
use connection::Connection;
pub use launch::Delivery;
use salar_data::{Args, Error, Map, Result, Severity, Value, bail, map};
use salar_engine::{Event, FromValue, Record, Session};
use serving::Serving;

use crate::Route;
use crate::message::Message;

/// The controller's settings that shape a run. No other leaves it: some are secrets.
const SHARED_SETTINGS: &[&str] = &[
    "allow_undefined",
    "backup_mode",
    "cmd_safe",
    "default_top",
    "disabled_requisites",
    "env_order",
    "failhard",
    "global_state_conditions",
    "hash_type",
    "jinja_env",
    "jinja_lstrip_blocks",
    "jinja_sls_env",
    "jinja_trim_blocks",
    "lock_saltenv",
    "nodegroups",
    "pillar_mask_output",
    "pillar_merge_lists",
    "pillar_source_merging_strategy",
    "pillarenv",
    "pillarenv_from_saltenv",
    "renderer",
    "renderer_blacklist",
    "renderer_whitelist",
    "saltenv",
    "state_auto_order",
    "state_max_parallel",
    "state_queue",
    "state_top",
    "state_top_saltenv",
    "test",
    "top_file_merging_strategy",
];

#[derive(Clone, Copy)]
pub struct Options {
    pub delivery: Delivery,
    /// Remove the copies of files, and downloads, when the run ends.
    pub cleanup: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { delivery: Delivery::Thin, cleanup: true }
    }
}

/// What becomes of the binary that was sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leaving {
    KeepBinary,
    RemoveBinary,
}

pub struct Returned {
    pub value: Value,
    pub retcode: i32,
    /// The results of the states that the function ran.
    pub records: Vec<Record>,
    /// Why those are not all: the agent was lost after them.
    pub loss: Option<Error>,
}

impl Returned {
    /// The states that had finished, and a failure that stands for the rest.
    fn cut_short(id: &str, records: Vec<Record>, loss: Error) -> Self {
        let value: Map = records.iter().map(|record| (&record.tag, record.to_value())).collect();
        let rest = map! {
            "name" => id,
            "changes" => Map::new(),
            "result" => false,
            "comment" => loss.to_string(),
            "__run_num__" => records.len(),
            "__id__" => id,
        };
        value.insert(format!("agent_|-{id}_|-{id}_|-connected"), rest);
        Self { value: value.into(), retcode: 2, records, loss: Some(loss) }
    }
}

/// A running agent. Dropping it without [`Agent::leave`] stops it and its commands.
pub struct Agent {
    connection: Connection,
    serving: Serving,
    server: String,
    is_lost: bool,
}

impl Agent {
    /// `session` supplies the file roots and the pillar roots, and hears the agent's events.
    pub fn start<'a>(
        session: &Session,
        route: impl Into<Route<'a>>,
        options: Options,
    ) -> Result<Self> {
        let route = route.into();
        // These are the settings of a run, among which are those that a master imposes.
        let run = session.for_run(&Map::new(), None)?;
        let opts: Map =
            SHARED_SETTINGS.iter().filter_map(|key| Some((*key, run.opts().get(key)?))).collect();
        if let Route::Ssh(ssh) = route {
            opts.update(&ssh.agent_settings());
        }
        let serving = Serving::new(session, route.name());
        let grains = opts.get("grains").and_then(|it| it.as_map().cloned()).unwrap_or_default();
        grains.update(&serving.identity());
        opts.update(&map! { "id" => route.name(), "grains" => grains });
        let mut connection = launch::launch(session, route, options.delivery)?;
        let open = map! { "opts" => opts, "cleanup" => options.cleanup, "log_level" => log::max_level().as_str() };
        if let Some(managed) = serving.managed() {
            open.update(&map! { "resource_type" => &managed.kind, "manager" => &managed.manager });
        }
        // Sent unasked, since every job needs it. If it fails, the agent asks and hears why.
        open.insert("python", session.files().python_files("base").ok());
        let sent = connection.send(&Message::new("open", open));
        let agent = Self { connection, serving, server: route.server(), is_lost: false };
        sent.map_err(|error| agent.lost(error)).map(|()| agent)
    }

    pub fn call(&mut self, function: &str, args: Args) -> Result<Returned> {
        self.call_as(function, args, false)
    }

    fn call_as(
        &mut self,
        function: &str,
        Args { positional, named }: Args,
        from_template: bool,
    ) -> Result<Returned> {
        let call = map! { "function" => function, "args" => positional, "kwargs" => Map::from_iter(named), "from_template" => from_template };
        let mut records = Vec::new();
        let answer = match self.converse(&Message::new("call", call), &mut records) {
            Err(loss) if self.is_lost && !from_template && !records.is_empty() => {
                self.serving.session.relay(1, Event::Refused(&loss));
                return Ok(Returned::cut_short(&self.serving.id, records, loss));
            }
            answer => answer?,
        };
        let retcode = i32::from_value(answer.get("retcode").unwrap_or_default())?;
        Ok(Returned {
            value: answer.get("return").unwrap_or_default(),
            retcode,
            records,
            loss: None,
        })
    }

    /// Ends the agent once it has tidied up. A result that is at hand must not be lost for a failure to do so.
    pub fn leave(mut self, leaving: Leaving) {
        self.part(leaving);
    }

    fn part(&mut self, leaving: Leaving) {
        if !self.is_lost
            && let Err(error) = self.finish(leaving)
        {
            log::warn!("the agent on `{}` did not tidy up: {error}", self.serving.id);
        }
    }

    fn finish(&mut self, leaving: Leaving) -> Result<()> {
        let close = Message::new("close", map! { "uninstall" => leaving == Leaving::RemoveBinary });
        self.converse(&close, &mut Vec::new()).map(drop)
    }

    /// Sends a message, and attends to the agent until it replies.
    fn converse(&mut self, message: &Message, records: &mut Vec<Record>) -> Result<Value> {
        if self.is_lost {
            bail!("the agent on `{}` was lost", self.serving.id);
        }
        let mut attend = || {
            self.connection.send(message)?;
            loop {
                let message = self.connection.receive()?;
                match message.kind().as_str() {
                    "answer" | "failure" => return Ok(message),
                    "alive" => {}
                    "bundle" | "environments" | "fetch" | "list" | "mine" | "pillar" | "python" => {
                        self.serving.answer(&message, &mut self.connection)?
                    }
                    _ => records.extend(relay(&self.serving, &message)?),
                }
            }
        };
        let reply = attend().inspect_err(|_| self.is_lost = true);
        reply.map_err(|error| self.lost(error))?.outcome()
    }

    fn lost(&self, error: Error) -> Error {
        let error = self.connection.explain(error);
        let way = format!("it was reached through {}", self.server);
        error.context(format_args!("lost the agent on `{}`", self.serving.id)).hint(way)
    }
}

/// Passes news on to the controller's observer. Gives the record, if it is one of the function's own run.
fn relay(Serving { session, id: target, .. }: &Serving, news: &Message) -> Result<Option<Record>> {
    let depth = news.field::<Option<u16>>("depth")?.unwrap_or(0).into();
    match news.kind().as_str() {
        "problem" => session.relay(
            depth,
            Event::Problem(
                if news.field("fatal")? { Severity::Error } else { Severity::Warning },
                &news.error()?,
            ),
        ),
        "refused" => session.relay(depth, Event::Refused(&news.error()?)),
        "planned" => session.relay(depth, Event::Planned(news.field::<u32>("count")? as usize)),
        "started" => {
            let id = format!("{target}: {}", news.field::<String>("id")?);
            session.relay(
                depth,
                Event::Started { id: &id, function: &news.field::<String>("function")? },
            );
        }
        "finished" => {
            let record = Record::from_wire(&news.field("record")?)?;
            session.relay(depth, Event::Finished(&record));
            return Ok((depth == 1).then_some(record));
        }
        "log" => {
            let level = news.field::<String>("level")?.parse().unwrap_or(log::Level::Warn);
            log::log!(level, "{target}: {}", news.field::<String>("text")?);
        }
        _ => bail!("what came is not salar's protocol: a message of an unknown kind"),
    }
    Ok(None)
}
