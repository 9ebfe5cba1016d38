//! What one job knows: its configuration, grains, pillar, files and modules.

mod compile;
mod grains;
mod lookup;
mod pillar;
mod secrets;
mod sources;
mod templates;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use salar_data::secrets::Secrets;
use salar_data::target::Managed;
use salar_data::{Args, Map, Result, Source, Str, Value, bail};
use salar_host::{Host, HostMut};
use sources::Sources;
pub use templates::Template;
use templates::Templates;

use crate::memory::Memory;
use crate::python::Python;
use crate::{Call, Caller, Event, Observer, PillarRequest, Registry, Upstream};

pub struct Setup {
    /// The minion's configuration, with its defaults filled in.
    pub opts: Map,
    pub registry: Registry,
    pub upstream: Arc<dyn Upstream>,
    pub host: Host,
    pub observer: Arc<dyn Observer>,
}

/// Cheap to clone. A function may re-enter the renderer and the engine through it.
#[derive(Clone)]
pub struct Session(Arc<View>);

/// What a state run, or the compilation of pillar, may see differently from the rest of its job.
#[derive(Clone)]
struct View {
    job: Arc<Job>,
    opts: Map,
    grains: Arc<Mutex<Option<Map>>>,
    pillar: Arc<Mutex<Option<Map>>>,
    pillar_request: PillarRequest,
    compiling_pillar: bool,
    /// Where templates import from: the file roots, or while pillar is compiled, its own.
    templates: Arc<Templates>,
    sls_pillar: Arc<OnceLock<Result<Map>>>,
    /// How many state runs this one is inside.
    depth: usize,
}

struct Job {
    registry: Registry,
    upstream: Arc<dyn Upstream>,
    files: Arc<Sources>,
    host: HostMut,
    observer: Arc<dyn Observer>,
    memory: Memory,
    /// The pillar of a run that asks for nothing special.
    pillar: Arc<Mutex<Option<Map>>>,
    pillar_request: PillarRequest,
    /// Set once calls nest too deeply, so that the calls above do not each try again.
    runaway: AtomicBool,
    elsewhere: Option<Elsewhere>,
    /// The first pillar was compiled before the job, so a state run compiles its own.
    seeded: AtomicBool,
    resource: Option<AsResource>,
    secrets: Secrets,
    python: Python,
    /// The job is for another machine, which is not trusted.
    foreign: bool,
}

/// What sets the job of a resource apart.
#[derive(Clone)]
pub struct AsResource {
    pub managed: Managed,
    /// All that it may call, if it runs here, where other functions would touch its manager.
    pub registry: Option<Registry>,
}

/// The functions that run on another machine than the one that renders.
pub struct Elsewhere {
    pub takes: fn(&str) -> bool,
    pub call: Box<Forward>,
}

type Forward = dyn Fn(&str, Args) -> Result<Value> + Send + Sync;

/// How deeply functions, renderers and state runs may call each other.
const DEEPEST: usize = 32;

impl Session {
    pub fn new(setup: Setup) -> Self {
        Self::with(setup, None, None, false)
    }

    /// A job that runs on the resource itself.
    pub fn of_resource(setup: Setup, resource: AsResource) -> Self {
        Self::with(setup, None, Some(resource), false)
    }

    fn with(
        Setup { opts, registry, upstream, host, observer }: Setup,
        elsewhere: Option<Elsewhere>,
        resource: Option<AsResource>,
        foreign: bool,
    ) -> Self {
        let files = Arc::new(Sources::new(upstream.clone(), &host, false));
        let templates = Templates::new(files.clone());
        let job = Arc::new(Job {
            registry,
            upstream,
            files,
            host: HostMut::new(host),
            observer,
            memory: Memory::default(),
            pillar: Arc::default(),
            pillar_request: PillarRequest { pillarenv: pillarenv(&opts), overrides: Map::new() },
            runaway: AtomicBool::new(false),
            elsewhere,
            seeded: AtomicBool::new(false),
            resource,
            secrets: Secrets::default(),
            python: Python::default(),
            foreign,
        });
        let (grains, pillar, pillar_request) =
            (Arc::default(), job.pillar.clone(), job.pillar_request.clone());
        Self(Arc::new(View {
            job,
            opts,
            grains,
            pillar,
            pillar_request,
            compiling_pillar: false,
            templates,
            sls_pillar: Arc::default(),
            depth: 0,
        }))
    }

    /// A job of its own for another machine, with the same roots: that machine's pillar, and what its templates render to.
    pub fn on_behalf_of(&self, id: &str, grains: Map, elsewhere: Option<Elsewhere>) -> Self {
        let resource = self.0.job.resource.clone().filter(|_| self.id() == id);
        self.another(id, grains, elsewhere, resource)
    }

    /// Starts a job of its own for a resource, with the same roots.
    pub fn for_resource(&self, id: &str, grains: Map, resource: AsResource) -> Self {
        self.another(id, grains, None, Some(resource))
    }

    /// Set when the job is a resource's.
    pub fn managed(&self) -> Option<&Managed> {
        self.0.job.resource.as_ref().map(|resource| &resource.managed)
    }

    fn another(
        &self,
        id: &str,
        grains: Map,
        elsewhere: Option<Elsewhere>,
        resource: Option<AsResource>,
    ) -> Self {
        let (job, opts) = (&self.0.job, self.opts().shallow_copy());
        opts.update(&salar_data::map! { "id" => id, "grains" => Map::new() });
        grains.insert("id", id);
        let (registry, upstream, observer) =
            (job.registry.clone(), job.upstream.clone(), job.observer.clone());
        let session = Self::with(
            Setup { opts, registry, upstream, host: self.host().clone(), observer },
            elsewhere,
            resource,
            true,
        );
        *session.0.grains.lock() = Some(grains);
        session.derive(|view| view.depth = self.0.depth)
    }

    /// The way to a function that must not run here. Pillar is always compiled here.
    pub(crate) fn forwarder(&self, function: &str) -> Option<&Forward> {
        let elsewhere = self.0.job.elsewhere.as_ref().filter(|_| !self.0.compiling_pillar)?;
        (elsewhere.takes)(function).then_some(&elsewhere.call)
    }

    fn derive(&self, change: impl FnOnce(&mut View)) -> Self {
        let mut view = View::clone(&self.0);
        change(&mut view);
        Self(Arc::new(view))
    }

    /// The session of a state run, with `settings` laid over the configuration and `overrides` over pillar.
    pub fn for_run(&self, settings: &Map, overrides: Option<Map>) -> Result<Self> {
        self.check_depth(self.0.depth)?;
        let opts = self.opts().shallow_copy();
        if self.0.depth == 0 {
            opts.update(&self.upstream().settings()?);
        }
        opts.update(settings);
        // Another machine must not choose which branch's code runs here.
        let saltenv = opts.get("saltenv").filter(|name| name.is_truthy() && !self.is_foreign());
        self.custom().enter(saltenv.map(|name| name.to_str()));
        let pillarenv = pillarenv(&opts);
        Ok(self.derive(|view| {
            if overrides.is_some() || pillarenv != view.pillar_request.pillarenv {
                view.pillar = Arc::default();
                view.pillar_request =
                    PillarRequest { pillarenv, overrides: overrides.unwrap_or_default() };
            }
            if view.job.seeded.load(Ordering::Relaxed)
                && Arc::ptr_eq(&view.pillar, &view.job.pillar)
            {
                view.pillar = Arc::default();
            }
            view.opts = opts;
            view.sls_pillar = Arc::default();
            view.depth += 1;
        }))
    }

    /// A session for a state that runs beside others: what its templates change stays its own.
    pub(crate) fn isolated(&self) -> Result<Self> {
        let own = |map: Map| map.deep_copy().map(|copy| Arc::new(Mutex::new(Some(copy))));
        let (grains, pillar, opts) =
            (own(self.grains()?)?, own(self.pillar()?)?, self.opts().deep_copy()?);
        Ok(self.derive(|view| (view.grains, view.pillar, view.opts) = (grains, pillar, opts)))
    }

    /// The session of one custom state, which reads `test` and may change its `__opts__`.
    pub(crate) fn with_test(&self, test: bool) -> Self {
        let opts = self.opts().shallow_copy();
        opts.insert("test", test);
        self.derive(|view| view.opts = opts)
    }

    /// The session of custom grains, which come before pillar.
    pub(crate) fn gathering(&self, core: Map) -> Self {
        self.seeing_pillar(Map::new()).derive(|view| view.grains = Arc::new(Mutex::new(Some(core))))
    }

    pub(crate) fn check_depth(&self, depth: usize) -> Result<()> {
        let runaway = &self.0.job.runaway;
        if depth >= DEEPEST || (depth > 1 && runaway.load(Ordering::Relaxed)) {
            runaway.store(true, Ordering::Relaxed);
            bail!(
                "functions, renderers and state runs call each other more than {DEEPEST} levels deep"
            );
        }
        Ok(())
    }

    /// Tells whoever is watching the job.
    pub fn notify(&self, event: Event) {
        self.relay(0, event);
    }

    /// Passes on an event of a run that is `depth` levels inside this one.
    pub fn relay(&self, depth: usize, event: Event) {
        event.redacted(|event| self.0.job.observer.observe(self.0.depth + depth, event));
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
        self.opts().is_on(name)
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

    /// Where grains that states set are kept: beside the configuration, or else in the cache.
    pub fn grains_file(&self) -> PathBuf {
        self.config_dir().unwrap_or_else(|| self.cache_dir()).join("grains")
    }

    pub fn registry(&self) -> &Registry {
        let own = self.0.job.resource.as_ref().and_then(|resource| resource.registry.as_ref());
        own.filter(|_| !self.0.compiling_pillar).unwrap_or(&self.0.job.registry)
    }

    pub fn upstream(&self) -> &dyn Upstream {
        self.0.job.upstream.as_ref()
    }

    pub fn host(&self) -> &Host {
        &self.0.job.host
    }

    /// The file roots.
    pub fn files(&self) -> &dyn crate::FileServer {
        self.0.job.files.server()
    }

    /// A file of the roots as text, read once. The renderer parses each such source once.
    pub fn source(&self, saltenv: &str, path: &str) -> Result<Option<Arc<Source>>> {
        self.0.job.files.get(saltenv, path)
    }

    /// A state may have written to the file roots, so sources are read again when next asked for.
    pub(crate) fn invalidate_sources(&self) {
        self.0.job.files.invalidate();
        self.python().forget_failures();
    }

    /// The live grains. They are gathered when asked for, so do not list them without need.
    pub fn grains(&self) -> Result<Map> {
        remembered(&self.0.grains, || grains::gather(self))
    }

    /// Forgets the grains, so that they are gathered and their files read again.
    pub fn refresh_grains(&self) {
        *self.0.grains.lock() = None;
        self.python().forget_grains();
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

fn pillarenv(opts: &Map) -> Option<String> {
    let setting = |name| opts.get(name).filter(Value::is_truthy);
    let from_saltenv = || setting("pillarenv_from_saltenv").and(setting("saltenv"));
    setting("pillarenv").or_else(from_saltenv).map(|name| name.to_string())
}
