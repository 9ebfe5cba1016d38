//! What one job knows: its configuration, grains, pillar, files and modules.

mod grains;
mod sources;
mod templates;

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use salar_data::{Args, Map, Result, Source, Str, Value};
use salar_host::{Host, HostMut};
use sources::Sources;
pub use templates::Template;

use crate::memory::Memory;
use crate::{Call, Caller, PillarRequest, Registry, Upstream};

pub struct Setup {
    /// The minion's configuration, with its defaults filled in.
    pub opts: Map,
    pub registry: Registry,
    pub upstream: Arc<dyn Upstream>,
    pub host: Host,
}

/// Cheap to clone. A function may re-enter the renderer and the engine through it.
#[derive(Clone)]
pub struct Session(Arc<View>);

/// What a state run, or the compilation of pillar, may see differently from the rest of its job.
struct View {
    job: Arc<Job>,
    opts: Map,
    grains: Mutex<Option<Map>>,
    pillar: Mutex<Option<Map>>,
    pillar_request: PillarRequest,
    sources: Arc<Sources>,
}

struct Job {
    registry: Registry,
    upstream: Arc<dyn Upstream>,
    host: HostMut,
    memory: Memory,
}

impl Session {
    pub fn new(Setup { opts, registry, upstream, host }: Setup) -> Result<Self> {
        let sources = Arc::new(Sources::new(upstream.clone(), &host));
        let job = Arc::new(Job {
            registry,
            upstream,
            host: HostMut::new(host),
            memory: Memory::default(),
        });
        let pillar_request = PillarRequest::default();
        let (grains, pillar) = Default::default();
        Ok(Self(Arc::new(View { job, opts, grains, pillar, pillar_request, sources })))
    }

    pub fn opts(&self) -> &Map {
        &self.0.opts
    }

    /// A setting as text, unless it is null.
    pub fn setting(&self, name: &str) -> Option<Str> {
        self.opts().get(name).filter(|value| !value.is_none()).map(|value| value.to_str())
    }

    /// Whether a setting is on.
    pub fn flag(&self, name: &str) -> bool {
        self.opts().get(name).is_some_and(|value| value.is_truthy())
    }

    pub fn id(&self) -> Str {
        self.setting("id").unwrap_or_default()
    }

    /// The environment for a `salt://` path when nothing else names one.
    pub fn saltenv(&self) -> Str {
        self.setting("saltenv").unwrap_or_else(|| "base".into())
    }

    pub fn cache_dir(&self) -> PathBuf {
        self.setting("cachedir").unwrap_or_default().as_str().into()
    }

    /// The folder of the `minion` and `grains` files. `salar apply` has none.
    pub fn config_dir(&self) -> Option<PathBuf> {
        self.setting("config_dir").map(|folder| folder.as_str().into())
    }

    pub fn registry(&self) -> &Registry {
        &self.0.job.registry
    }

    pub fn host(&self) -> &Host {
        &self.0.job.host
    }

    /// The file roots.
    pub fn files(&self) -> &dyn crate::FileServer {
        self.0.sources.server()
    }

    /// A file of the roots as text, read once. The renderer parses each such source once.
    pub fn source(&self, saltenv: &str, path: &str) -> Result<Option<Arc<Source>>> {
        self.0.sources.get(saltenv, path)
    }

    /// The live grains. They are gathered when asked for, so do not list them without need.
    pub fn grains(&self) -> Result<Map> {
        remembered(&self.0.grains, || grains::gather(self))
    }

    /// Forgets the grains, so that they are gathered and their files read again.
    pub fn refresh_grains(&self) {
        *self.0.grains.lock() = None;
    }

    /// The live pillar, compiled when first asked for.
    pub fn pillar(&self) -> Result<Map> {
        remembered(&self.0.pillar, || self.compile_pillar(&self.0.pillar_request))
    }

    /// What [`Session::pillar`] is compiled from.
    pub fn pillar_request(&self) -> &PillarRequest {
        &self.0.pillar_request
    }

    /// Compiles pillar afresh, and leaves the live one alone.
    pub fn compile_pillar(&self, request: &PillarRequest) -> Result<Map> {
        self.0.job.upstream.pillar(self, request)
    }

    pub fn refresh_pillar(&self) {
        *self.0.pillar.lock() = None;
    }

    /// Calls a function for a state or for the engine. A function uses [`Call::call`].
    pub fn call(&self, name: &str, args: Args) -> Result<Value> {
        Call::new(self, &self.0.job.host, Caller::State).call(name, args)
    }

    /// The one `T` of this job, for a module's caches.
    pub fn shared<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.0.job.memory.get()
    }
}

/// The lock is not held meanwhile: `make` may come back for the same value.
fn remembered(slot: &Mutex<Option<Map>>, make: impl FnOnce() -> Result<Map>) -> Result<Map> {
    if let Some(map) = slot.lock().clone() {
        return Ok(map);
    }
    let map = make()?;
    Ok(slot.lock().get_or_insert(map).clone())
}
