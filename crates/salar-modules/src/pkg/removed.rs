use salar_data::{Arguments, Map, Result, Str, error, glob};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::aggregate::{self, Aggregates};
use super::inventory::change;
use super::manager::{Pick, Target};
use super::options::Options;
use super::packages::Packages;
use super::request::{self, Request, Wanted};
use super::version::MatchOptions;

/// Remove packages. With apt, `pkg.purged` removes their configuration files too.
#[derive(Arguments)]
pub struct Removed<const PURGE: bool> {
    /// The package, unless `pkgs` is given.
    name: Str,
    /// Remove it only if it has this version, or meets these conditions.
    version: Option<Str>,
    /// Packages to remove together: names, or `name: version`.
    pkgs: Option<Vec<Request>>,
    /// Whether to compare versions without their epochs.
    ignore_epoch: Option<bool>,
    #[arg(flatten)]
    options: Options,
}

/// Returns what there is to remove of `requests`.
pub fn present(
    packages: &Packages,
    requests: &[Request],
    purge: bool,
    matching: MatchOptions,
) -> Result<Vec<Target>> {
    let inventory = packages.inventory()?;
    let mut targets = Vec::new();
    for Request { name, wanted } in requests {
        let residual = inventory.residual.get(name).filter(|_| purge);
        let found = inventory.installed.get(name).or(inventory.broken.get(name)).or(residual);
        let Some(versions) = found else { continue };
        let target = |pick| Target { name: name.clone(), pick, again: false };
        match wanted {
            Wanted::Version(constraint) => {
                let fits =
                    |it: &&String| constraint.accepts(it, packages.manager.order(), matching);
                targets.extend(
                    versions.iter().filter(fits).map(|it| target(Pick::Version(it.clone()))),
                );
            }
            _ => targets.push(target(Pick::Candidate)),
        }
    }
    Ok(targets)
}

impl<const PURGE: bool> Removed<PURGE> {
    const PARTICIPLE: &str = if PURGE { "purged" } else { "removed" };

    /// Fails if a name with wildcards matches a package. Salt removes nothing for a name with
    /// wildcards, so a tree may have one that matches more than is meant.
    fn check_patterns(&self, packages: &Packages) -> Result<()> {
        let inventory = packages.inventory()?;
        let requests = request::named(&self.name, None, self.pkgs.as_deref())?;
        for pattern in requests.iter().map(|it| &it.name).filter(|it| glob::has_wildcard(it)) {
            let present =
                inventory.installed.keys().chain(inventory.residual.keys().filter(|_| PURGE));
            let matched: Vec<_> =
                present.map(String::as_str).filter(|it| glob::matches(pattern, it)).collect();
            if !matched.is_empty() {
                return Err(error!(
                    "`{pattern}` matches {}, and this state takes no wildcards",
                    matched.join(", ")
                )
                .hint("list the packages under `pkgs`, or call the function `pkg.remove`"));
            }
        }
        Ok(())
    }

    fn targets(&self, packages: &Packages) -> Result<Vec<Target>> {
        let matching = MatchOptions { ignore_epoch: self.ignore_epoch, allow_updates: false };
        present(packages, &packages.normalize(self.named()?)?, PURGE, matching)
    }
}

fn names(targets: &[Target]) -> Vec<&str> {
    targets.iter().map(|target| &*target.name).collect()
}

impl<const PURGE: bool> Aggregates for Removed<PURGE> {
    const DONE: &str = if PURGE { "Now purged:" } else { "Now removed:" };
    // An earlier state may yet need the package, or save its files.
    const MAY_PASS: bool = false;

    fn named(&self) -> Result<Vec<Request>> {
        request::named(&self.name, self.version.as_deref(), self.pkgs.as_deref())
    }

    fn pending(&self, _: &Step, packages: &Packages) -> Result<Option<Vec<Target>>> {
        self.check_patterns(packages).ok().map(|()| self.targets(packages)).transpose()
    }
}

impl<const PURGE: bool> State for Removed<PURGE> {
    type Work = Vec<Target>;
    const REACTS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Vec<Target>>> {
        let packages = Packages::new(cx, cx.host)?;
        self.check_patterns(&packages)?;
        let targets = self.targets(&packages)?;
        if targets.is_empty() {
            return Ok(Plan::unchanged("The packages are absent"));
        }
        let changes: Map =
            targets.iter().map(|it| (&it.name, change("", Self::PARTICIPLE))).collect();
        let preview = Outcome::pending(format!(
            "Would be {}: {}",
            Self::PARTICIPLE,
            names(&targets).join(", ")
        ));
        Ok(Plan::change(targets, preview.changes(changes)))
    }

    fn apply(&self, targets: Vec<Target>, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let packages = Packages::for_state(cx, host)?;
        let remove = |targets: &[Target]| packages.remove(host, targets, PURGE, &self.options);
        let done = aggregate::transact(self, cx, &packages, &targets, remove)?;
        let comment = format!("Now {}: {}", Self::PARTICIPLE, names(&targets).join(", "));
        Ok(done.outcome(comment, &names(&self.targets(&packages)?)))
    }
}
