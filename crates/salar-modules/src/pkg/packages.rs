//! This machine's packages, as states and functions see them, and what a run remembers of them.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use salar_data::{Error, Map, Result, Value, bail, error};
use salar_engine::{Call, Caller, Chunk, Outcome, Scope, Step};
use salar_host::{Command, Host, HostMut, Note};

use super::apt::Apt;
use super::dnf::Dnf;
use super::inventory::{Inventory, changes};
use super::keeper;
use super::manager::{Manager, Offer, Pick, Target};
use super::options::{Options, Repositories};
use super::request::{Request, Wanted};
use super::version::MatchOptions;
use crate::fetch::{Download, Fetcher};
use crate::support::{Program, machine};

/// A file's inode, size and time of change.
type Stamp = Option<(u64, u64, i64, i64)>;

#[derive(Default)]
struct Cache {
    inventory: Mutex<CachedInventory>,
    refreshed: AtomicBool,
}

#[derive(Default)]
struct CachedInventory {
    database: Vec<PathBuf>,
    inventory: Option<(Vec<Stamp>, Arc<Inventory>)>,
}

/// `Packages` gives access to this machine's packages, and the manager that changes them.
pub struct Packages<'a> {
    pub scope: &'a Scope,
    pub host: &'a Host,
    pub manager: &'static dyn Manager,
    cache: Arc<Cache>,
    /// The state at work. Its changes go through the tree's own `pkg.install` and `pkg.remove`, if there are any.
    state: Option<&'a Chunk>,
}

/// The result of running the package manager, which may have changed packages even if it failed.
pub struct Transaction {
    pub before: Arc<Inventory>,
    pub after: Arc<Inventory>,
    pub changes: Map,
    /// The changes have the packages one level down, as Salt reports a purge with apt.
    pub is_nested: bool,
    pub failure: Option<Error>,
}

impl<'a> Packages<'a> {
    /// Chooses the manager by the setting `providers:pkg`, or else by the grain `os_family`.
    pub fn new(scope: &'a Scope, host: &'a Host) -> Result<Self> {
        let chosen = match scope.settings().modules.providers.get("pkg") {
            Some(provider) => provider,
            None => scope.grains()?.get("os_family").unwrap_or_default(),
        };
        let manager: &dyn Manager = match chosen.to_str().as_str() {
            "Debian" | "aptpkg" => &Apt,
            "RedHat" | "yumpkg" => &Dnf,
            "Suse" | "zypperpkg" => &super::zypper::Zypper,
            other => {
                let error = error!(
                    "salar manages packages with apt, dnf and zypper, not those of `{other}`"
                );
                return Err(error.hint("install Salt, and salar runs its module for this system"));
            }
        };
        Ok(Self { scope, host, manager, cache: scope.cache(), state: None })
    }

    /// Works like [`Packages::new`], for a state that is about to change packages.
    pub fn for_state(cx: &'a Step, host: &'a Host) -> Result<Self> {
        Ok(Self { state: Some(cx.chunk), ..Self::new(cx, host)? })
    }

    /// Has the tree's own function change the packages, if it has one and a state is at work.
    fn overridden(
        &self,
        function: &str,
        host: &HostMut,
        targets: &[Target],
    ) -> Result<Option<Transaction>> {
        let Some(state) = self.state else { return Ok(None) };
        if self.scope.modules().custom().function(self.scope, function)?.is_none() {
            return Ok(None);
        }
        let args = super::overriding::arguments(state, targets);
        self.transact(|| {
            Call::changing(self.scope, host, Caller::State).call(function, args.clone()).map(drop)
        })
        .map(Some)
    }

    /// Returns the installed packages. They are read again only when the database has changed.
    pub fn inventory(&self) -> Result<Arc<Inventory>> {
        let mut cached = self.cache.inventory.lock();
        if cached.database.is_empty() {
            cached.database = self.manager.database(self.host)?;
        }
        // Merely reading rpm's database touches its empty log.
        let stamp = |path| {
            let file = self.host.stat(path).ok()?.filter(|file| file.len() > 0)?;
            Some((file.ino(), file.len(), file.mtime(), file.mtime_nsec()))
        };
        let stamps: Vec<_> = cached.database.iter().map(stamp).collect();
        if let Some((seen, inventory)) = &cached.inventory
            && *seen == stamps
            && stamps.iter().any(Option::is_some)
        {
            return Ok(inventory.clone());
        }
        let inventory = Arc::new(self.manager.read(self)?);
        cached.inventory = Some((stamps, inventory.clone()));
        Ok(inventory)
    }

    /// Returns the requests under the names that the inventory uses.
    pub fn normalize(&self, mut requests: Vec<Request>) -> Result<Vec<Request>> {
        let inventory = self.inventory()?;
        for request in &mut requests {
            if request.is_group() {
                return Err(error!("`{}` is a group, which can only be installed", request.name)
                    .hint("name its packages"));
            }
            let plain = self.manager.plain_name(&request.name, &inventory.architecture).len();
            request.name.truncate(plain);
        }
        let mut seen = BTreeSet::new();
        if let Some(twice) = requests.iter().find(|request| !seen.insert(&request.name)) {
            bail!("the package `{}` is listed twice", twice.name);
        }
        Ok(requests)
    }

    /// Refreshes the package index if `asked`, or by default if this run has not yet.
    pub fn refresh(&self, asked: Option<bool>, from: &Repositories) -> Result<()> {
        if asked.unwrap_or_else(|| !self.cache.refreshed.load(Relaxed)) {
            self.refresh_now(from, false)?;
        }
        Ok(())
    }

    /// Refreshes the package index, and returns the manager's report.
    pub fn refresh_now(&self, from: &Repositories, strict: bool) -> Result<Value> {
        let report = self.manager.refresh(self, from, strict)?;
        self.cache.refreshed.store(true, Relaxed);
        Ok(report)
    }

    /// Makes the next installation refresh the index, which a change to the repositories has outdated.
    pub fn invalidate_index(&self) {
        self.cache.refreshed.store(false, Relaxed);
    }

    /// Returns what the repositories have of each of `names` that they know.
    pub fn offers(&self, names: &[&str], from: &Repositories) -> Result<BTreeMap<String, Offer>> {
        if names.is_empty() { Ok(BTreeMap::new()) } else { self.manager.offers(self, names, from) }
    }

    /// Returns the candidates of those among `names` that are absent or older.
    pub fn newer(&self, names: &[&str], from: &Repositories) -> Result<BTreeMap<String, String>> {
        let (inventory, order) = (self.inventory()?, self.manager.order());
        let newer = |(name, offer): (String, Offer)| {
            let candidate = offer.candidate?;
            let older = inventory.versions(&name).iter().all(|it| order(it, &candidate).is_lt());
            older.then_some((name, candidate))
        };
        Ok(self.offers(names, from)?.into_iter().filter_map(newer).collect())
    }

    /// Chooses the version or fetches the file that each request asks for.
    pub fn targets(
        &self,
        requests: &[Request],
        fetcher: &Fetcher,
        download: &Download,
        matching: MatchOptions,
        from: &Repositories,
    ) -> Result<Vec<Target>> {
        let versioned = requests.iter().filter(|it| matches!(it.wanted, Wanted::Version(_)));
        let offers = self.offers(&versioned.map(|it| &*it.name).collect::<Vec<_>>(), from)?;
        let matching = MatchOptions { allow_updates: false, ..matching };
        let target = |Request { name, wanted }: &Request| {
            let pick = match wanted {
                Wanted::Any | Wanted::Latest => Pick::Candidate,
                Wanted::File(address) => {
                    Pick::File(fetcher.file(&fetcher.origin(address)?, download)?)
                }
                Wanted::Version(constraint) => {
                    let offered = offers.get(name).map_or(&[][..], |offer| &offer.versions);
                    let fits =
                        |it: &&String| constraint.accepts(it, self.manager.order(), matching);
                    Pick::Version(offered.iter().find(fits).cloned().ok_or_else(
                        || match offered {
                            [] => error!("no repository has the package `{name}`"),
                            _ => error!(
                                "no version of `{name}` matches `{}`; the repositories have {}",
                                constraint.text,
                                offered.join(", ")
                            ),
                        },
                    )?)
                }
            };
            Ok(Target { name: name.clone(), pick, again: false })
        };
        requests.iter().map(target).collect()
    }

    /// Runs `work`, and compares the installed packages before and after it.
    pub fn transact(&self, work: impl FnOnce() -> Result<()>) -> Result<Transaction> {
        keeper::announce(self, &[]);
        let before = self.inventory()?;
        let failure = work().err();
        self.cache.inventory.lock().inventory = None;
        let after = self.inventory()?;
        Ok(Transaction {
            changes: changes(&before.installed, &after.installed),
            is_nested: false,
            before,
            after,
            failure,
        })
    }

    /// Installs packages. Holds that are in the way may be lifted, and are then put back.
    pub fn install(
        &self,
        host: &HostMut,
        targets: &[Target],
        how: &Options,
    ) -> Result<Transaction> {
        keeper::announce(self, targets);
        if let Some(done) = self.overridden("pkg.install", host, targets)? {
            return Ok(done);
        }
        self.manager.prepare_install(self, host, how)?;
        let lifts = self.manager.lifts_holds(how);
        let holds = if lifts { self.manager.holds(self)? } else { BTreeSet::new() };
        let held: Vec<_> =
            targets.iter().map(|it| &*it.name).filter(|it| holds.contains(*it)).collect();
        let set_hold =
            |hold| if held.is_empty() { Ok(()) } else { self.manager.set_hold(host, &held, hold) };
        let done = self.transact(|| {
            set_hold(false)?;
            let installed = self.manager.install(self, host, targets, how);
            installed.and(set_hold(true))
        })?;
        for Target { name, .. } in targets.iter().filter(|it| it.again && done.failure.is_none()) {
            let change =
                super::inventory::change(done.before.version(name), done.after.version(name));
            done.changes.insert(name, change);
        }
        Ok(done)
    }

    /// Removes packages, and with `purge` also their configuration.
    pub fn remove(
        &self,
        host: &HostMut,
        targets: &[Target],
        purge: bool,
        how: &Options,
    ) -> Result<Transaction> {
        keeper::announce(self, targets);
        if purge && self.manager.has_selections() {
            host.note(Note::Irreversible(
                "the configuration and the data that a purge deletes are gone",
            ));
        }
        let mut done =
            match self.overridden(if purge { "pkg.purge" } else { "pkg.remove" }, host, targets)? {
                Some(done) => done,
                None => self.transact(|| self.manager.remove(self, host, targets, purge, how))?,
            };
        if purge {
            done.changes = self.manager.purge_changes(&done);
            done.is_nested = self.manager.has_selections();
        }
        Ok(done)
    }

    /// Builds a command that changes packages. Inside a service it gets a scope of its own, so that it
    /// survives when a package restarts that service.
    pub fn transaction_command(&self, argv: &[String], how: &Options) -> Command {
        let scoped = self.host.env("INVOCATION_ID").is_some()
            && self.host.uid() == 0
            && self.scope.settings().modules.systemd_scope
            && machine::runs_systemd(self.host);
        let scope = ["systemd-run", "--scope", "--quiet", "--"].into_iter().filter(|_| scoped);
        let mut command = Program::new(scope.chain(argv.iter().map(String::as_str))).into_command();
        for variables in &how.env {
            for (name, value) in variables.entries().iter() {
                command = command.env(name.to_string(), value.to_string());
            }
        }
        command
    }
}

impl Transaction {
    /// Makes a state's outcome, which is a failure if the manager failed or left packages `unmet`.
    pub fn outcome(self, done: String, unmet: &[&str]) -> Outcome {
        match (self.failure, unmet) {
            (Some(error), _) => Outcome::failure(error.to_string()),
            (None, []) => Outcome::success(done),
            (None, _) => Outcome::failure(format!(
                "The package manager succeeded, but did not do as asked with {}. \
                 A package may be held or excluded, or its name may be a virtual one",
                unmet.join(", ")
            )),
        }
        .changes(self.changes)
    }

    /// Makes a function's result: the changes, or the manager's failure.
    pub fn value(self) -> Result<Value> {
        match self.failure {
            None => Ok(self.changes.into()),
            Some(error) if self.before.installed == self.after.installed => Err(error),
            Some(error) => Err(error.hint(format!("it did change {}", Value::from(self.changes)))),
        }
    }
}
