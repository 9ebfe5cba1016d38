use salar_config::Role;
use salar_data::hash::Algorithm;
use salar_data::{Args, Arguments, Map, Result, Str, Value, map};
use salar_engine::source::CUSTOM_FOLDERS;
use salar_engine::{Call, Caller, Function, Outcome, Plan, Scope, State, Step};
use salar_host::{Attributes, HostMut};
use salar_python::{Custom, Offering};

use crate::minion::local;

/// The kinds of code that `sync_all` reports on.
const KINDS: [&str; 18] = [
    "grains",
    "modules",
    "resources",
    "states",
    "utils",
    "beacons",
    "clouds",
    "engines",
    "executors",
    "log_handlers",
    "matchers",
    "output",
    "proxymodules",
    "renderers",
    "returners",
    "sdb",
    "serializers",
    "thorium",
];
pub const GRAINS: usize = 0;
pub const MODULES: usize = 1;
pub const RESOURCES: usize = 2;
pub const STATES: usize = 3;
pub const UTILS: usize = 4;
pub const BEACONS: usize = 5;
pub const ENGINES: usize = 7;
pub const RENDERERS: usize = 13;
pub const RETURNERS: usize = 14;
pub const SDB: usize = 15;

fn refresh(scope: &Scope) -> Result<()> {
    scope.refresh_grains();
    scope.refresh_pillar();
    local::refresh(scope.settings())
}

/// Have the minion gather its grains, fetch its pillar and register its resources again. It returns when that is done.
#[derive(Arguments)]
#[arg(inert(
    wait = "It always waits.",
    timeout = "It waits for as long as a request to the master may take.",
    clean_cache = "The master keeps no compiled pillar to serve.",
    clean_pillar_cache = "The same.",
    refresh_pillar = "Grains and pillar are always refreshed together.",
))]
pub struct Refresh {}

impl Function for Refresh {
    fn call(self, cx: &Call) -> Result<Value> {
        refresh(cx).map(|()| true.into())
    }
}

#[derive(Arguments)]
#[arg(
    refuse(
        extmod_whitelist = "salar runs all the modules of the tree",
        extmod_blacklist = "salar runs all the modules of the tree"
    ),
    inert(clean_pillar_cache = "The master keeps no compiled pillar to serve.")
)]
pub struct Options {
    /// The environments to look in. By default, `base` and those that the top file uses.
    saltenv: Option<String>,
    /// Refresh grains, pillar and resources afterwards.
    #[arg(default = true)]
    refresh: bool,
}

impl Options {
    /// Returns the custom modules of a kind that are new or have changed since they were last
    /// reported.
    pub(crate) fn modules(&self, cx: &Call, kind: &str) -> Result<Value> {
        let (scope, folder) = (cx, format!("_{kind}"));
        let named = self.saltenv.iter().flat_map(|names| names.split(','));
        let mut environments: Vec<_> = named.map(|name| Str::from(name.trim())).collect();
        let hosted = Offering::HOSTED.into_iter().find(|offering| offering.folder() == folder);
        if !CUSTOM_FOLDERS.contains(&folder.as_str()) && hosted.is_none() {
            environments.extend(environments.is_empty().then(|| "base".into()));
            for saltenv in environments {
                for file in scope.files().list(&saltenv, &folder)?.files {
                    log::warn!("salar does not run salt://{file}");
                }
            }
            return Ok(Vec::<Value>::new().into());
        }
        // A master is given nothing by the top file.
        if environments.is_empty() && scope.settings().role == Role::Minion {
            scope.modules().custom().enter_top(scope)
        } else {
            scope.modules().custom().enter(scope, environments)
        }
        hosted.map_or(Ok(()), |offering| Custom::of(scope).include(offering))?;
        let mut now = Vec::new();
        for file in Custom::of(scope).files()?.iter().filter(|file| file.local.is_none()) {
            let Some(rest) = file.path.strip_prefix(&format!("{folder}/")) else { continue };
            let Some(copy) = scope.files().fetch(&file.saltenv, &file.path)? else { continue };
            let hash = Algorithm::Sha256.hex(&cx.host.read(copy)?.unwrap_or_default());
            now.push(format!("{hash} {kind}.{}", rest.trim_end_matches(".py").replace('/', ".")));
        }
        let (cache, records) =
            (cx.cache_folder(), cx.settings().process.cachedir.join("synced.v1"));
        let record = records.join(kind);
        let before = cx.host.read_text(&record)?.unwrap_or_default();
        if before != now.join("\n") {
            cache.make_folder(records, Attributes::default())?;
            cache.write(record, now.join("\n"))?;
        }
        now.retain(|line| !before.lines().any(|known| known == line));
        Ok(now.iter().filter_map(|line| Some(line.split_once(' ')?.1)).collect())
    }

    fn finish(&self, scope: &Scope, resources: bool) -> Result<()> {
        if self.refresh {
            refresh(scope)?;
            resources
                .then(|| scope.events().fire("resource_refresh", &Map::new().into()))
                .transpose()?;
        }
        Ok(())
    }
}

/// Report the new and changed custom modules of one kind, and refresh.
#[derive(Arguments)]
pub struct Sync<const KIND: usize> {
    #[arg(flatten)]
    options: Options,
}

impl<const KIND: usize> Function for Sync<KIND> {
    fn call(self, cx: &Call) -> Result<Value> {
        let modules = self.options.modules(cx, KINDS[KIND])?;
        self.options.finish(cx, KIND == RESOURCES).map(|()| modules)
    }
}

/// Report the new and changed custom modules of every kind, refresh, and send the event `resource_refresh`.
#[derive(Arguments)]
pub struct SyncAll {
    #[arg(flatten)]
    options: Options,
}

impl Function for SyncAll {
    fn call(self, cx: &Call) -> Result<Value> {
        let all: Map = KINDS
            .iter()
            .map(|kind| Ok((*kind, self.options.modules(cx, kind)?)))
            .collect::<Result<_>>()?;
        self.options.finish(cx, true).map(|()| all.into())
    }
}

/// Call the function of the same name.
#[derive(Arguments)]
pub struct Synced {
    /// Any text.
    #[arg(name = "name")]
    _name: Value,
    #[arg(flatten)]
    options: Options,
}

impl State for Synced {
    type Work = ();

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        Ok(Plan::change(
            (),
            Outcome::pending(format!("`saltutil.{}` would run", cx.chunk.function)),
        ))
    }

    fn apply(&self, (): (), cx: &Step, host: &HostMut) -> Result<Outcome> {
        let Options { saltenv, refresh } = &self.options;
        let args = Args::new().with("saltenv", saltenv.clone()).with("refresh", *refresh);
        let call = Call::changing(cx, host, Caller::State);
        let changes = match call.call(&format!("saltutil.{}", cx.chunk.function), args)? {
            Value::Map(all) => all,
            modules => map! { cx.chunk.function.trim_start_matches("sync_") => modules },
        };
        changes.edit(|kinds| kinds.retain(|_, modules| modules.is_truthy()));
        Ok(Outcome::success(if changes.is_empty() {
            "There was nothing to sync"
        } else {
            "Modules were synced"
        })
        .changes(changes))
    }
}
