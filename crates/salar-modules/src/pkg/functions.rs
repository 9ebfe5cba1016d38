//! The functions that change packages. Each returns the old and new version of those that changed.

use salar_data::{Arguments, Map, Result, Str, Value, bail, glob};
use salar_engine::{Call, Function};

use super::manager::Pick;
use super::options::{Options, Repositories};
use super::packages::Packages;
use super::removed::present;
use super::request::{self, Request, Source};
use super::version::MatchOptions;
use crate::fetch::{Download, Fetcher};

/// Install or upgrade packages, and return the versions that changed.
#[derive(Arguments)]
pub struct Install {
    /// A package, or several with commas between them.
    name: Option<Str>,
    /// Refresh the package index first.
    #[arg(default)]
    refresh: bool,
    /// The version of `name`: exact, with wildcards, or conditions such as `>=1.2,<2`.
    version: Option<Str>,
    /// Names, or `name: version`.
    pkgs: Vec<Request>,
    /// Package files, each as `name: address`.
    sources: Vec<Source>,
    /// Install again what is there.
    #[arg(default)]
    reinstall: bool,
    /// Whether to compare versions without their epochs.
    ignore_epoch: Option<bool>,
    /// The environment of `salt://` sources.
    #[arg(default = "base")]
    saltenv: Str,
    #[arg(flatten)]
    options: Options,
}

impl Function for Install {
    fn call(mut self, cx: &Call) -> Result<Value> {
        if !self.pkgs.is_empty() && !self.sources.is_empty() {
            bail!("give `pkgs` or `sources`, not both");
        }
        self.pkgs.extend(self.sources.into_iter().map(|source| source.0));
        let (packages, from) = (Packages::new(cx, cx.host)?, &self.options.repositories);
        let requests = request::listed(self.name.as_deref(), self.version.as_deref(), self.pkgs)?;
        packages.refresh(Some(self.refresh), from)?;
        let requests = packages.normalize(packages.without_groups(requests, from)?)?;
        let matching = MatchOptions { ignore_epoch: self.ignore_epoch, allow_updates: false };
        let fetcher = Fetcher::for_call(cx, &self.saltenv);
        let mut targets =
            packages.targets(&requests, &fetcher, &Download::default(), matching, from)?;
        let inventory = packages.inventory()?;
        for target in targets.iter_mut().filter(|_| self.reinstall) {
            let installed = inventory.versions(&target.name);
            target.again = match &target.pick {
                Pick::Candidate => !installed.is_empty(),
                Pick::Version(version) => installed.contains(version),
                Pick::File(file) => installed.contains(&packages.manager.inspect(cx.host, file)?),
            };
        }
        packages.install(&cx.host_mut()?, &targets, &self.options)?.value()
    }
}

/// Remove packages, and return the versions that changed. With apt, `pkg.purge` removes their
/// configuration files too.
#[derive(Arguments)]
pub struct Remove<const PURGE: bool> {
    /// A package, or several with commas between them. A name may have wildcards.
    name: Option<Str>,
    /// Names, or `name: version`.
    pkgs: Vec<Request>,
    /// Remove `name` only at this version.
    version: Option<Str>,
    #[arg(flatten)]
    options: Options,
}

impl<const PURGE: bool> Function for Remove<PURGE> {
    fn call(self, cx: &Call) -> Result<Value> {
        let packages = Packages::new(cx, cx.host)?;
        let patterns = packages.normalize(request::listed(
            self.name.as_deref(),
            self.version.as_deref(),
            self.pkgs,
        )?)?;
        let inventory = packages.inventory()?;
        let known = inventory
            .installed
            .keys()
            .chain(inventory.broken.keys())
            .chain(inventory.residual.keys());
        let matched = |name: &String| {
            let pattern = patterns.iter().find(|pattern| glob::matches(&pattern.name, name))?;
            Some(Request { name: name.clone(), wanted: pattern.wanted.clone() })
        };
        let requests: Vec<_> = known.filter_map(matched).collect();
        match &present(&packages, &requests, PURGE, MatchOptions::default())?[..] {
            [] => Ok(Map::new().into()),
            targets => packages.remove(&cx.host_mut()?, targets, PURGE, &self.options)?.value(),
        }
    }
}

/// Upgrade all packages, and return the versions that changed.
#[derive(Arguments)]
pub struct Upgrade {
    /// Refresh the package index first.
    #[arg(default = true)]
    refresh: bool,
    /// With apt, also make the upgrades that install or remove other packages.
    #[arg(default)]
    dist_upgrade: bool,
    /// Upgrade only these.
    #[arg(alias = "name")]
    pkgs: Vec<Request>,
    #[arg(flatten)]
    options: Options,
}

impl Function for Upgrade {
    fn call(self, cx: &Call) -> Result<Value> {
        let packages = Packages::new(cx, cx.host)?;
        packages.refresh(Some(self.refresh), &self.options.repositories)?;
        let names: Vec<_> = self.pkgs.iter().map(|request| &*request.name).collect();
        packages
            .transact(|| {
                packages.manager.upgrade(
                    &packages,
                    &cx.host_mut()?,
                    &names,
                    self.dist_upgrade,
                    &self.options,
                )
            })?
            .value()
    }
}

/// Remove the packages that were installed for others and are needed no more.
#[derive(Arguments)]
pub struct Autoremove {
    /// Only return their names.
    #[arg(default)]
    list_only: bool,
    /// With apt, remove their configuration files too.
    #[arg(default)]
    purge: bool,
}

impl Function for Autoremove {
    fn call(self, cx: &Call) -> Result<Value> {
        let packages = Packages::new(cx, cx.host)?;
        let mut names = packages.manager.unneeded(&packages)?;
        names.sort();
        if self.list_only {
            return Ok(names.into());
        }
        let requests =
            names.iter().map(|name| Request::new(name, None)).collect::<Result<Vec<_>>>()?;
        let remove = |targets| {
            packages.manager.remove(
                &packages,
                &cx.host_mut()?,
                targets,
                self.purge,
                &Options::default(),
            )
        };
        match &present(&packages, &requests, false, MatchOptions::default())?[..] {
            [] => Ok(Map::new().into()),
            targets => packages.transact(|| remove(targets))?.value(),
        }
    }
}

/// Refresh the package index. With apt, returns for each list whether it was fetched (true), skipped
/// (false) or current (null). With dnf, returns true if there are upgrades.
#[derive(Arguments)]
pub struct RefreshDb {
    /// With apt, fail if any repository cannot be reached.
    #[arg(default)]
    failhard: bool,
    #[arg(flatten)]
    repositories: Repositories,
}

impl Function for RefreshDb {
    fn call(self, cx: &Call) -> Result<Value> {
        Packages::new(cx, cx.host)?.refresh_now(&self.repositories, self.failhard)
    }
}
