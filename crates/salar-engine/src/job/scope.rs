//! The part of a job that its states, functions and templates may use.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use salar_config::{Config, RunSettings};
use salar_data::target::Subject;
use salar_data::{Args, ErrorKind, Map, Result, Source, Str, Value, ahead, bail, error};
use salar_host::{Host, OwnFiles};

use super::machine::{Origin, Pillar, Slot};
use super::templates::Templates;
use super::{Forward, Machine, Modules, Place, Shared};
use crate::history::Destination;
use crate::source::AnyFunction;
use crate::{
    Access, Call, Caller, FileServer, PillarRequest, Registry, RunOptions, SECRETS_IN_MINE,
};
use salar_host::Cancel;

/// How deeply functions, renderers and state runs may call each other.
const DEEPEST: usize = 32;

/// A scope is a job as one piece of its work sees it: with the settings, grains and pillar of one
/// run, for example. It is cheap to clone.
#[derive(Clone)]
pub struct Scope(pub(super) Arc<View>);

/// The data behind a [`Scope`].
#[derive(Clone)]
pub(super) struct View {
    job: Arc<Shared>,
    pub config: Arc<Config>,
    pub machine: Machine,
    pub modules: Arc<Modules>,
    /// Templates import from the file roots, or from the pillar roots while pillar is compiled.
    pub templates: Arc<Templates>,
    /// The copy of pillar that the SLS files of one run share.
    pub sls_pillar: Arc<OnceLock<Result<Map>>>,
    pub destination: Destination,
    /// The scope's runs are rehearsals or parts of something else, and tell of nothing but a refusal.
    pub is_silent: bool,
    /// How many state runs the scope is inside.
    depth: usize,
}

impl Scope {
    pub(super) fn new(job: Shared, config: Config, only: Option<Registry>, depth: usize) -> Self {
        let confined = only.map(|registry| Arc::new(job.modules.confined_to(registry)));
        Self(Arc::new(View {
            config: Arc::new(config),
            machine: job.machine.clone(),
            modules: confined.unwrap_or_else(|| job.modules.clone()),
            templates: Templates::new(job.files.clone()),
            sls_pillar: Arc::default(),
            destination: Destination::default(),
            is_silent: false,
            depth,
            job: Arc::new(job),
        }))
    }

    /// Returns the settings, with those of the run laid over the configuration.
    pub fn settings(&self) -> &Config {
        &self.0.config
    }

    /// Returns the machine that the job is about.
    pub fn machine(&self) -> &Machine {
        &self.0.machine
    }

    /// Returns the machine's id.
    pub fn id(&self) -> Str {
        self.machine().id.clone()
    }

    /// Returns the host that this process runs on, with no `runas` and no `umask`.
    pub fn host(&self) -> &Host {
        &self.job().host
    }

    /// Returns the file roots.
    pub fn files(&self) -> &dyn FileServer {
        self.job().files.server()
    }

    /// Returns a file of the roots as text. It is read once, and the renderer parses it once.
    pub fn source(&self, saltenv: &str, path: &str) -> Result<Option<Arc<Source>>> {
        self.job().files.get(saltenv, path, false)
    }

    /// Returns where a file of the roots can be read on this machine.
    pub(crate) fn locate(&self, saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
        self.job().files.locate(saltenv, path)
    }

    /// Returns a number that grows whenever the job may have changed the machine. What was read from
    /// a file holds at most until then.
    pub fn generation(&self) -> usize {
        self.job().files.generation()
    }

    /// Notes that the job may have changed the machine, and so the file roots too.
    pub(crate) fn next_generation(&self) {
        self.job().files.invalidate();
        self.0.templates.sources.invalidate();
    }

    /// Calls a function that changes nothing. To call any other, see [`Call::changing`].
    pub fn query(&self, name: &str, args: Args) -> Result<Value> {
        let built_in = self.modules().built_in().find_function(name);
        if built_in.is_some_and(|function| function.access() == Access::Changes) {
            let error = error!("`{name}` is marked as changing the machine");
            return Err(error.with_kind(ErrorKind::Internal));
        }
        Call::new(self, self.host(), Caller::State).call(name, args)
    }

    /// Puts a question or a change to the master's mine, and returns `None` if there is no master.
    pub fn mine(&self, request: Map) -> Result<Option<Value>> {
        ahead::needs_turn();
        if let (Place::Elsewhere(Some(refuse)), true) =
            (&self.machine().place, self.machine().is_absent)
        {
            refuse("mine.get", salar_data::Args::new())?;
        }
        let reply = self.job().upstream.mine(request)?;
        let secrets = reply.as_ref().and_then(|reply| reply.as_map()?.remove(SECRETS_IN_MINE));
        self.hide(secrets.unwrap_or_default().one_or_many().iter().map(Value::to_str));
        Ok(reply)
    }

    /// Returns the one `T` of this job, in which a module keeps what it has found out.
    pub fn cache<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.job().memory.get()
    }

    /// Returns the handle that writes to the cache folder, which even a dry run may do.
    pub fn cache_folder(&self) -> OwnFiles {
        OwnFiles::new(self.host(), &self.settings().process.cachedir)
    }

    /// Returns the switch that stops the job.
    pub fn cancel(&self) -> &Cancel {
        self.host().cancel()
    }

    /// Returns the user in whose name the job sends further jobs, if it has one.
    pub fn user(&self) -> Option<&Str> {
        self.job().user.as_ref()
    }

    /// Returns the id of the minion that asked for this job as a peer, which is Salt's `__pub_id`. It
    /// comes from the master, and never from an argument.
    pub fn asker(&self) -> Option<&Str> {
        self.job().asker.as_ref()
    }

    /// Hands `test` the machine as target expressions see it.
    pub fn as_subject<T>(&self, test: impl FnOnce(&Subject) -> T) -> Result<T> {
        Ok(test(&Subject {
            id: &self.id(),
            grains: &self.grains()?,
            pillar: &self.pillar()?,
            nodegroups: &self.settings().machine.nodegroups,
            resource: self.machine().resource(),
        }))
    }

    /// Returns the same scope with other settings.
    pub fn with_settings(&self, config: Config) -> Self {
        self.derive(|view| view.config = Arc::new(config))
    }

    /// Has sources and custom modules read again when next needed, since a state may have changed
    /// them.
    pub fn invalidate_sources(&self) {
        self.next_generation();
        self.modules().custom().forget_failures(self);
    }

    pub(super) fn job(&self) -> &Shared {
        &self.0.job
    }

    pub(crate) fn depth(&self) -> usize {
        self.0.depth
    }

    /// Returns the id that a master gave the job, if one did.
    pub fn jid(&self) -> Option<&Str> {
        self.job().jid.as_ref()
    }

    /// Returns a copy of this scope with `change` applied to it.
    pub(super) fn derive(&self, change: impl FnOnce(&mut View)) -> Self {
        let mut view = View::clone(&self.0);
        change(&mut view);
        Self(Arc::new(view))
    }

    pub(crate) fn destination(&self) -> &Destination {
        &self.0.destination
    }

    /// Returns the same scope, with its changes recorded there.
    pub(crate) fn recorded_in(&self, destination: Destination) -> Self {
        self.derive(|view| view.destination = destination)
    }

    /// Returns the same scope, with no events but refusals.
    pub(crate) fn silenced(&self) -> Self {
        self.derive(|view| view.is_silent = true)
    }

    /// Returns the way to another machine, if a function must run there.
    pub(crate) fn forwarder(&self, function: &str) -> Option<&Forward> {
        let Place::Elsewhere(Some(forward)) = &self.machine().place else { return None };
        let built_in = self.modules().built_in().find_function(function);
        built_in.is_none_or(|entry| entry.access() != Access::Pure).then_some(forward.as_ref())
    }

    /// Returns the scope of a state run inside this one.
    pub(crate) fn for_run(&self, RunOptions { settings, pillar }: RunOptions) -> Result<Self> {
        self.check_depth(self.depth())?;
        let imposed =
            if self.depth() == 0 { self.job().upstream.settings()? } else { Default::default() };
        // Nothing that a dry run starts is for real.
        let settings = settings.set_some(RunSettings::TEST, self.is_dry_run().then_some(true));
        let config = self.settings().with(&imposed.and(&settings))?;
        // Another machine must not choose which branch's code runs here.
        let saltenv = config.top.saltenv.clone().filter(|_| self.machine().is_here());
        self.modules().custom().enter(self, saltenv.into_iter().collect());

        let (outer, pillarenv) = (&self.machine().pillar, config.pillarenv());
        let is_special =
            pillar.is_some() || pillarenv.as_deref() != outer.request.pillarenv.as_deref();
        let own = match outer.origin {
            Origin::InProgress => None,
            Origin::Job | Origin::Run if !is_special => None,
            _ => Some(PillarRequest {
                pillarenv: pillarenv.map(|name| name.to_string()),
                overrides: pillar.unwrap_or_default(),
            }),
        };
        Ok(self.derive(|view| {
            if let Some(request) = own {
                view.machine.pillar =
                    Pillar { value: Slot::default(), request, origin: Origin::Run };
            }
            view.config = Arc::new(config);
            view.sls_pillar = Arc::default();
            view.depth += 1;
        }))
    }

    /// Returns the scope of a state that runs beside others. What its templates change stays its
    /// own.
    pub(crate) fn isolated(&self) -> Result<Self> {
        let grains = Slot::filled(self.grains()?.deep_copy()?);
        let pillar = Slot::filled(self.pillar()?.deep_copy()?);
        let config = Arc::new(self.settings().isolated()?);
        Ok(self.derive(|view| {
            view.machine.grains = grains;
            view.machine.pillar.value = pillar;
            view.config = config;
        }))
    }

    pub(crate) fn check_depth(&self, depth: usize) -> Result<()> {
        let runaway = &self.job().runaway;
        if depth >= DEEPEST || (depth > 1 && runaway.load(Ordering::Relaxed)) {
            ahead::effect();
            runaway.store(true, Ordering::Relaxed);
            bail!(
                "functions, renderers and state runs call each other more than {DEEPEST} levels deep"
            );
        }
        Ok(())
    }
}
