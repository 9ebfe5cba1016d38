//! The reactor: renders a file for an event, and starts the jobs and runners that it names.

use std::sync::Arc;
use std::time::Duration;

use salar_config::Config;
use salar_data::secrets::MASK;
use salar_data::{Args, Context, Map, Result, Source, Value, bail, error, map, yaml};
use salar_engine::{Job, JobOptions, Template};

use super::Master;
use crate::access::Principal;
use crate::client::{Client, Order, Reveal};
use crate::daemon::{BoundedQueue, Daemon, Event, Service, Subscription, catch_panic, host};
use crate::fields::Fields;
use crate::job::{Target, Work, unpack_arguments, with_named};
use crate::note::note;
use crate::returners::Route;
use crate::runners::{Family, RunnerCall};

/// A pattern of tags, and the files to render for it.
pub(super) type Rule = (String, Vec<String>);

/// Reads the rules of the `reactor` setting.
pub(super) fn configured(config: &Config) -> Result<Vec<Rule>> {
    let rules = match config.master.reactor.clone().unwrap_or_default() {
        Value::Str(path) => {
            let text = host()
                .read_text(path.as_str())?
                .ok_or_else(|| error!("`reactor`: there is no file {path}"))?;
            yaml::load(&Source::new(path.as_str(), text))?
        }
        rules => rules,
    };
    let mut read = Vec::new();
    for rule in rules.one_or_many() {
        let Value::Map(rule) = rule else {
            bail!("each entry of `reactor` must map a tag to a list of files")
        };
        let files = |files: &Value| files.one_or_many().iter().map(Value::to_string).collect();
        read.extend(rule.entries().iter().map(|(tag, list)| (tag.to_string(), files(list))));
    }
    Ok(read)
}

/// Starts the reactor and its workers, unless there are no rules and no engine asks for it.
pub(super) fn start(daemon: &Daemon, master: &Arc<Master>, rules: Vec<Rule>) -> Result<()> {
    if rules.is_empty() && !crate::engines::asks_for_reactor(master.config())? {
        return Ok(());
    }
    let most = master.config().master.reactor_worker_hwm.max(1);
    let runners = Arc::new(BoundedQueue::new(most.saturating_mul(size_of::<RunnerCall>())));
    for _ in 0..master.config().master.reactor_worker_threads.clamp(1, 1000) {
        daemon
            .spawn(Box::new(RunnerWorker { master: master.clone(), runners: runners.clone() }))?;
    }
    daemon.spawn(Box::new(Reactor {
        master: master.clone(),
        client: Client::in_process(master, Principal::Reactor)?,
        subscription: master.reactions.subscribe(&master.bus, rules),
        runners,
    }))
}

/// A service that calls the runners and wheel functions which reactions name.
struct RunnerWorker {
    master: Arc<Master>,
    runners: Arc<BoundedQueue<RunnerCall>>,
}

impl Service for RunnerWorker {
    fn name(&self) -> &'static str {
        "reaction"
    }

    fn run(&mut self) -> Result<()> {
        while let Some(RunnerCall { family, name, args, secrets }) = self.runners.take() {
            let call = || {
                let run =
                    self.master.begin_runner(&Principal::Reactor, family, &name, args, secrets)?;
                Ok((run.jid.clone(), run.finish().0?))
            };
            match catch_panic(call) {
                Ok((_, answer)) if answer.retcode == 0 => {}
                Ok((jid, _)) => note!(Error, "a reaction failed", function = name, jid = jid),
                Err(error) => note!(Error, "a reaction failed", function = name, cause = error),
            }
        }
        Ok(())
    }
}

/// The service that renders the reaction files for each event that a rule matches.
struct Reactor {
    master: Arc<Master>,
    client: Client,
    subscription: Arc<Subscription>,
    runners: Arc<BoundedQueue<RunnerCall>>,
}

impl Service for Reactor {
    fn name(&self) -> &'static str {
        "reactor"
    }

    fn run(&mut self) -> Result<()> {
        loop {
            match self.subscription.next_event(Duration::MAX) {
                Ok(Some(event)) => self.react(&event),
                Ok(None) => {}
                Err(error) => {
                    note!(Error, "the reactor fell behind, and missed events", cause = error);
                    self.subscription =
                        self.master.reactions.subscribe(&self.master.bus, Vec::new());
                }
            }
        }
    }
}

impl Reactor {
    fn react(&mut self, event: &Event) {
        // A reaction to the reactor's own work could go on for ever.
        if event.data.raw("user") == Principal::REACTOR_NAME && !event.tag.contains("/ret/") {
            return;
        }
        for file in &self.master.reactions.files_for(&event.tag) {
            if let Err(error) = catch_panic(|| self.run_file(file, event)) {
                note!(Error, "a reaction failed", file = file, tag = event.tag, cause = error);
            }
        }
    }

    fn run_file(&mut self, file: &str, event: &Event) -> Result<()> {
        let job = self.master.data.job(&self.master.platform, JobOptions::default())?;
        job.hide(event.secrets.clone());
        self.start_all(&job, file, event).map_err(|error| error.redacted(job.secrets()))
    }

    fn start_all(&mut self, job: &Job, file: &str, event: &Event) -> Result<()> {
        let mut reactions = Vec::new();
        for rendered in render(job, file, event)? {
            for (id, declared) in rendered.entries().iter() {
                reactions.extend(declarations(declared).context(|| format!("`{id}`"))?);
            }
        }
        let has_mask = |fields: &Map| Value::from(fields.clone()).to_str().contains(MASK);
        if event.data.to_str().contains(MASK)
            && reactions.iter().any(|(_, fields)| has_mask(fields))
        {
            return Err(error!("it would hand a masked value of the event on to a job")
                .hint("send the value with `event.send`, or read it from pillar"));
        }
        reactions.sort_by_key(|(_, fields)| {
            fields.remove("order").and_then(|order| order.as_int()).unwrap_or(10_000)
        });
        reactions.iter().try_for_each(|(name, fields)| {
            self.start(job, name, fields).context(|| format!("`{name}`"))
        })
    }

    fn start(&mut self, job: &Job, name: &str, fields: &Map) -> Result<()> {
        let secrets = job.secrets().within(&fields.clone().into());
        let take = |key| fields.remove(key).unwrap_or_default();
        let args = match take("args") {
            Value::None => unpack_arguments(&take("arg")),
            named => Args::from_map(&merged(&named)?),
        };
        let args = with_named(args, &merged(&take("kwarg")).context(|| "`kwarg`")?);
        let (family, function) = match name.split_once('.').unwrap_or_default() {
            ("runner", function) => (Family::Runner, function),
            ("wheel", function) => (Family::Wheel, function),
            ("local" | "cmd", function) => {
                let target = Target::read(fields)?;
                let metadata = fields.remove("metadata");
                let known = [
                    "tgt",
                    "tgt_type",
                    "expr_form",
                    "delimiter",
                    "name",
                    "ret",
                    "ret_config",
                    "ret_kwargs",
                ];
                if let Some(other) =
                    fields.keys().iter().find(|key| !known.contains(&key.to_str().as_str()))
                {
                    bail!(
                        "a reaction has no argument `{other}`; the function's own go under `args`"
                    );
                }
                let order = Order {
                    target,
                    work: Work::one(function, args),
                    user: Principal::REACTOR_NAME.into(),
                    metadata,
                    secrets,
                    reveal: Reveal::Nothing,
                    handling: Default::default(),
                    route: Route::read(fields)?,
                };
                return self.client.publish(&order).map(drop);
            }
            _ => bail!("a reaction starts with `local.`, `runner.` or `wheel.`"),
        };
        let args = with_named(args, fields);
        // The events then wait on the bus, and the master slows down those who send them.
        self.runners.put(0, RunnerCall { family, name: function.into(), args, secrets });
        Ok(())
    }
}

/// Renders a reaction file for an event. `file` is a `salt://` address, or a glob of paths on the
/// master.
fn render(job: &Job, file: &str, Event { tag, data, .. }: &Event) -> Result<Vec<Map>> {
    let address = file
        .strip_prefix("salt://")
        .map(|rest| rest.split_once("?saltenv=").unwrap_or((rest, "base")));
    let sources: Vec<_> = match address {
        Some((path, saltenv)) => job.source(saltenv, path)?.into_iter().collect(),
        None => {
            let read = |path: &std::path::PathBuf| {
                Ok(Source::new(path.to_string_lossy(), host().read_text(path)?.unwrap_or_default()))
            };
            host().glob(file).iter().map(read).collect::<Result<_>>()?
        }
    };
    if sources.is_empty() {
        bail!("there is no such file");
    }
    let (path, saltenv) =
        (address.map(|(path, _)| path), address.map_or("base", |(_, saltenv)| saltenv));
    let one = |source| {
        let context = map! { "tag" => tag, "data" => data.deep_copy()? };
        let pipeline = &job.settings().render.renderer;
        match job.render(Template { source, path, saltenv, sls: None, context }, pipeline)? {
            Value::Map(reactions) => Ok(reactions),
            other if !other.is_truthy() => Ok(Map::new()),
            other => Err(error!("it renders to {}, not a map of reactions", other.kind())),
        }
    };
    sources.into_iter().map(one).collect()
}

/// Reads the reactions under one id: `local.test.ping: [...]`, `local: [test.ping, ...]` or the
/// bare name.
fn declarations(declared: &Value) -> Result<Vec<(String, Map)>> {
    let Value::Map(declared) = declared else {
        return Ok(vec![(declared.to_string(), Map::new())]);
    };
    let one = |(name, items): (&Value, &Value)| {
        let (words, fields): (Vec<_>, Vec<_>) =
            items.one_or_many().into_iter().partition(|item| item.as_str().is_some());
        let name =
            [name].into_iter().chain(&words).map(Value::to_str).collect::<Vec<_>>().join(".");
        Ok((name, merged(&fields.into())?))
    };
    declared.entries().iter().map(one).collect()
}

/// Merges a map, or a list of maps, into one map.
fn merged(maps: &Value) -> Result<Map> {
    let all = Map::new();
    for item in maps.one_or_many() {
        all.update(
            item.as_map().ok_or_else(|| error!("expected `key: value`, found {}", item.kind()))?,
        );
    }
    Ok(all)
}
