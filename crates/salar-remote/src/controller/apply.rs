//! Applying SLS files on a target: compiled there, or compiled here.

use std::sync::Arc;

use parking_lot::Mutex;
use salar_data::{Args, Map, Result, Severity, Str, Value, error, map};
use salar_engine::{Event, FromValue, Matches, Problems, Session};

use super::named_files::NamedFiles;
use super::{Agent, Leaving, Returned};

pub struct Application {
    pub mods: Vec<Str>,
    pub saltenv: Str,
    /// Merged over the target's own pillar.
    pub pillar: Option<Map>,
    pub dry: bool,
    /// Compile here, and serve only the files that the states and these addresses name.
    pub precompiled: Option<Vec<Str>>,
}

impl Agent {
    /// Applies the files, and closes.
    pub fn apply(mut self, application: &Application, leaving: Leaving) -> Result<Returned> {
        let Application { mods, saltenv, pillar, dry, precompiled } = application;
        let args =
            Args::new().with("test", *dry).with("saltenv", saltenv).with("pillar", pillar.clone());
        let Some(extra) = precompiled else {
            let returned = self.call("state.sls", args.arg(mods.clone()))?;
            return self.conclude(returned, leaving);
        };
        let mut only = NamedFiles::default();
        only.gather(&self.serving.session, saltenv, &extra.clone().into(), false)?;
        self.serving.only = Some(only);
        let agent = Arc::new(Mutex::new(self));
        let compiled = compile(&agent, application)?;
        let mut agent = agent.lock();
        let returned = match compiled {
            Ok(high) => agent.call("state.high", args.arg(high))?,
            Err(errors) => Returned { value: errors, retcode: 1, records: Vec::new(), loss: None },
        };
        agent.conclude(returned, leaving)
    }

    /// A binary that was to go and has not is a failure, since an image may be made of the target.
    fn conclude(&mut self, returned: Returned, leaving: Leaving) -> Result<Returned> {
        match leaving {
            Leaving::RemoveBinary if !self.is_lost => self.finish(leaving)?,
            _ => self.part(leaving),
        }
        Ok(returned)
    }

    fn allow(&mut self, saltenv: &str, value: &Value, templates: bool) -> Result<()> {
        value.check_size()?;
        self.serving.only.get_or_insert_default().gather(
            &self.serving.session,
            saltenv,
            value,
            templates,
        )
    }
}

/// The high data, or the list of errors that `state.sls` would return.
fn compile(
    agent: &Arc<Mutex<Agent>>,
    Application { mods, saltenv, pillar, dry, .. }: &Application,
) -> Result<Result<Value, Value>> {
    let session = on_behalf_of(agent, saltenv)?
        .for_run(&map! { "saltenv" => saltenv, "test" => *dry }, pillar.clone())?;
    let mut problems = Problems::default();
    if problems.take(session.pillar()).is_some() {
        let high = session.load(&Matches::named(saltenv, mods.iter().cloned()), &mut problems);
        // Linking here too gives faults their lines, which the data alone does not carry.
        let data = high.to_value().deep_copy()?;
        let graph = session.link(high, false, &mut problems);
        for chunk in &graph.chunks {
            let saltenv = chunk
                .low
                .get("saltenv")
                .filter(Value::is_truthy)
                .map_or(chunk.saltenv.clone(), |name| name.to_str());
            agent.lock().allow(&saltenv, &chunk.low.clone().into(), chunk.flag("template"))?;
        }
        if problems.errors.is_empty() {
            return Ok(Ok(data));
        }
    }
    problems.errors.iter().for_each(|error| session.notify(Event::Refused(error)));
    Ok(Err(problems.errors.iter().map(|error| error.report(Severity::Error, false)).collect()))
}

/// A session with the target's grains, whose templates reach the target's system and not this one.
fn on_behalf_of(agent: &Arc<Mutex<Agent>>, saltenv: &Str) -> Result<Session> {
    let (forwarding, saltenv, mut agent) = (Arc::downgrade(agent), saltenv.clone(), agent.lock());
    let grains = Map::from_value(agent.call("grains.items", Args::new())?.value)?;
    let forward = move |function: &str, args: Args| {
        let agent = forwarding.upgrade().ok_or_else(|| error!("the agent has ended"))?;
        let mut agent = agent.lock();
        agent.allow(
            &saltenv,
            &args.positional.iter().chain(args.named.iter().map(|(_, value)| value)).collect(),
            false,
        )?;
        Ok(agent.call_as(function, args, true)?.value)
    };
    let elsewhere = salar_engine::Elsewhere { takes: touches_the_system, call: Box::new(forward) };
    Ok(agent.serving.session.on_behalf_of(&agent.serving.id, grains, Some(elsewhere)))
}

/// Whatever is not known to work on data alone runs on the target.
fn touches_the_system(function: &str) -> bool {
    let (module, name) = function.split_once('.').unwrap_or_default();
    let on_data = match module {
        "defaults" | "log" | "match" | "pillar" | "slsutil" | "sys" => true,
        "config" => matches!(name, "get" | "items" | "merge" | "option"),
        "cp" => name.starts_with("list_") || name == "envs",
        "grains" => matches!(
            name,
            "equals" | "fetch" | "filter_by" | "get" | "has_value" | "item" | "items" | "ls"
        ),
        _ => false,
    };
    !on_data
}
