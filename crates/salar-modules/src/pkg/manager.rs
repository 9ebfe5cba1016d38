//! What states and functions need of a package manager. All that apt, dnf and zypper do differently is
//! behind [`Manager`], so another manager is one more implementation of it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use salar_data::{Map, Result, Value, bail};
use salar_host::{Host, HostMut};

use super::groups::Group;
use super::inventory::Inventory;
use super::options::{Options, Repositories};
use super::packages::{Packages, Transaction};
use super::version::Order;
use crate::pkgrepo::RepoManager;
use crate::support::Program;

/// The versions that the repositories have of one package.
#[derive(Default)]
pub struct Offer {
    /// The candidate is the version that would be installed if none were asked for.
    pub candidate: Option<String>,
    /// The versions are in descending order.
    pub versions: Vec<String>,
}

/// The version of a package that a [`Target`] stands for.
#[derive(Clone, PartialEq)]
pub enum Pick {
    Candidate,
    Version(String),
    File(PathBuf),
}

/// A target is a package to install or remove.
#[derive(Clone, PartialEq)]
pub struct Target {
    pub name: String,
    pub pick: Pick,
    /// The package is there at this version, and is to be installed again.
    pub again: bool,
}

/// A package manager. A method with a default concerns something that not every manager has.
pub trait Manager {
    /// Returns the part of the manager that reads and edits its repositories.
    fn repositories(&self) -> &'static dyn RepoManager;
    /// Returns the function that compares two versions.
    fn order(&self) -> Order;
    /// Returns the files of which at least one changes when a package does.
    fn database(&self, host: &Host) -> Result<Vec<PathBuf>>;
    /// Reads which packages are installed.
    fn read(&self, cx: &Packages) -> Result<Inventory>;
    /// Returns `name` without an architecture that goes without saying.
    fn plain_name<'a>(&self, name: &'a str, native: &str) -> &'a str;
    /// Returns the version of the package in a file.
    fn inspect(&self, host: &Host, file: &Path) -> Result<String>;
    /// Returns the facts of each installed package in `names`, under Salt's keys.
    fn facts(&self, host: &Host, names: &[String]) -> Result<Vec<Map>>;
    /// Refreshes the package index, and returns what `pkg.refresh_db` reports.
    fn refresh(&self, cx: &Packages, from: &Repositories, strict: bool) -> Result<Value>;
    /// Returns what the repositories have of each of `names` that they know.
    fn offers(
        &self,
        cx: &Packages,
        names: &[&str],
        from: &Repositories,
    ) -> Result<BTreeMap<String, Offer>>;
    /// Returns the new version of each package that an upgrade would change.
    fn upgrades(
        &self,
        cx: &Packages,
        full: bool,
        from: &Repositories,
    ) -> Result<BTreeMap<String, String>>;
    /// Returns the name of the package that owns `path`, or empty text.
    fn owner(&self, host: &Host, path: &str) -> Result<String>;
    /// Returns the files of an installed package, one on each line.
    fn files(&self, host: &Host, name: &str) -> Result<String>;
    /// Returns the packages that were installed as dependencies and that nothing needs any more.
    fn unneeded(&self, cx: &Packages) -> Result<Vec<String>>;

    /// Returns the packages that could not stay if these were removed.
    fn dependents(&self, cx: &Packages, names: &[String]) -> Result<Vec<String>> {
        let output = Program::new(["rpm", "--erase", "--test", "--"]).args(names).query(cx.host)?;
        let said = output.stderr_text();
        let needing = said
            .lines()
            .filter_map(|line| Some(line.split_once(" is needed by (installed) ")?.1.trim()));
        // Each is a name, a version and a release.
        let mut others: Vec<String> =
            needing.filter_map(|it| Some(it.rsplitn(3, '-').nth(2)?.into())).collect();
        others.sort_unstable();
        others.dedup();
        if others.is_empty() && !output.success() {
            return Err(Program::failure("rpm", &output));
        }
        Ok(others)
    }

    /// Returns the index's records of `names` in Debian's control format, after an optional refresh.
    fn show(&self, _cx: &Packages, _names: &[&str], _refresh: bool) -> Result<String> {
        bail!("this needs apt")
    }

    /// Reads a group of packages. Its name may start with `@`, or with `@^` for an environment.
    fn group(&self, _host: &Host, name: &str, _from: &Repositories) -> Result<Group> {
        bail!("`{name}` would be a group of packages, and apt has none")
    }

    /// Tells whether a dry run names the version that an exact request would install, as Salt's does.
    fn previews_exact_version(&self) -> bool {
        false
    }

    /// Does what must come before an installation.
    fn prepare_install(&self, _cx: &Packages, _host: &HostMut, _how: &Options) -> Result<()> {
        Ok(())
    }

    /// Installs the targets in one transaction.
    fn install(
        &self,
        cx: &Packages,
        host: &HostMut,
        targets: &[Target],
        how: &Options,
    ) -> Result<()>;
    /// Removes the targets in one transaction, and with `purge` also their configuration.
    fn remove(
        &self,
        cx: &Packages,
        host: &HostMut,
        targets: &[Target],
        purge: bool,
        how: &Options,
    ) -> Result<()>;
    /// Upgrades `names`, or everything if there are none.
    fn upgrade(
        &self,
        cx: &Packages,
        host: &HostMut,
        names: &[&str],
        full: bool,
        how: &Options,
    ) -> Result<()>;

    /// Returns the changes that Salt reports for a purge.
    fn purge_changes(&self, done: &Transaction) -> Map {
        done.changes.clone()
    }

    /// Returns the held packages. The error is `Unsupported` if this machine cannot hold any.
    fn holds(&self, cx: &Packages) -> Result<BTreeSet<String>>;
    /// Holds or releases packages.
    fn set_hold(&self, host: &HostMut, names: &[&str], hold: bool) -> Result<()>;
    /// Tells whether an installation lifts the holds that are in its way.
    fn lifts_holds(&self, how: &Options) -> bool;
    /// Returns the old and the new selection that Salt reports when a package is held or released.
    fn hold_change(
        &self,
        before: &Inventory,
        name: &str,
        hold: bool,
    ) -> (Option<String>, &'static str);
    /// Returns Salt's words for a package that was not held, and for one that has been released.
    fn release_comments(&self) -> (&'static str, &'static str);

    /// Tells whether each package has a selection, such as `install` or `purge`, as in dpkg.
    fn has_selections(&self) -> bool {
        false
    }

    /// Selects packages for installation again, which were selected to be purged.
    fn cancel_purge(&self, _host: &HostMut, _names: &[String]) -> Result<()> {
        bail!("only dpkg has selections")
    }
}
