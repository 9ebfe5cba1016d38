//! The near end: starts an agent, calls functions there, and answers its questions.

mod apply;
mod binary;
mod connection;
pub mod fuzzing;
mod launch;
mod named_files;
mod preview;
mod serving;

pub use apply::Application;
use connection::Connection;
pub use launch::Delivery;
pub use preview::Preview;
use salar_config::MachineSettings;
use salar_data::{Args, Error, ErrorKind, FromValue, Map, Result, Severity, Value, bail, map};
use salar_engine::{Event, Output, Record, Report, Run, RunOptions, Scope};
use salar_host::interrupt::Deferral;
use serving::Serving;

use crate::Route;
use crate::message::Message;

/// The options for running an agent on a target.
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

/// The choice of what becomes of the binary that was sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leaving {
    KeepBinary,
    RemoveBinary,
}

/// The return of a function that ran on an agent.
pub struct Returned {
    pub output: Output,
    pub retcode: i32,
    /// The results of the states that the function ran, as they came one by one.
    pub records: Vec<Record>,
    /// The reason why those are not all: the agent was lost or interrupted after them.
    pub loss: Option<Error>,
}

impl Returned {
    /// Reports the states that had finished, and a failure that stands for the rest.
    fn cut_short(id: &str, records: Vec<Record>, loss: Error) -> Self {
        let mut report = Report { records: records.clone() };
        let rest =
            report.add_failure(&format!("agent_|-{id}_|-{id}_|-connected"), id, loss.to_string());
        rest.id = id.into();
        Self { output: Output::Report(report), retcode: 2, records, loss: Some(loss) }
    }
}

/// A running agent. Dropping it without [`Agent::leave`] stops it and its commands.
pub struct Agent {
    connection: Connection,
    serving: Serving,
    server: String,
    is_lost: bool,
    /// The id of the state that has started and not finished.
    running: Option<String>,
    /// The agent's word that its run was interrupted.
    interruption: Option<Error>,
}

impl Agent {
    /// Starts an agent. `scope` supplies the file roots and the pillar roots, and hears the agent's
    /// events.
    pub fn start<'a>(scope: &Scope, route: impl Into<Route<'a>>, options: Options) -> Result<Self> {
        scope.cancel().check()?;
        let route = route.into();
        // These are the settings of a run, among which are those that a master imposes.
        let mut settings = Run::new(scope, RunOptions::default())?.settings().sent_to_agent();
        let serving = Serving::new(scope, route.name());
        let grains = Map::new();
        if let Route::Ssh(ssh) = route {
            let (further, of_host) = ssh.agent_settings();
            settings = settings.and(&further);
            grains.update(&of_host);
        }
        grains.update(&serving.identity());
        let settings = settings.set(MachineSettings::ID, route.name());
        let opts = settings.set(MachineSettings::GRAINS, grains).into_map();
        let mut connection = launch::launch(scope, route, options.delivery)?;
        let open = map! { "opts" => opts, "cleanup" => options.cleanup, "log_level" => log::max_level().as_str() };
        if let Some(managed) = serving.managed() {
            open.update(&map! { "resource_type" => &managed.kind, "manager" => &managed.manager });
        }
        open.insert("requester", scope.requester());
        // Sent unasked, since every job needs it. If it fails, the agent asks and hears why.
        open.insert("python", scope.files().custom_code("base").ok());
        let sent = connection.send(&Message::new("open", open));
        connection.follow(scope.cancel());
        let agent = Self {
            connection,
            serving,
            server: route.server(),
            is_lost: false,
            running: None,
            interruption: None,
        };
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
        // A signal waits for the agent's report.
        let _deferral = Deferral::begin();
        let mut records = Vec::new();
        let answer = match self.converse(&Message::new("call", call), &mut records) {
            Err(loss)
                if self.is_lost
                    && !from_template
                    && (!records.is_empty() || self.running.is_some()) =>
            {
                let loss = match self.running.take() {
                    Some(id) => loss.context(format_args!("the run was interrupted during `{id}`")),
                    None => loss,
                };
                self.serving.scope.events().relay(1, Event::Refused(&loss));
                return Ok(Returned::cut_short(&self.serving.id, records, loss));
            }
            answer => answer?,
        };
        let retcode = i32::from_value(answer.get("retcode").unwrap_or_default())?;
        Ok(Returned {
            output: answer.get("return").unwrap_or_default().into(),
            retcode,
            records,
            loss: self.interruption.take(),
        })
    }

    /// Ends the agent once it has tidied up. A result that is at hand must not be lost for a
    /// failure to do so.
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
                    "alive" => {
                        if let Some(text) = message.field::<Option<String>>("progress")? {
                            let is_notice =
                                message.field::<Option<bool>>("is_notice")? == Some(true);
                            self.serving.scope.events().notify(if is_notice {
                                Event::Notice(&text)
                            } else {
                                Event::Progress(&text)
                            });
                        }
                    }
                    "bundle" | "environments" | "fetch" | "list" | "mine" | "pillar" | "python"
                    | "revision" | "tops" => self.serving.answer(&message, &mut self.connection)?,
                    kind => {
                        let is_own = message.field::<Option<u16>>("depth")? == Some(1);
                        if is_own && kind == "refused" {
                            self.interruption = Some(message.error()?)
                                .filter(|it| *it.kind() == ErrorKind::Cancelled);
                        }
                        if is_own && matches!(kind, "started" | "finished") {
                            self.running = message.field("id")?;
                        }
                        records.extend(relay(&self.serving, &message)?);
                    }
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

/// Passes news on to the controller's observer. Gives the record, if it is one of the function's
/// own run.
fn relay(Serving { scope, id: target, .. }: &Serving, news: &Message) -> Result<Option<Record>> {
    let depth = news.field::<Option<u16>>("depth")?.unwrap_or(0).into();
    match news.kind().as_str() {
        "problem" => scope.events().relay(
            depth,
            Event::Problem(
                if news.field("fatal")? { Severity::Error } else { Severity::Warning },
                &news.error()?,
            ),
        ),
        "refused" => scope.events().relay(depth, Event::Refused(&news.error()?)),
        "planned" => {
            scope.events().relay(depth, Event::Planned(news.field::<u32>("count")? as usize))
        }
        "started" => {
            let id = format!("{target}: {}", news.field::<String>("id")?);
            scope.events().relay(
                depth,
                Event::Started { id: &id, function: &news.field::<String>("function")? },
            );
        }
        "finished" => {
            let record = Record::from_wire(&news.field("record")?)?;
            scope.events().relay(depth, Event::Finished(&record));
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
