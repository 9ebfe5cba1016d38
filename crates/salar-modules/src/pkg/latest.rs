use std::collections::BTreeMap;

use salar_data::{Arguments, Map, Prerequisite, Result, Str, error};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::aggregate::{self, Aggregates};
use super::inventory::change;
use super::manager::{Pick, Target};
use super::options::Options;
use super::packages::Packages;
use super::request::{self, Request, Wanted};

/// Install packages, and keep them at the newest version. A dry run refreshes the package index too.
#[derive(Arguments)]
#[arg(refuse(sources = "use `pkg.installed`, which installs a file whose version differs"))]
#[arg(inert(watch_flags = "it concerns Portage"))]
pub struct Latest {
    /// The package, unless `pkgs` is given.
    name: Str,
    /// Whether to refresh the package index first. By default that is done once a run.
    refresh: Option<bool>,
    /// Packages to install together.
    pkgs: Option<Vec<Request>>,
    #[arg(flatten)]
    options: Options,
}

impl State for Latest {
    /// The version that each package is to get.
    type Work = BTreeMap<String, String>;
    const REACTS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let requests = request::named(&self.name, None, self.pkgs.as_deref())?;
        if requests.is_empty() {
            return Ok(Plan::unchanged("The list of packages is empty"));
        }
        let packages = Packages::new(cx, cx.host)?;
        let requests = packages.without_groups(requests, &self.options.repositories)?;
        let requests = packages.normalize(requests)?;
        let names: Vec<_> = requests.iter().map(|request| &*request.name).collect();
        packages.refresh(self.refresh, &self.options.repositories)?;
        let (mut newer, inventory) =
            (packages.newer(&names, &self.options.repositories)?, packages.inventory()?);
        newer.retain(|name, _| names.contains(&name.as_str()));
        if let Some(name) =
            names.iter().find(|name| !inventory.has(name) && !newer.contains_key(**name))
        {
            return Err(error!("no repository has the package `{name}`")
                .missing(Prerequisite::Package(name.to_string())));
        }
        request::check_versions(&requests, &newer, packages.manager.order())?;
        if newer.is_empty() {
            return Ok(Plan::unchanged(format!("Up to date: {}", names.join(", "))));
        }
        let changes: Map =
            newer.iter().map(|(name, new)| (name, change(inventory.version(name), new))).collect();
        let preview = Outcome::pending(format!("Would install {}", listing(&newer)));
        Ok(Plan::change(newer, preview.changes(changes)).unpredictable())
    }

    fn apply(&self, newer: Self::Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let packages = Packages::for_state(cx, host)?;
        let install = |targets: &[Target]| packages.install(host, targets, &self.options);
        let done = aggregate::transact(self, cx, &packages, &targets(newer.keys()), install)?;
        let unmet =
            newer.iter().filter(|(name, version)| !done.after.versions(name).contains(version));
        let unmet: Vec<_> = unmet.map(|(name, _)| name.as_str()).collect();
        Ok(done.outcome(format!("Installed {}", listing(&newer)), &unmet))
    }
}

impl Aggregates for Latest {
    const DONE: &str = "Installed";
    const MAY_PASS: bool = true;

    fn named(&self) -> Result<Vec<Request>> {
        request::named(&self.name, None, self.pkgs.as_deref())
    }

    fn pending(&self, _: &Step, packages: &Packages) -> Result<Option<Vec<Target>>> {
        let requests = packages.normalize(self.named()?);
        let is_plain = |all: &Vec<Request>| all.iter().all(|it| matches!(it.wanted, Wanted::Any));
        let Some(requests) =
            requests.ok().filter(|all| is_plain(all) && !self.options.downloadonly)
        else {
            return Ok(None);
        };
        let names: Vec<_> = requests.iter().map(|request| &*request.name).collect();
        let (newer, inventory) =
            (packages.newer(&names, &self.options.repositories)?, packages.inventory()?);
        let is_known = |name: &&str| inventory.has(name) || newer.contains_key(*name);
        Ok(names
            .iter()
            .all(is_known)
            .then(|| targets(newer.keys().filter(|it| names.contains(&it.as_str())))))
    }
}

fn targets<'a>(names: impl Iterator<Item = &'a String>) -> Vec<Target> {
    names.map(|name| Target { name: name.clone(), pick: Pick::Candidate, again: false }).collect()
}

fn listing(versions: &BTreeMap<String, String>) -> String {
    versions
        .iter()
        .map(|(name, version)| format!("{name} {version}"))
        .collect::<Vec<_>>()
        .join(", ")
}
