//! Applying SLS files on a target: compiled there, or compiled here.

use std::sync::Arc;

use parking_lot::Mutex;
use salar_config::{Overrides, RunSettings, TopSettings};
use salar_data::{Args, FromValue, Map, Result, Severity, Str, Value, error};
use salar_engine::{Event, Job, Matches, OtherMachine, Problems, Run, RunOptions};

use super::named_files::NamedFiles;
use super::{Agent, Leaving, Returned};

/// A request to apply states on a target.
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
        only.gather(&self.serving.scope, saltenv, &extra.clone().into(), false)?;
        self.serving.only = Some(only);
        let agent = Arc::new(Mutex::new(self));
        let compiled = compile(&agent, application)?;
        let mut agent = agent.lock();
        let returned = match compiled {
            Ok(high) => agent.call("state.high", args.arg(high))?,
            Err(errors) => {
                Returned { output: errors.into(), retcode: 1, records: Vec::new(), loss: None }
            }
        };
        agent.conclude(returned, leaving)
    }

    /// Parts from the agent, and passes `returned` on. A binary that was to go and has not is a
    /// failure, since an image may be made of the target.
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
            &self.serving.scope,
            saltenv,
            value,
            templates,
        )
    }
}

/// Returns the high data, or the list of errors that `state.sls` would return.
fn compile(
    agent: &Arc<Mutex<Agent>>,
    Application { mods, saltenv, pillar, dry, .. }: &Application,
) -> Result<Result<Value, Value>> {
    let settings = Overrides::new().set(TopSettings::SALTENV, saltenv).set(RunSettings::TEST, *dry);
    let job = job_for_target(agent, saltenv)?;
    let run = Run::new(&job, RunOptions { settings, pillar: pillar.clone() })?;
    let mut problems = Problems::default();
    if problems.take(run.pillar()).is_some() {
        let high = run.load(&Matches::named(saltenv, mods.iter().cloned()), &mut problems);
        // Linking here too gives faults their lines, which the data alone does not carry.
        let data = high.to_value().deep_copy()?;
        let graph = run.link(high, false, &mut problems);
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
    problems.errors.iter().for_each(|error| run.events().notify(Event::Refused(error)));
    Ok(Err(problems.errors.iter().map(|error| error.report(Severity::Error, false)).collect()))
}

/// Starts a job with the target's grains, whose templates reach the target's system and not this
/// one.
fn job_for_target(agent: &Arc<Mutex<Agent>>, saltenv: &Str) -> Result<Job> {
    let (forwarding, saltenv, mut agent) = (Arc::downgrade(agent), saltenv.clone(), agent.lock());
    let grains = Map::from_value(agent.call("grains.items", Args::new())?.output.to_value())?;
    let forward = move |function: &str, args: Args| {
        let agent = forwarding.upgrade().ok_or_else(|| error!("the agent has ended"))?;
        let mut agent = agent.lock();
        agent.allow(
            &saltenv,
            &args.positional.iter().chain(args.named.iter().map(|(_, value)| value)).collect(),
            false,
        )?;
        Ok(agent.call_as(function, args, true)?.output.to_value())
    };
    Job::for_other(
        &agent.serving.scope,
        OtherMachine { forward: Some(Arc::new(forward)), ..agent.serving.machine(grains) },
    )
}
