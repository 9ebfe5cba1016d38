//! A job is one call from a user, with all that it has fetched and decrypted.
//!
//! Whoever starts the call holds the [`Job`]. Its states, functions and templates get a [`Scope`].

mod events;
mod grains;
mod machine;
mod memory;
mod modules;
mod pillar;
mod scope;
mod secrets;
mod sources;
mod stored;
mod templates;
mod tree;

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use events::{Event, Events, Observer};
pub use machine::{Forward, Machine, Place};
pub(crate) use memory::Memory;
pub use modules::{Catalog, Modules, is_file_of_built_in};
pub use pillar::{PillarCompiler, PillarLayer};
use salar_config::{Config, MachineSettings, Overrides};
use salar_data::secrets::{Secrets, found_in};
use salar_data::target::Managed;
use salar_data::{Args, Map, Result, Str};
use salar_host::{Cancel, Change, Host, Journal, Unsynced};
pub use scope::Scope;
use sources::Sources;
pub use templates::Template;
pub use tree::top_matches;

use crate::source::AnyFunction;
use crate::{Access, Call, Caller, InDryRun, Output, Registry, Returned, Upstream};

/// The parts that a job is made of.
pub struct Setup {
    pub config: Config,
    pub modules: Modules,
    pub upstream: Arc<dyn Upstream>,
    pub host: Host,
    pub observer: Arc<dyn Observer>,
}

/// The facts that only some jobs have.
#[derive(Default)]
pub struct JobOptions {
    /// The id that a master gave the job.
    pub jid: Option<Str>,
    /// The user in whose name the job sends further jobs.
    pub user: Option<Str>,
    /// The minion that asked for the job as a peer, by the signed word of the master.
    pub asker: Option<Str>,
    /// The pillar that the minion already has. A state run still compiles its own.
    pub cached_pillar: Option<Map>,
    /// The resource that this machine is, if the job reached it as one.
    pub resource: Option<Managed>,
    /// The switch that stops the job.
    pub cancel: Cancel,
}

/// A machine other than this one, for which a job is done here. It is not trusted.
#[derive(Default)]
pub struct OtherMachine<'a> {
    pub id: &'a str,
    pub grains: Map,
    /// The way to run a function there. Without one, every function runs here.
    pub forward: Option<Arc<Forward>>,
    /// The resource that the machine is, if it is one.
    pub resource: Option<Managed>,
    /// All that the job may call, because other functions would touch this machine.
    pub confined_to: Option<Registry>,
    /// The machine is only imagined, so `forward` gets the questions for its master too, and refuses them.
    pub is_absent: bool,
}

/// The data that all the scopes of one job share.
struct Shared {
    /// Every module, including those that a confined scope does not see. Pillar may use them all.
    modules: Arc<Modules>,
    upstream: Arc<dyn Upstream>,
    files: Arc<Sources>,
    host: Host,
    observer: Arc<dyn Observer>,
    /// The machine as the job found it, with the pillar of a run that asks for nothing special.
    machine: Machine,
    /// All that must be hidden. The jobs that this one does for other machines add to it.
    secrets: Secrets,
    /// The part of the secrets that was decrypted or fetched from a secret store.
    decrypted: Secrets,
    jid: Option<Str>,
    user: Option<Str>,
    asker: Option<Str>,
    memory: Memory,
    /// The flag is set once calls nest too deeply, so that the calls above do not each try again.
    runaway: AtomicBool,
}

impl Shared {
    /// Returns the data of another job that has the same caller and secrets, and remembers nothing.
    fn sharing(&self, upstream: Arc<dyn Upstream>) -> Self {
        Self {
            modules: self.modules.clone(),
            upstream,
            files: self.files.clone(),
            host: self.host.clone(),
            observer: self.observer.clone(),
            machine: self.machine.clone(),
            secrets: self.secrets.clone(),
            decrypted: self.decrypted.clone(),
            jid: self.jid.clone(),
            user: self.user.clone(),
            asker: self.asker.clone(),
            memory: Memory::default(),
            runaway: AtomicBool::new(false),
        }
    }
}

/// A job is one call from a user. It offers all that its [`Scope`] does, and clones are the same
/// job.
#[derive(Clone)]
pub struct Job(Scope);

impl Deref for Job {
    type Target = Scope;

    fn deref(&self) -> &Scope {
        &self.0
    }
}

/// The journal of a job. It writes each change to the log, and has them all synced in the end.
struct ChangeLog {
    host: Host,
    unsynced: Unsynced,
    observer: Arc<dyn Observer>,
    secrets: Secrets,
}

impl Journal for ChangeLog {
    fn record(&self, change: Change) -> Result<()> {
        log::debug!("changing the machine: {change}");
        // What is moved may take the place of a file that must stay whole.
        if matches!(change, Change::Move { from, .. } if self.unsynced.has_content_in(from)) {
            self.sync()?;
        }
        self.unsynced.note(change);
        Ok(())
    }

    fn progress(&self, line: &str) {
        // One line of a longer secret, such as a key, would not be found by itself.
        let is_secret = self.secrets.list().iter().any(|secret| secret.contains(line));
        if !is_secret && !crate::run::is_quiet() {
            self.observer.observe(1, Event::Progress(&self.secrets.redact(line)));
        }
    }

    fn syncs(&self) -> bool {
        true
    }

    fn sync(&self) -> Result<()> {
        self.unsynced.sync(&self.host)
    }
}

impl Job {
    /// Starts a job on this machine.
    pub fn new(setup: Setup, options: JobOptions) -> Self {
        let Setup { mut config, modules, upstream, host, observer } = setup;
        let JobOptions { jid, user, asker, cached_pillar, resource, cancel } = options;
        let host = host.with_cancel(cancel);
        let secrets = Secrets::of(config.secrets().list());
        if let Some(jid) = &jid {
            config = config.showing_jid(jid);
        }
        let mut machine = Machine::new(&config, Place::Here, resource);
        if let Some(pillar) = cached_pillar {
            secrets.add(found_in(&pillar.clone().into()));
            machine.pillar = machine.pillar.cached(pillar);
        }
        let shared = Shared {
            modules: Arc::new(modules),
            files: Arc::new(Sources::new(upstream.clone(), &host, false)),
            upstream,
            host: host.with_journal(Arc::new(ChangeLog {
                host: host.clone(),
                unsynced: Unsynced::default(),
                observer: observer.clone(),
                secrets: secrets.clone(),
            })),
            observer,
            machine,
            secrets,
            decrypted: Secrets::default(),
            jid,
            user,
            asker,
            memory: Memory::default(),
            runaway: AtomicBool::new(false),
        };
        Self(Scope::new(shared, config, None, 0))
    }

    /// Starts a job for another machine, with the roots of `outer`. It compiles that machine's
    /// pillar, and renders templates as they would render there.
    pub fn for_other(outer: &Scope, other: OtherMachine) -> Result<Self> {
        let OtherMachine { id, grains, forward, resource, confined_to, is_absent } = other;
        let identity = Overrides::new().set(MachineSettings::ID, id);
        let config = outer.settings().with(&identity.set(MachineSettings::GRAINS, Map::new()))?;
        grains.insert("id", id);
        let mut machine = Machine::new(&config, Place::Elsewhere(forward), resource);
        machine.grains = machine::Slot::filled(grains);
        machine.is_absent = is_absent;
        let job = outer.job();
        let files = Arc::new(Sources::new(job.upstream.clone(), &job.host, false));
        let shared = Shared { files, machine, ..job.sharing(job.upstream.clone()) };
        Ok(Self(Scope::new(shared, config, confined_to, outer.depth())))
    }

    /// Starts a job for another machine that runs no code: neither a function that is not pure, even in pillar,
    /// nor a tree's Python. Such a call fails, and `refuse` gives the error. The roots of `outer` must not change meanwhile.
    pub fn sealed(outer: &Scope, id: &str, grains: Map, refuse: Arc<Forward>) -> Result<Self> {
        let job = Self::for_other(
            outer,
            OtherMachine {
                id,
                grains,
                forward: Some(refuse),
                is_absent: true,
                ..OtherMachine::default()
            },
        )?;
        Ok(Self(job.derive(|view| {
            view.machine.is_sealed = true;
            view.templates = outer.0.templates.clone();
        })))
    }

    /// Starts a job on the machine of `outer` that knows nothing yet, and whose upstream `wrap` gives.
    pub(crate) fn afresh(
        outer: &Scope,
        wrap: impl FnOnce(Arc<dyn Upstream>) -> Arc<dyn Upstream>,
    ) -> Self {
        let job = outer.job();
        let upstream = wrap(job.upstream.clone());
        let shared = Shared {
            files: Arc::new(Sources::new(upstream.clone(), &job.host, false)),
            machine: Machine::new(
                outer.settings(),
                Place::Here,
                outer.machine().resource().cloned(),
            ),
            ..job.sharing(upstream)
        };
        Self(Scope::new(shared, outer.settings().clone(), None, outer.depth()))
    }

    /// Returns the same job with other settings.
    pub fn with_settings(&self, config: Config) -> Self {
        Self(self.0.with_settings(config))
    }

    /// Calls a function as the job's own work, and returns what its caller may see.
    pub fn call(&self, name: &str, args: Args) -> Result<Returned> {
        let built_in = self.modules().built_in().find_function(name);
        self.leave(name, built_in.map(|it| it as _), args, |cx, args| cx.output_of(name, args))
    }

    /// Calls a function that is in none of the job's modules, such as a runner, as
    /// [`Job::call`] does.
    pub fn call_entry(&self, name: &str, entry: &dyn AnyFunction, args: Args) -> Result<Returned> {
        self.leave(name, Some(entry), args, |cx, args| cx.enter(name, entry, args))
    }

    /// Makes a call and prepares its return. This is the one place where a return leaves its job,
    /// on the way to its caller.
    fn leave(
        &self,
        name: &str,
        built_in: Option<&dyn AnyFunction>,
        args: Args,
        call: impl FnOnce(&Call, Args) -> Result<Output>,
    ) -> Result<Returned> {
        self.hide(self.modules().built_in().secret_arguments(name, &args));
        let unmask = args.get("unmask").and_then(|unmask| unmask.as_bool()) == Some(true);
        let cx = Call::new(self, self.host(), Caller::Job);
        let (output, synced) = (call(&cx, args), self.host().sync_changes());
        let output = output
            .and_then(|output| synced.map(|()| output))
            .map_err(|error| error.redacted(self.secrets()))?;
        let ended = secrets::Ended {
            // A tree's own function is as likely to read as a command is.
            access: built_in.map_or(Access::Reads, AnyFunction::access),
            in_dry_run: built_in.map_or(InDryRun::Runs, AnyFunction::in_dry_run),
            failed: cx.retcode() != 0,
            unmask,
        };
        Ok(Returned { output: self.for_caller(name, ended, output), retcode: cx.retcode() })
    }
}
