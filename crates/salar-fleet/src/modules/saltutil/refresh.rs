use salar_data::{Args, Map, Result, Value, map};
use salar_engine::{Arguments, Call, Function, Outcome, Plan, Session, State, Step};
use salar_host::HostMut;

use crate::minion::local;

/// The kinds of code that `sync_all` reports on.
const KINDS: [&str; 18] = [
    "grains",
    "modules",
    "resources",
    "states",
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
    "utils",
];
pub const GRAINS: usize = 0;
pub const MODULES: usize = 1;
pub const RESOURCES: usize = 2;
pub const STATES: usize = 3;

fn refresh(session: &Session) -> Result<()> {
    session.refresh_grains();
    session.refresh_pillar();
    local::refresh(session.opts())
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
        refresh(cx.session).map(|()| true.into())
    }
}

#[derive(Arguments)]
#[arg(
    refuse(
        extmod_whitelist = "salar copies no modules",
        extmod_blacklist = "salar copies no modules"
    ),
    inert(clean_pillar_cache = "The master keeps no compiled pillar to serve.")
)]
pub struct Options {
    /// The environments to look in. By default, `base`.
    saltenv: Option<String>,
    /// Refresh grains, pillar and resources afterwards.
    #[arg(default = true)]
    refresh: bool,
}

impl Options {
    /// The custom modules of a kind that salar can run.
    fn modules(&self, session: &Session, kind: &str) -> Result<Value> {
        for saltenv in self.saltenv.as_deref().unwrap_or("base").split(',') {
            for file in session.files().list(saltenv.trim(), &format!("_{kind}"))?.files {
                log::warn!("salar does not run salt://{file}");
            }
        }
        Ok(Vec::<Value>::new().into())
    }

    fn finish(&self, session: &Session, resources: bool) -> Result<()> {
        if self.refresh {
            refresh(session)?;
            resources
                .then(|| session.upstream().fire("resource_refresh", Map::new().into()))
                .transpose()?;
        }
        Ok(())
    }
}

/// Report the custom modules of one kind, and refresh.
#[derive(Arguments)]
pub struct Sync<const KIND: usize> {
    #[arg(flatten)]
    options: Options,
}

impl<const KIND: usize> Function for Sync<KIND> {
    fn call(self, cx: &Call) -> Result<Value> {
        let modules = self.options.modules(cx.session, KINDS[KIND])?;
        self.options.finish(cx.session, KIND == RESOURCES).map(|()| modules)
    }
}

/// Report the custom modules of every kind, refresh, and send the event `resource_refresh`.
#[derive(Arguments)]
pub struct SyncAll {
    #[arg(flatten)]
    options: Options,
}

impl Function for SyncAll {
    fn call(self, cx: &Call) -> Result<Value> {
        let all: Map = KINDS
            .iter()
            .map(|kind| Ok((*kind, self.options.modules(cx.session, kind)?)))
            .collect::<Result<_>>()?;
        self.options.finish(cx.session, true).map(|()| all.into())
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

    fn apply(&self, (): (), cx: &Step, _: &HostMut) -> Result<Outcome> {
        let Options { saltenv, refresh } = &self.options;
        let args = Args::new().with("saltenv", saltenv.clone()).with("refresh", *refresh);
        let changes = match cx.session.call(&format!("saltutil.{}", cx.chunk.function), args)? {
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
