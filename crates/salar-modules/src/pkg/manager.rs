//! What apt and dnf have in common, and what a run remembers of them.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use salar_data::{Error, Map, Result, Value, bail, error};
use salar_engine::{Outcome, Session};
use salar_host::{Command, Host, HostMut};

use super::apt::Apt;
use super::dnf::Dnf;
use super::inventory::{Inventory, changes};
use super::options::{Options, Repositories};
use super::request::{Request, Wanted};
use super::version::{Leniency, Order};
use crate::fetch::{Download, Fetcher};
use crate::machine;
use crate::program::untranslated;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Apt,
    Dnf,
}

/// What the repositories have of one package.
#[derive(Default)]
pub struct Offer {
    /// What would be installed if no version were asked for.
    pub candidate: Option<String>,
    /// Highest first.
    pub versions: Vec<String>,
}

pub enum Pick {
    Candidate,
    Version(String),
    File(PathBuf),
}

/// A package to install or remove.
pub struct Target {
    pub name: String,
    pub pick: Pick,
    /// It is there at this version, and is to be installed again.
    pub again: bool,
}

pub trait Manager {
    fn order(&self) -> Order;
    /// The files of which one changes when a package does.
    fn database(&self, host: &Host) -> Result<Vec<PathBuf>>;
    fn read(&self, cx: &Packages) -> Result<Inventory>;
    /// Leaves out an architecture that goes without saying.
    fn plain_name<'a>(&self, name: &'a str, native: &str) -> &'a str;
    /// The version in a package file.
    fn inspect(&self, host: &Host, file: &Path) -> Result<String>;
    fn refresh(&self, cx: &Packages, from: &Repositories, strict: bool) -> Result<Value>;
    fn offers(
        &self,
        cx: &Packages,
        names: &[&str],
        from: &Repositories,
    ) -> Result<BTreeMap<String, Offer>>;
    fn upgrades(
        &self,
        cx: &Packages,
        full: bool,
        from: &Repositories,
    ) -> Result<BTreeMap<String, String>>;
    fn holds(&self, cx: &Packages) -> Result<BTreeSet<String>>;
    fn owner(&self, host: &Host, path: &str) -> Result<String>;
    fn files(&self, host: &Host, name: &str) -> Result<String>;
    fn unneeded(&self, cx: &Packages) -> Result<Vec<String>>;

    fn install(
        &self,
        cx: &Packages,
        host: &HostMut,
        targets: &[Target],
        how: &Options,
    ) -> Result<()>;
    fn remove(
        &self,
        cx: &Packages,
        host: &HostMut,
        targets: &[Target],
        purge: bool,
        how: &Options,
    ) -> Result<()>;
    /// Upgrades `names`, or with none, everything.
    fn upgrade(
        &self,
        cx: &Packages,
        host: &HostMut,
        names: &[&str],
        full: bool,
        how: &Options,
    ) -> Result<()>;
    fn set_hold(&self, host: &HostMut, names: &[&str], hold: bool) -> Result<()>;
}

/// A file's inode, size and time of change.
type Stamp = Option<(u64, u64, i64, i64)>;

#[derive(Default)]
struct Memory {
    known: Mutex<Known>,
    refreshed: AtomicBool,
}

#[derive(Default)]
struct Known {
    database: Vec<PathBuf>,
    inventory: Option<(Vec<Stamp>, Arc<Inventory>)>,
}

/// This machine's packages.
pub struct Packages<'a> {
    pub session: &'a Session,
    pub host: &'a Host,
    pub family: Family,
    pub manager: &'static dyn Manager,
    memory: Arc<Memory>,
}

/// Work that may have changed packages even if it failed.
pub struct Transaction {
    pub before: Arc<Inventory>,
    pub after: Arc<Inventory>,
    pub changes: Map,
    pub failure: Option<Error>,
}

impl<'a> Packages<'a> {
    pub fn new(session: &'a Session, host: &'a Host) -> Result<Self> {
        let chosen = match session.opts().get("providers").and_then(|all| all.get("pkg")) {
            Some(provider) => provider,
            None => session.grains()?.get("os_family").unwrap_or_default(),
        };
        let (family, manager): (_, &dyn Manager) = match chosen.to_str().as_str() {
            "Debian" | "aptpkg" => (Family::Apt, &Apt),
            "RedHat" | "yumpkg" => (Family::Dnf, &Dnf),
            "Suse" => bail!("salar manages packages with apt and dnf, not zypper"),
            "Arch" => bail!("salar manages packages with apt and dnf, not pacman"),
            "Alpine" => bail!("salar manages packages with apt and dnf, not apk"),
            other => bail!("salar manages packages with apt and dnf, not those of `{other}`"),
        };
        Ok(Self { session, host, family, manager, memory: session.shared() })
    }

    /// Read again only when the database has changed, whoever changed it.
    pub fn inventory(&self) -> Result<Arc<Inventory>> {
        let mut known = self.memory.known.lock();
        if known.database.is_empty() {
            known.database = self.manager.database(self.host)?;
        }
        // Merely reading rpm's database touches its empty log.
        let stamp = |path| {
            let file = self.host.stat(path).ok()?.filter(|file| file.len() > 0)?;
            Some((file.ino(), file.len(), file.mtime(), file.mtime_nsec()))
        };
        let stamps: Vec<_> = known.database.iter().map(stamp).collect();
        if let Some((seen, inventory)) = &known.inventory
            && *seen == stamps
            && stamps.iter().any(Option::is_some)
        {
            return Ok(inventory.clone());
        }
        let inventory = Arc::new(self.manager.read(self)?);
        known.inventory = Some((stamps, inventory.clone()));
        Ok(inventory)
    }

    /// The requests under the names that the inventory uses.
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
        if asked.unwrap_or_else(|| !self.memory.refreshed.load(Relaxed)) {
            self.refresh_now(from, false)?;
        }
        Ok(())
    }

    pub fn refresh_now(&self, from: &Repositories, strict: bool) -> Result<Value> {
        let report = self.manager.refresh(self, from, strict)?;
        self.memory.refreshed.store(true, Relaxed);
        Ok(report)
    }

    /// After a change to the repositories.
    pub fn distrust_index(&self) {
        self.memory.refreshed.store(false, Relaxed);
    }

    pub fn offers(&self, names: &[&str], from: &Repositories) -> Result<BTreeMap<String, Offer>> {
        if names.is_empty() { Ok(BTreeMap::new()) } else { self.manager.offers(self, names, from) }
    }

    /// The candidates of those among `names` that are absent or older.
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
        leniency: Leniency,
        from: &Repositories,
    ) -> Result<Vec<Target>> {
        let versioned = requests.iter().filter(|it| matches!(it.wanted, Wanted::Version(_)));
        let offers = self.offers(&versioned.map(|it| &*it.name).collect::<Vec<_>>(), from)?;
        let leniency = Leniency { allow_updates: false, ..leniency };
        let target = |Request { name, wanted }: &Request| {
            let pick = match wanted {
                Wanted::Any | Wanted::Latest => Pick::Candidate,
                Wanted::File(address) => {
                    Pick::File(fetcher.file(&fetcher.origin(address)?, download)?)
                }
                Wanted::Version(constraint) => {
                    let offered = offers.get(name).map_or(&[][..], |offer| &offer.versions);
                    let fits =
                        |it: &&String| constraint.accepts(it, self.manager.order(), leniency);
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

    pub fn transact(&self, work: impl FnOnce() -> Result<()>) -> Result<Transaction> {
        let before = self.inventory()?;
        let failure = work().err();
        self.memory.known.lock().inventory = None;
        let after = self.inventory()?;
        Ok(Transaction {
            changes: changes(&before.installed, &after.installed),
            before,
            after,
            failure,
        })
    }

    /// Installs, lifting for that long the holds that are in the way.
    pub fn install(
        &self,
        host: &HostMut,
        targets: &[Target],
        how: &Options,
    ) -> Result<Transaction> {
        if let (Some(answers), Family::Apt) = (&how.debconf, self.family) {
            self.session.call("debconf.set_file", salar_data::Args::new().arg(answers))?;
        }
        let lifts = self.family == Family::Apt || how.update_holds;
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

    pub fn remove(
        &self,
        host: &HostMut,
        targets: &[Target],
        purge: bool,
        how: &Options,
    ) -> Result<Transaction> {
        let mut done = self.transact(|| self.manager.remove(self, host, targets, purge, how))?;
        if purge && self.family == Family::Apt {
            let removed = changes(&done.before.residual, &done.after.residual);
            done.changes = salar_data::map! { "removed" => removed, "installed" => done.changes };
        }
        Ok(done)
    }

    /// A command that changes packages. Inside a service it gets a scope of its own, so that it
    /// survives when a package restarts that service.
    pub fn transaction_command(&self, argv: &[String], how: &Options) -> Command {
        let scoped = self.host.env("INVOCATION_ID").is_some()
            && self.host.uid() == 0
            && self.session.opts().get("systemd.scope").is_none_or(|it| it.is_truthy())
            && machine::runs_systemd(self.host);
        let scope = ["systemd-run", "--scope", "--quiet", "--"].into_iter().filter(|_| scoped);
        let mut command = untranslated(scope.chain(argv.iter().map(String::as_str)));
        for variables in &how.env {
            for (name, value) in variables.entries().iter() {
                command = command.env(name.to_string(), value.to_string());
            }
        }
        command
    }
}

impl Transaction {
    /// For a state: a failure if the manager failed, or if it left the packages `unmet`.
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

    /// For a function.
    pub fn value(self) -> Result<Value> {
        match self.failure {
            None => Ok(self.changes.into()),
            Some(error) if self.before.installed == self.after.installed => Err(error),
            Some(error) => Err(error.hint(format!("it did change {}", Value::from(self.changes)))),
        }
    }
}
