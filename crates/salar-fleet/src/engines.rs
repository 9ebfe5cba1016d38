//! Engines are Python that a master or a minion keeps running, each in a process of its own.

use std::sync::Arc;

use salar_config::{Config, Role};
use salar_data::{Args, Context, FromValue, Map, Result, Value, bail, error};
use salar_engine::Job;
use salar_python::{Custom, Offering};

use crate::daemon::{Daemon, Service};
use crate::fields::Fields;
use crate::hosting::lasting_job;
use crate::note::note;

/// One entry of `engines`.
struct Entry {
    name: String,
    /// The engine to run, which is `name` unless `engine_module` says otherwise.
    module: String,
    arguments: Map,
}

/// Reads `engines`, which is a map or a list of names and maps.
fn entries(config: &Config) -> Result<Vec<Entry>> {
    let mut all = Vec::new();
    for item in config.plugins.engines.iter().flat_map(Value::one_or_many) {
        let named = match item {
            Value::Map(named) => named,
            name => Map::from_iter([(String::from_value(name).context(|| "`engines`")?, ())]),
        };
        for (name, arguments) in named.entries().iter() {
            let (name, place) = (name.to_string(), || format!("`{name}` of `engines`"));
            let arguments = Option::<Map>::from_value(arguments.clone())
                .context(place)?
                .unwrap_or_default()
                .deep_copy()?;
            let module = arguments.text_or("engine_module", &name).context(place)?;
            arguments.remove("engine_module");
            all.push(Entry { name, module, arguments });
        }
    }
    Ok(all)
}

/// Tells whether an entry only asks for the reactor, which a master has by itself.
fn is_reactor(config: &Config, entry: &Entry) -> bool {
    config.role == Role::Master && entry.module == "reactor"
}

/// Tells whether a master is to run its reactor even without a rule.
pub(crate) fn asks_for_reactor(config: &Config) -> Result<bool> {
    Ok(entries(config)?.iter().any(|entry| is_reactor(config, entry)))
}

/// Returns the module of each engine that needs Python.
pub fn modules_of_engines(config: &Config) -> Result<Vec<String>> {
    Ok(entries(config)?
        .into_iter()
        .filter(|it| !is_reactor(config, it))
        .map(|it| it.module)
        .collect())
}

/// Starts a service for each engine. `new_job` may wait until the daemon can start one.
pub(crate) fn start(
    daemon: &Daemon,
    config: &Config,
    new_job: impl Fn() -> Result<Job> + Send + Sync + 'static,
) -> Result<()> {
    let new_job = Arc::new(new_job);
    for entry in entries(config)? {
        if !is_reactor(config, &entry) {
            daemon.spawn(Box::new(Engine { entry, new_job: new_job.clone() }))?;
        } else if let Some(name) =
            entry.arguments.keys().into_iter().find(|name| *name != "refresh_interval")
        {
            return Err(error!("the engine `reactor` takes no `{name}`")
                .hint("set `reactor_worker_threads` and `reactor_worker_hwm`"));
        }
    }
    Ok(())
}

/// The service that keeps one engine running.
struct Engine {
    entry: Entry,
    new_job: Arc<dyn Fn() -> Result<Job> + Send + Sync>,
}

impl Service for Engine {
    fn name(&self) -> &'static str {
        "engine"
    }

    fn run(&mut self) -> Result<()> {
        let (Entry { name, module, arguments }, new_job) = (&self.entry, self.new_job.clone());
        let run = || -> Result<()> {
            let job = lasting_job(Box::new(move || new_job()))?;
            let start = Custom::of(&job).require_hosted(Offering::Engine, module, "start")?;
            note!(Info, "an engine starts", engine = name);
            start.call(&job, Args::from_map(&arguments.deep_copy()?))?;
            bail!("it has ended")
        };
        run().context(|| format!("the engine `{name}`"))
    }
}
