//! What Python asks of salar while it works.

use std::cell::Cell;
use std::path::Path;

use log::{Level, LevelFilter};
use salar_config::{Overrides, RunSettings};
use salar_data::{
    Args, Context, FromValue, Map, Result, Str, Value, bail, error, keypath, map, yaml,
};
use salar_engine::source::{Kind, ModuleSource, call_built_in_state};
use salar_engine::{Call, Caller, Outcome, Scope, Step};
use salar_host::Host;

use crate::bridge::Bridge;
use crate::callee::Callee;
use crate::{Custom, File};

/// A frame is the surroundings of one call into Python.
pub(super) struct Frame<'a> {
    pub scope: &'a Scope,
    host: &'a Host,
    /// The state that is being run, if it is one.
    step: Option<&'a Step<'a>>,
    /// Python has written to `__opts__`, as a state does to try another one out with `test`.
    has_set_opts: Cell<bool>,
}

pub(super) fn field<T: FromValue>(message: &Value, name: &str) -> Result<T> {
    T::from_value(message.get(name).unwrap_or_default()).context(|| format!("`{name}`"))
}

impl<'a> Frame<'a> {
    pub(super) fn new(scope: &'a Scope, host: &'a Host, step: Option<&'a Step<'a>>) -> Self {
        Self { scope, host, step, has_set_opts: Cell::new(false) }
    }

    /// Returns the scope for what Python calls, with any settings that it has changed.
    fn calling_scope(&self) -> Result<Scope> {
        if !self.has_set_opts.get() {
            return Ok(self.scope.clone());
        }
        // A dry run stays dry, whatever Python has written.
        let dry = Overrides::new()
            .set_some(RunSettings::TEST, self.scope.settings().run.test.then_some(true));
        Ok(self.scope.with_settings(self.scope.settings().with(&dry)?))
    }

    pub(super) fn answer(&self, verb: &str, question: &Value) -> Result<Value> {
        let get = |name| question.get(name).unwrap_or_default();
        let name = get("name").to_str();
        let kind = if get("kind") == "state" { Kind::State } else { Kind::Function };
        let args = || {
            let named = Args::from_map(&field(question, "kwargs")?).named;
            Ok::<_, salar_data::Error>(Args { positional: get("args").one_or_many(), named })
        };
        Ok(match verb {
            "function" => self.call(&name, args()?, get("built_in").is_truthy())?,
            "state" => map! { "value" => self.built_in_state(&name, args()?)? }.into(),
            "minion" => {
                let custom = Custom::of(self.scope);
                let test = Overrides::new()
                    .set_some(RunSettings::TEST, self.scope.settings().run.test.then_some(true));
                let manager =
                    custom.manager().with_settings(custom.manager().settings().with(&test)?);
                Frame::new(&manager, self.host, None).call(&name, args()?, false)?
            }
            "host" => Custom::of(self.scope).ask_host(question)?,
            "resource" => Custom::of(self.scope).resource_identity(),
            "resources" => Custom::of(self.scope).declared_resources()?,
            "minion_pillar" => Custom::of(self.scope).manager().pillar()?.into(),
            "find" => self.find(kind, &name, get("built_in").is_truthy()),
            "state_names" => Custom::of(self.scope).state_names()?.into(),
            "keywords" => salar_compile::keywords().collect(),
            "names" => self.scope.modules().list(kind).into_iter().map(|(name, _)| name).collect(),
            "read" => match (self.store(&get("store"))?, get("keys")) {
                (all, Value::None) => all.into(),
                (all, keys) => {
                    let entry = |key: &Value| Some((key.clone(), all.lookup(key)?));
                    keys.one_or_many().iter().filter_map(entry).collect::<Map>().into()
                }
            },
            "write" => {
                let store = self.store(&get("store"))?;
                if get("store") == "opts" {
                    self.has_set_opts.set(true);
                }
                match get("values").one_or_many().pop() {
                    Some(value) => store.insert(get("key"), value).into(),
                    None => store.remove(&get("key")).into(),
                }
            }
            "file" => self.file(&name)?.into(),
            "locate" => self.locate(&get("path").to_str())?.into(),
            "traverse" => {
                let found = keypath::get_by(&get("data"), &get("key"), &get("delimiter").to_str());
                found.into_iter().collect()
            }
            "load_yaml" => {
                yaml::load(&salar_data::Source::sensitive("the text", get("text").to_string()))?
            }
            "dump_yaml" => dump_yaml(&get("data"), &field(question, "options")?)?.into(),
            "log_level" => python_level(log::max_level()).into(),
            "log" => {
                let number: i32 = field(question, "level")?;
                let level =
                    Level::iter().find(|level| python_level(level.to_level_filter()) <= number);
                log::log!(level.unwrap_or(Level::Trace), "{}", get("text"));
                Value::None
            }
            other => bail!("salar does not answer `{other}`"),
        })
    }

    #[expect(clippy::disallowed_methods, reason = "Python sees the whole configuration")]
    fn store(&self, name: &Value) -> Result<Map> {
        match name.as_str() {
            Some("grains") => self.scope.grains(),
            Some("pillar") => self.scope.pillar(),
            _ => Ok(self.scope.settings().opts().clone()),
        }
    }

    fn call(&self, name: &str, args: Args, built_in: bool) -> Result<Value> {
        let fresh = Custom::of(self.scope).fresh_job()?;
        let (scope, host) = match &fresh {
            Some(job) => (Scope::clone(job), job.host()),
            None => (self.calling_scope()?, self.host),
        };
        let cx = Call::new(&scope, host, Caller::State);
        let in_place = name.starts_with("defaults.") || name.starts_with("slsutil.");
        let given = if in_place { args.positional.clone() } else { Vec::new() };
        let value = if built_in { cx.call_built_in(name, args) } else { cx.call(name, args) };
        let value = fresh.as_ref().map_or(Ok(()), |job| job.host().sync_changes()).and(value)?;
        // As in Salt, the status of the last command stands until the next.
        let retcode = Some(cx.retcode()).filter(|code| *code != 0 || name.starts_with("cmd."));
        Ok(map! { "value" => value, "retcode" => retcode, "args" => given }.into())
    }

    fn built_in_state(&self, name: &str, args: Args) -> Result<Map> {
        let Some(step) = self.step else { bail!("only a state can call `__states__`") };
        let Outcome { result, changes, comment, name, .. } =
            call_built_in_state(step, &self.calling_scope()?, name, args)?;
        Ok(map! { "name" => name, "result" => result, "changes" => changes, "comment" => comment })
    }

    /// Looks a function or a state up. Returns the file of a custom one, null for one that salar
    /// runs, or the reason why there is none.
    fn find(&self, kind: Kind, name: &str, built_in: bool) -> Value {
        let registry = self.scope.modules().built_in();
        let (module, function) = name.split_once('.').unwrap_or((name, ""));
        let own = || match kind {
            Kind::State if function == "mod_watch" && registry.has_reactions(module) => Ok(()),
            Kind::State => registry.state(module, function).map(drop),
            Kind::Function => registry.function(name).map(drop),
        };
        let custom = if built_in {
            Ok(None)
        } else {
            Custom::of(self.scope).find_anywhere(kind, module, function)
        };
        let file = |callee: Callee| map! { "file" => callee.file.name() }.into();
        let found = custom.and_then(|custom| match custom {
            Some(_) if self.scope.modules().is_forwarded(name) => Ok(Value::None),
            Some(callee) => Ok(file(callee)),
            None => own()
                .map(|()| Value::None)
                .map_err(|lack| Bridge.explain(self.scope, kind, name, lack)),
        });
        found.unwrap_or_else(|error| error.to_string().into())
    }

    fn file(&self, name: &str) -> Result<Map> {
        if let Some(file) = Custom::of(self.scope).installed_file(name) {
            // Python reads it itself, and so finds its compiled form.
            let module = file.module().map(|(folder, stem)| format!("installed/{folder}/{stem}"));
            let is_provider = Custom::of(self.scope).is_named_as_provider(&file);
            return Ok(
                map! { "name" => name, "path" => name, "module" => module, "is_provider" => is_provider },
            );
        }
        let files = Custom::of(self.scope).files()?;
        let file = files.iter().find(|file| file.name() == name);
        if let Some(stem) =
            Path::new(name).file_stem().filter(|_| file.is_none() && name.starts_with('/'))
        {
            // Only the files that `Custom::ext_pillar` names are asked for by their paths.
            let module = format!("_pillar/{}", stem.to_string_lossy());
            return self.read(name, name.as_ref(), Some(module));
        }
        self.fetch(file.ok_or_else(|| error!("salt://{name} has gone"))?)
    }

    /// Returns what `import` finds at a path with no ending. A folder need not have an
    /// `__init__.py`.
    fn locate(&self, path: &str) -> Result<Option<Map>> {
        let (files, package) = (Custom::of(self.scope).files()?, format!("{path}/__init__.py"));
        let at = |wanted: &str| files.iter().find(|file| file.path == wanted);
        match at(&package).or_else(|| at(&format!("{path}.py"))) {
            Some(file) => self.fetch(file).map(Some),
            None => Ok((files.iter().any(|file| Path::new(&*file.path).starts_with(path)))
                .then(|| map! { "name" => package, "path" => (), "text" => "" })),
        }
    }

    fn fetch(&self, file: &File) -> Result<Map> {
        let path = file.fetch(self.scope)?;
        let path = path.ok_or_else(|| error!("salt://{} has gone", file.name()))?;
        let read = self.read(
            &file.name(),
            &path,
            file.module().map(|(folder, stem)| format!("{folder}/{stem}")),
        )?;
        read.insert("is_provider", Custom::of(self.scope).is_named_as_provider(file));
        Ok(read)
    }

    fn read(&self, name: &str, path: &Path, module: Option<String>) -> Result<Map> {
        let text = String::from_utf8(self.host.read(path)?.unwrap_or_default());
        let text = Str::from(text.map_err(|_| error!("salt://{name} is not UTF-8"))?);
        Ok(
            map! { "name" => name, "path" => path.to_path_buf(), "text" => text, "module" => module },
        )
    }
}

fn dump_yaml(data: &Value, options: &Map) -> Result<String> {
    let mut style = yaml::Style::default();
    options.entries().iter().try_for_each(|(name, value)| style.set(&name.to_str(), value))?;
    yaml::dump(data, &style)
}

fn python_level(level: LevelFilter) -> i32 {
    match level {
        LevelFilter::Off => 100,
        LevelFilter::Error => 40,
        LevelFilter::Warn => 30,
        LevelFilter::Info => 20,
        LevelFilter::Debug => 10,
        LevelFilter::Trace => 1,
    }
}
