//! dnf's groups of packages. As in Salt, a group is installed when its packages are.

use std::collections::{BTreeMap, BTreeSet};

use salar_data::{Arguments, Map, Result, Str, Value, bail, map};
use salar_engine::{Call, Function, Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::manager::{Pick, Target};
use super::options::{Options, Repositories};
use super::packages::Packages;
use super::request::{Request, Wanted, package_name};
use crate::support::arguments::Several;

const KINDS: [&str; 4] = ["mandatory", "optional", "default", "conditional"];

/// A group of packages, or an environment, which is a group of groups.
#[derive(Default)]
pub struct Group {
    /// The single facts that dnf prints, by their label in lower case.
    facts: BTreeMap<String, String>,
    /// The packages of each of [`KINDS`]. An environment has groups instead.
    members: BTreeMap<&'static str, BTreeSet<String>>,
    is_environment: bool,
}

impl Group {
    /// Parses what dnf prints about a group. dnf 4 indents the members below their label.
    /// dnf5 puts each after a colon, and the first beside the label.
    pub fn parse(text: &str) -> Self {
        let mut group = Self::default();
        let mut kind = None;
        for line in text.lines() {
            let (label, value) = line.split_once(':').unwrap_or(("", line));
            let (label, value) = (label.trim().to_lowercase(), value.trim());
            if let Some((word, what @ ("packages" | "groups"))) = label.split_once(' ') {
                let word = if word == "required" { "mandatory" } else { word };
                kind = KINDS.into_iter().find(|known| *known == word);
                group.is_environment |= what == "groups";
            } else if !label.is_empty() {
                kind = None;
                group.facts.entry(label).or_insert(value.into());
            }
            if let Some(kind) = kind.filter(|_| !value.is_empty()) {
                let member = value.trim_start_matches(['+', '-', '=']);
                group.members.entry(kind).or_default().insert(member.into());
            }
        }
        group
    }

    /// Returns the group with packages for members. An environment's optional groups are left out,
    /// as by dnf.
    fn expanded(packages: &Packages, name: &str, from: &Repositories) -> Result<Self> {
        let mut group = packages.manager.group(packages.host, name, from)?;
        if group.is_environment {
            let parts: Vec<_> = group.of("mandatory").chain(group.of("default")).cloned().collect();
            group.members.clear();
            for part in parts {
                for (kind, names) in packages.manager.group(packages.host, &part, from)?.members {
                    group.members.entry(kind).or_default().extend(names);
                }
            }
        }
        Ok(group)
    }

    fn fact(&self, labels: &[&str]) -> Option<&String> {
        labels.iter().find_map(|label| self.facts.get(*label))
    }

    /// Returns the name that people see. Text that describes no group has none.
    pub fn title(&self) -> Option<&String> {
        self.fact(&["environment group", "group", "name"])
    }

    fn of(&self, kind: &str) -> impl Iterator<Item = &String> {
        self.members.get(kind).into_iter().flatten()
    }
}

impl Packages<'_> {
    /// Returns the packages that a group installs. A default one that no repository has is left
    /// out, as by dnf.
    fn members(
        &self,
        name: &str,
        skip: &[String],
        from: &Repositories,
    ) -> Result<BTreeSet<String>> {
        let (group, inventory) = (Group::expanded(self, name, from)?, self.inventory()?);
        if let Some(name) = group.of("mandatory").find(|name| skip.contains(name)) {
            bail!("`{name}` is mandatory in the group, and cannot be skipped");
        }
        let usual = group.of("default").filter(|name| !skip.contains(name));
        let usual = usual.map(|name| package_name(name)).collect::<Result<Vec<_>>>()?;
        let absent: Vec<_> =
            usual.iter().map(String::as_str).filter(|name| !inventory.has(name)).collect();
        let offers = self.offers(&absent, from)?;
        let usual = usual.iter().filter(|name| inventory.has(name) || offers.contains_key(*name));
        group.of("mandatory").chain(usual).map(|name| package_name(name)).collect()
    }

    /// Returns the requests, with each `@group` replaced by its packages.
    pub fn without_groups(
        &self,
        requests: Vec<Request>,
        from: &Repositories,
    ) -> Result<Vec<Request>> {
        let (groups, mut requests): (Vec<_>, Vec<_>) =
            requests.into_iter().partition(Request::is_group);
        for Request { name, wanted } in groups {
            if !matches!(wanted, Wanted::Any | Wanted::Latest) {
                bail!("the group `{name}` has neither a version nor a file");
            }
            for name in self.members(&name, &[], from)? {
                if !requests.iter().any(|request| request.name == name) {
                    requests.push(Request { name, wanted: wanted.clone() });
                }
            }
        }
        Ok(requests)
    }
}

#[derive(Arguments)]
struct Selection {
    /// Default packages of the group to leave out.
    #[arg(default)]
    skip: Several<String>,
    /// Further packages to install, such as optional ones of the group.
    #[arg(default)]
    include: Several<String>,
    /// Whether to refresh the package index before installing. dnf does so by itself when it has expired.
    #[arg(default)]
    refresh: bool,
    #[arg(flatten)]
    options: Options,
}

impl Selection {
    fn lacking(&self, packages: &Packages, groups: &[&str]) -> Result<Vec<Target>> {
        let mut names = self
            .include
            .0
            .iter()
            .map(|name| package_name(name))
            .collect::<Result<BTreeSet<_>>>()?;
        for group in groups {
            names.extend(packages.members(group, &self.skip.0, &self.options.repositories)?);
        }
        let inventory = packages.inventory()?;
        let lacking = names.into_iter().filter(|name| !inventory.has(name));
        Ok(lacking.map(|name| Target { name, pick: Pick::Candidate, again: false }).collect())
    }
}

/// With dnf, install the mandatory and the default packages of a group or an environment.
#[derive(Arguments)]
pub struct GroupInstalled {
    /// The group's name or id.
    name: Str,
    #[arg(flatten)]
    selection: Selection,
}

impl State for GroupInstalled {
    type Work = Vec<Target>;

    fn check(&self, cx: &Step) -> Result<Plan<Vec<Target>>> {
        let lacking = self.selection.lacking(&Packages::new(cx, cx.host)?, &[&self.name])?;
        if lacking.is_empty() {
            return Ok(Plan::unchanged(format!("The group {} is installed", self.name)));
        }
        let names: Vec<_> = lacking.iter().map(|target| &*target.name).collect();
        let preview = Outcome::pending(format!("Would install {}", names.join(", ")));
        Ok(Plan::change(lacking, preview).unpredictable())
    }

    fn apply(&self, lacking: Vec<Target>, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let (packages, options) = (Packages::new(cx, host)?, &self.selection.options);
        packages.refresh(Some(self.selection.refresh), &options.repositories)?;
        let done = packages.install(host, &lacking, options)?;
        let unmet: Vec<_> =
            lacking.iter().map(|it| &*it.name).filter(|it| !done.after.has(it)).collect();
        Ok(done.outcome(format!("Installed the group {}", self.name), &unmet))
    }
}

/// With dnf, install groups as `pkg.group_installed` does, and return the packages that changed.
#[derive(Arguments)]
pub struct GroupInstall {
    /// The groups: a list, or text with commas.
    name: Several<String>,
    #[arg(flatten)]
    selection: Selection,
}

impl Function for GroupInstall {
    fn call(self, cx: &Call) -> Result<Value> {
        let (packages, options) = (Packages::new(cx, cx.host)?, &self.selection.options);
        packages.refresh(Some(self.selection.refresh), &options.repositories)?;
        let groups: Vec<_> = self.name.0.iter().map(String::as_str).collect();
        packages
            .install(&cx.host_mut()?, &self.selection.lacking(&packages, &groups)?, options)?
            .value()
    }
}

/// With dnf, return a group's description, and its members of each kind.
#[derive(Arguments)]
pub struct GroupInfo {
    /// The group's name or id.
    name: Str,
    /// Of an environment, return the packages of the groups that it installs, and not its groups.
    #[arg(default)]
    expand: bool,
    #[arg(flatten)]
    repositories: Repositories,
}

impl Function for GroupInfo {
    fn call(self, cx: &Call) -> Result<Value> {
        let packages = Packages::new(cx, cx.host)?;
        let group = if self.expand {
            Group::expanded(&packages, &self.name, &self.repositories)?
        } else {
            packages.manager.group(cx.host, &self.name, &self.repositories)?
        };
        let info: Map =
            KINDS.into_iter().map(|kind| (kind, group.of(kind).collect::<Value>())).collect();
        info.update(&map! {
            "type" => if group.is_environment { "environment group" } else { "package group" },
            "group" => group.title(),
            "id" => group.fact(&["environment-id", "group-id", "id"]),
            "description" => group.fact(&["description"]).cloned().unwrap_or_default(),
        });
        Ok(info.into())
    }
}

/// With dnf, return which of a group's packages of each kind are `installed` and `not installed`.
#[derive(Arguments)]
pub struct GroupDiff {
    /// The group's name or id.
    name: Str,
    #[arg(flatten)]
    repositories: Repositories,
}

impl Function for GroupDiff {
    fn call(self, cx: &Call) -> Result<Value> {
        let packages = Packages::new(cx, cx.host)?;
        let group = Group::expanded(&packages, &self.name, &self.repositories)?;
        let inventory = packages.inventory()?;
        let sorted = |kind| {
            let (there, absent): (Vec<_>, Vec<_>) =
                group.of(kind).partition(|name| inventory.has(name));
            (kind, map! { "installed" => there, "not installed" => absent })
        };
        Ok(KINDS.into_iter().map(sorted).collect::<Map>().into())
    }
}
