use salar_data::{Arguments, Map, Result, Str};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::inventory::change;
use super::options::Options;
use super::packages::Packages;
use super::request::{Request, check_versions};

/// Upgrade all packages.
#[derive(Arguments)]
pub struct Uptodate {
    /// Only a label.
    #[arg(name = "name")]
    _name: Str,
    /// Refresh the package index first, in a dry run too.
    #[arg(default)]
    refresh: bool,
    /// Upgrade only these.
    pkgs: Option<Vec<Request>>,
    /// With apt, also make the upgrades that install or remove other packages.
    #[arg(default)]
    dist_upgrade: bool,
    #[arg(flatten)]
    options: Options,
}

impl State for Uptodate {
    /// The packages that have an upgrade.
    type Work = Vec<String>;

    fn check(&self, cx: &Step) -> Result<Plan<Vec<String>>> {
        let (packages, from) = (Packages::new(cx, cx.host)?, &self.options.repositories);
        packages.refresh(Some(self.refresh), from)?;
        let mut upgrades =
            packages.manager.upgrades(&packages, self.dist_upgrade || self.pkgs.is_some(), from)?;
        if let Some(pkgs) = self.pkgs.clone() {
            let only = packages.normalize(pkgs)?;
            upgrades.retain(|name, _| only.iter().any(|request| request.name == *name));
            check_versions(&only, &upgrades, packages.manager.order())?;
        }
        if upgrades.is_empty() {
            return Ok(Plan::unchanged("There is nothing to upgrade"));
        }
        let inventory = packages.inventory()?;
        let changes: Map = upgrades
            .iter()
            .map(|(name, new)| (name, change(inventory.version(name), new)))
            .collect();
        let names: Vec<_> = upgrades.into_keys().collect();
        let preview = Outcome::pending(format!("Would upgrade {}", names.join(", ")));
        Ok(Plan::change(names, preview.changes(changes)).unpredictable())
    }

    fn apply(&self, names: Vec<String>, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let packages = Packages::new(cx, host)?;
        let only: Vec<_> =
            names.iter().map(String::as_str).filter(|_| self.pkgs.is_some()).collect();
        let done = packages.transact(|| {
            packages.manager.upgrade(&packages, host, &only, self.dist_upgrade, &self.options)
        })?;
        let is_unmet = |name: &&str| !done.changes.contains(name) && !self.options.downloadonly;
        let unmet: Vec<_> = names.iter().map(String::as_str).filter(is_unmet).collect();
        Ok(done.outcome("Upgraded the packages".into(), &unmet))
    }
}
