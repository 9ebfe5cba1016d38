//! Keeping packages at their version.

use salar_data::{Arguments, ErrorKind, Map, Result, Str, Value, map};
use salar_engine::{Call, Function, Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::inventory::change;
use super::packages::Packages;
use super::request::{self, Request, Source};

/// Returns the word for holding a package, or for releasing it.
pub fn verb(hold: bool) -> &'static str {
    if hold { "hold" } else { "release" }
}

/// Returns those of `names` that are yet to be held, or without `hold`, yet to be released.
pub fn differing(packages: &Packages, names: &[String], hold: bool) -> Result<Vec<String>> {
    let held = match packages.manager.holds(packages) {
        // Where dnf cannot hold packages, none is held.
        Err(error) if !hold && *error.kind() == ErrorKind::Unsupported => return Ok(Vec::new()),
        held => held?,
    };
    Ok(names.iter().filter(|name| held.contains(*name) != hold).cloned().collect())
}

/// Holds or releases packages. Returns those that changed, with their old and new selection.
pub fn set(
    packages: &Packages,
    host: &HostMut,
    names: &[String],
    hold: bool,
) -> Result<Vec<(String, Option<String>, &'static str)>> {
    let (names, inventory) = (differing(packages, names, hold)?, packages.inventory()?);
    if !names.is_empty() {
        host.will_change("hold", "");
        packages.manager.set_hold(
            host,
            &names.iter().map(String::as_str).collect::<Vec<_>>(),
            hold,
        )?;
    }
    let selections = |name: String| {
        let (old, new) = packages.manager.hold_change(&inventory, &name, hold);
        (name, old, new)
    };
    Ok(names.into_iter().map(selections).collect())
}

/// Calls [`set`], and returns Salt's report for each package. Its comments are part of a state's `changes`.
fn report(packages: &Packages, host: &HostMut, names: &[String], hold: bool) -> Result<Map> {
    let entry = |name: &str, changes: Map, state: &str| {
        map! { "name" => name, "changes" => changes, "result" => true, "comment" => format!("Package {name} is {state}.") }
    };
    let (already, now) = if hold {
        ("already set to be held", "now being held")
    } else {
        packages.manager.release_comments()
    };
    let all: Map = names.iter().map(|name| (name, entry(name, Map::new(), already))).collect();
    for (name, old, new) in set(packages, host, names, hold)? {
        all.insert(&name, entry(&name, change(old, new), now));
    }
    Ok(all)
}

fn names(packages: &Packages, requests: Vec<Request>) -> Result<Vec<String>> {
    Ok(packages.normalize(requests)?.into_iter().map(|request| request.name).collect())
}

/// `Work` holds the packages to hold, and those to release.
pub struct Work {
    hold: Vec<String>,
    release: Vec<String>,
}

impl Work {
    fn describe(&self, words: [&str; 2]) -> String {
        let parts =
            words.into_iter().zip([&self.hold, &self.release]).filter(|(_, it)| !it.is_empty());
        parts
            .map(|(word, names)| format!("{word} {}", names.join(", ")))
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn plan(self) -> Plan<Self> {
        match self.describe(["Would hold", "Would release"]) {
            nothing if nothing.is_empty() => Plan::unchanged("The holds are as asked"),
            comment => Plan::change(self, Outcome::pending(comment)),
        }
    }

    fn apply(self, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let packages = Packages::new(cx, host)?;
        let changes = Map::new();
        for (names, hold) in [(&self.hold, true), (&self.release, false)] {
            if !names.is_empty() {
                changes.update(&report(&packages, host, names, hold)?);
            }
        }
        Ok(Outcome::success(self.describe(["Held", "Released"])).changes(changes))
    }
}

/// Hold packages at their version. dnf needs its versionlock plugin for that.
#[derive(Arguments)]
#[arg(inert(version = "apt and dnf hold the version that is installed"))]
pub struct Held {
    /// The package, unless `pkgs` is given.
    name: Str,
    /// Packages to hold.
    pkgs: Option<Vec<Request>>,
    /// Release all other packages.
    #[arg(default)]
    replace: bool,
}

impl State for Held {
    type Work = Work;

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let packages = Packages::new(cx, cx.host)?;
        let mut hold = names(&packages, request::named(&self.name, None, self.pkgs.as_deref())?)?;
        let held = packages.manager.holds(&packages)?;
        let release =
            held.iter().filter(|name| self.replace && !hold.contains(name)).cloned().collect();
        hold.retain(|name| !held.contains(name));
        Ok(Work { hold, release }.plan())
    }

    fn apply(&self, work: Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        work.apply(cx, host)
    }
}

/// Let held packages be upgraded again.
#[derive(Arguments)]
#[arg(inert(version = "apt and dnf hold the version that is installed"))]
pub struct Unheld {
    /// The package, unless `pkgs` or `all` is given.
    name: Str,
    /// Packages to release.
    pkgs: Option<Vec<Request>>,
    /// Release every package.
    #[arg(default)]
    all: bool,
}

impl State for Unheld {
    type Work = Work;

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let packages = Packages::new(cx, cx.host)?;
        let release = if self.all {
            packages.manager.holds(&packages)?.into_iter().collect()
        } else {
            let requests = request::named(&self.name, None, self.pkgs.as_deref())?;
            differing(&packages, &names(&packages, requests)?, false)?
        };
        Ok(Work { hold: Vec::new(), release }.plan())
    }

    fn apply(&self, work: Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        work.apply(cx, host)
    }
}

/// Hold packages at their version, or with `pkg.unhold`, release them. Returns a report for each.
#[derive(Arguments)]
pub struct HoldFunction<const HOLD: bool> {
    /// The package.
    name: Option<Str>,
    /// Several packages.
    pkgs: Vec<Request>,
    /// Packages as `name: address`, of which only the names count.
    sources: Vec<Source>,
}

impl<const HOLD: bool> Function for HoldFunction<HOLD> {
    fn call(mut self, cx: &Call) -> Result<Value> {
        let packages = Packages::new(cx, cx.host)?;
        self.pkgs.extend(self.sources.into_iter().map(|source| source.0));
        let names = names(&packages, request::listed(self.name.as_deref(), None, self.pkgs)?)?;
        Ok(report(&packages, &cx.host_mut()?, &names, HOLD)?.into())
    }
}

/// List the names of the held packages.
#[derive(Arguments)]
pub struct ListHolds;

impl Function for ListHolds {
    fn call(self, cx: &Call) -> Result<Value> {
        let packages = Packages::new(cx, cx.host)?;
        Ok(packages.manager.holds(&packages)?.into_iter().collect())
    }
}
