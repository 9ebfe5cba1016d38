//! The functions that only look at packages.

use std::collections::BTreeMap;

use salar_data::{Arguments, Map, Result, Str, Value, bail, glob, map};
use salar_engine::{Call, Function};

use super::options::Repositories;
use super::packages::Packages;
use super::request::package_name;
use super::version::without_epoch;

fn shown(versions: &[String], as_list: bool) -> Value {
    if as_list { versions.iter().collect() } else { versions.join(",").into() }
}

/// Returns the answer itself for one name, and a map for several.
fn one_or_all(answers: Map) -> Value {
    match answers.entries().first() {
        Some((_, answer)) if answers.len() == 1 => answer.clone(),
        _ => answers.into(),
    }
}

fn checked(names: &[Str]) -> Result<Vec<&str>> {
    names.iter().map(|name| package_name(name).map(|_| name.as_str())).collect()
}

/// Return the installed version of a package, or empty text. For several names or a wildcard, a map.
#[derive(Arguments)]
pub struct Version {
    /// The packages.
    #[arg(rest)]
    names: Vec<Str>,
    /// Return each as a list of versions.
    #[arg(default)]
    versions_as_list: bool,
}

impl Function for Version {
    fn call(self, cx: &Call) -> Result<Value> {
        let inventory = Packages::new(cx, cx.host)?.inventory()?;
        let answers = Map::new();
        let answer = |name: &str| {
            _ = answers.insert(name, shown(inventory.versions(name), self.versions_as_list))
        };
        for name in &self.names {
            if name.contains('*') {
                inventory
                    .installed
                    .keys()
                    .filter(|it| glob::matches(name, it))
                    .for_each(|it| answer(it));
            } else {
                answer(name);
            }
        }
        Ok(if self.names.iter().any(|name| name.contains('*')) {
            answers.into()
        } else {
            one_or_all(answers)
        })
    }
}

/// Compare two versions as the package manager does: -1, 0 or 1.
#[derive(Arguments)]
pub struct VersionCmp {
    /// One version.
    pkg1: Str,
    /// The other.
    pkg2: Str,
    /// Disregard their epochs.
    #[arg(default)]
    ignore_epoch: bool,
}

impl Function for VersionCmp {
    fn call(self, cx: &Call) -> Result<Value> {
        let [a, b] = [&self.pkg1, &self.pkg2]
            .map(|it| if self.ignore_epoch { without_epoch(it) } else { it });
        Ok((Packages::new(cx, cx.host)?.manager.order()(a, b) as i32).into())
    }
}

/// Return the version of each installed package.
#[derive(Arguments)]
#[arg(inert(use_context = "the list is always current"))]
pub struct ListPkgs {
    /// Return each as a list of versions.
    #[arg(default)]
    versions_as_list: bool,
    /// With apt, list instead the removed packages whose configuration files are left.
    #[arg(default)]
    removed: bool,
    /// With apt, list only the packages that are marked to be purged.
    #[arg(default)]
    purge_desired: bool,
}

impl Function for ListPkgs {
    fn call(self, cx: &Call) -> Result<Value> {
        let inventory = Packages::new(cx, cx.host)?.inventory()?;
        let all = if self.removed { &inventory.residual } else { &inventory.installed };
        let listed = all
            .iter()
            .filter(|(name, _)| !self.purge_desired || inventory.selection(name) == Some("purge"));
        Ok(Value::Map(listed.map(|(name, it)| (name, shown(it, self.versions_as_list))).collect()))
    }
}

/// Return the version that a package would be installed or upgraded to, or empty text if there is
/// no newer one. For several names, a map.
#[derive(Arguments)]
pub struct LatestVersion {
    /// The packages.
    #[arg(rest)]
    names: Vec<Str>,
    /// Refresh the package index first.
    #[arg(default = true)]
    refresh: bool,
    /// Return the newest version even if it is installed.
    #[arg(default)]
    show_installed: bool,
    #[arg(flatten)]
    repositories: Repositories,
}

impl Function for LatestVersion {
    fn call(self, cx: &Call) -> Result<Value> {
        let (packages, names) = (Packages::new(cx, cx.host)?, checked(&self.names)?);
        if names.is_empty() {
            return Ok("".into());
        }
        packages.refresh(Some(self.refresh), &self.repositories)?;
        let mut found = if self.show_installed {
            let offers = packages.offers(&names, &self.repositories)?.into_iter();
            offers.filter_map(|(name, offer)| Some((name, offer.candidate?))).collect()
        } else {
            packages.newer(&names, &self.repositories)?
        };
        Ok(one_or_all(
            names.iter().map(|name| (*name, found.remove(*name).unwrap_or_default())).collect(),
        ))
    }
}

/// Tell whether there is a newer version of a package.
#[derive(Arguments)]
pub struct UpgradeAvailable {
    /// The package.
    name: Str,
    /// Refresh the package index first.
    #[arg(default = true)]
    refresh: bool,
    #[arg(flatten)]
    repositories: Repositories,
}

impl Function for UpgradeAvailable {
    fn call(self, cx: &Call) -> Result<Value> {
        let Self { name, refresh, repositories } = self;
        let latest =
            LatestVersion { names: vec![name], refresh, show_installed: false, repositories };
        Ok(latest.call(cx)?.is_truthy().into())
    }
}

/// Return the new version of each package that an upgrade would bring.
#[derive(Arguments)]
pub struct ListUpgrades {
    /// Refresh the package index first.
    #[arg(default = true)]
    refresh: bool,
    /// With apt, include the upgrades that install or remove other packages.
    #[arg(default = true)]
    dist_upgrade: bool,
    #[arg(flatten)]
    repositories: Repositories,
}

impl Function for ListUpgrades {
    fn call(self, cx: &Call) -> Result<Value> {
        let packages = Packages::new(cx, cx.host)?;
        packages.refresh(Some(self.refresh), &self.repositories)?;
        let upgrades =
            packages.manager.upgrades(&packages, self.dist_upgrade, &self.repositories)?;
        Ok(Value::Map(upgrades.into_iter().collect()))
    }
}

/// Return the versions that the repositories have of each package, highest first.
#[derive(Arguments)]
pub struct ListRepoPkgs {
    /// Names, which may have wildcards. By default, all packages.
    #[arg(rest)]
    names: Vec<Str>,
    #[arg(flatten)]
    repositories: Repositories,
}

impl Function for ListRepoPkgs {
    fn call(self, cx: &Call) -> Result<Value> {
        let names = if self.names.is_empty() { vec!["*"] } else { checked(&self.names)? };
        let offers = Packages::new(cx, cx.host)?.offers(&names, &self.repositories)?;
        let real = offers.into_iter().filter(|(_, offer)| !offer.versions.is_empty());
        Ok(Value::Map(real.map(|(name, offer)| (name, offer.versions)).collect()))
    }
}

/// Return a package's name without an architecture that goes without saying.
#[derive(Arguments)]
pub struct NormalizeName {
    /// The name.
    name: Str,
}

impl Function for NormalizeName {
    fn call(self, cx: &Call) -> Result<Value> {
        let packages = Packages::new(cx, cx.host)?;
        Ok(packages.manager.plain_name(&self.name, &packages.inventory()?.architecture).into())
    }
}

/// Return the package that a file belongs to, or empty text. For several paths, a map.
#[derive(Arguments)]
pub struct Owner {
    /// The files.
    #[arg(rest)]
    paths: Vec<Str>,
}

impl Function for Owner {
    fn call(self, cx: &Call) -> Result<Value> {
        let manager = Packages::new(cx, cx.host)?.manager;
        let owners = self.paths.iter().map(|path| Ok((path, manager.owner(cx.host, path)?)));
        Ok(if self.paths.is_empty() {
            "".into()
        } else {
            one_or_all(owners.collect::<Result<_>>()?)
        })
    }
}

/// Return the `files` of packages, and the `errors` in listing them.
#[derive(Arguments)]
pub struct FileList {
    /// The packages. By default, all that are installed.
    #[arg(rest)]
    packages: Vec<Str>,
}

impl Function for FileList {
    fn call(self, cx: &Call) -> Result<Value> {
        let packages = Packages::new(cx, cx.host)?;
        let (inventory, mut names) = (packages.inventory()?, checked(&self.packages)?);
        if names.is_empty() {
            names.extend(inventory.installed.keys().map(String::as_str));
        }
        let mut files = std::collections::BTreeSet::new();
        let mut errors = Vec::new();
        for name in names {
            match packages.manager.files(cx.host, name) {
                Ok(text) => {
                    files.extend(text.lines().filter(|it| it.starts_with('/')).map(String::from))
                }
                Err(error) => errors.push(error.to_string()),
            }
        }
        Ok(map! { "errors" => errors, "files" => Value::from_iter(files) }.into())
    }
}

/// With apt, return the packages under what dpkg is to do with them: `install`, `hold`, `deinstall`
/// or `purge`.
#[derive(Arguments)]
pub struct GetSelections {
    /// Only the names that match this.
    pattern: Option<Str>,
    /// Only this selection.
    state: Option<Str>,
}

impl Function for GetSelections {
    fn call(self, cx: &Call) -> Result<Value> {
        let packages = Packages::new(cx, cx.host)?;
        if !packages.manager.has_selections() {
            bail!("only dpkg has selections");
        }
        let inventory = packages.inventory()?;
        let mut selected: BTreeMap<_, Vec<_>> =
            self.state.as_deref().map(|it| (it, Vec::new())).into_iter().collect();
        let plain =
            inventory.installed.keys().filter(|name| !inventory.selections.contains_key(*name));
        for name in plain.chain(inventory.selections.keys()) {
            if let Some(selection) = inventory.selection(name)
                && self.pattern.as_ref().is_none_or(|pattern| glob::matches(pattern, name))
                && self.state.as_ref().is_none_or(|state| state == selection)
            {
                selected.entry(selection).or_default().push(name);
            }
        }
        Ok(Value::Map(selected.into_iter().collect()))
    }
}
