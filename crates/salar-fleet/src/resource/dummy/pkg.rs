use salar_data::{Arguments, Map, Result, Value, map};
use salar_engine::{Call, Function, Module, Outcome, Plan, Scope, State, Step, function, state};
use salar_host::HostMut;

use super::{SUMMARY, read, write};
use crate::fields::Fields;

pub(super) const MODULE: Module = Module::new("pkg", SUMMARY)
    .functions(&[
        function::<Change<true>>("install"),
        function::<List>("list_pkgs").reads(),
        function::<Change<false>>("purge"),
        function::<Change<false>>("remove"),
        function::<Upgrade>("upgrade"),
        function::<Version>("version").reads(),
    ])
    .states(&[
        state::<Change<true>>("installed"),
        state::<Change<false>>("purged"),
        state::<Change<false>>("removed"),
    ]);

/// Takes `changes` as Salt has them: each name with its `old` and `new` version.
fn commit(scope: &Scope, changes: &Map) -> Result<()> {
    let versions =
        changes.entries().iter().map(|(name, change)| (name.clone(), change.text("new"))).collect();
    write(scope, "packages", &versions)
}

/// List the packages, with their versions.
#[derive(Arguments)]
struct List {}

impl Function for List {
    fn call(self, cx: &Call) -> Result<Value> {
        read(cx, "packages").map(Value::from)
    }
}

/// Return the version of one package, or a map for several. It is empty for one that is absent.
#[derive(Arguments)]
struct Version {
    /// The packages.
    #[arg(rest)]
    names: Vec<String>,
}

impl Function for Version {
    fn call(self, cx: &Call) -> Result<Value> {
        let packages = read(cx, "packages")?;
        let version = |name: &String| packages.text(name).unwrap_or_default();
        Ok(match &self.names[..] {
            [name] => version(name).into(),
            names => names.iter().map(|name| (name, version(name))).collect::<Map>().into(),
        })
    }
}

/// Raise every version by one.
#[derive(Arguments)]
struct Upgrade {}

impl Function for Upgrade {
    fn call(self, cx: &Call) -> Result<Value> {
        let raised = |(name, old): (&Value, &Value)| {
            let text = old.to_string();
            let (major, rest) =
                text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
            let new = format!("{}{rest}", major.parse::<u64>().unwrap_or(0).saturating_add(1));
            (name.clone(), map! { "old" => old, "new" => new })
        };
        let changes = read(cx, "packages")?.entries().iter().map(raised).collect();
        commit(cx, &changes).map(|()| changes.into())
    }
}

/// Have packages installed, or removed.
#[derive(Arguments)]
#[arg(inert(refresh = "A dummy has no repository."))]
struct Change<const INSTALL: bool> {
    /// The package, unless there are `pkgs`.
    name: Option<String>,
    /// Its version. A new package gets 1.0 by default.
    version: Option<String>,
    /// Names, or maps from a name to a version.
    pkgs: Vec<Value>,
}

impl<const INSTALL: bool> Change<INSTALL> {
    fn changes(&self, scope: &Scope) -> Result<Map> {
        let wanted = Map::new();
        for package in &self.pkgs {
            match package {
                Value::Map(versions) => wanted.update(versions),
                name => drop(wanted.insert(name.to_str(), ())),
            }
        }
        if let Some(name) = self.name.as_ref().filter(|_| self.pkgs.is_empty()) {
            wanted.insert(name, self.version.clone());
        }
        let packages = read(scope, "packages")?;
        let change = |(name, version): (&Value, &Value)| {
            let old = packages.text(&name.to_str());
            let chosen = (!version.is_none()).then(|| version.to_string());
            let new = if INSTALL {
                chosen.or(old.clone()).or(Some("1.0".into()))
            } else {
                old.clone().filter(|old| chosen.is_some_and(|chosen| chosen != *old))
            };
            (old != new).then(|| {
                (
                    name.to_str(),
                    map! { "old" => old.unwrap_or_default(), "new" => new.unwrap_or_default() },
                )
            })
        };
        Ok(wanted.entries().iter().filter_map(change).collect())
    }
}

impl<const INSTALL: bool> Function for Change<INSTALL> {
    fn call(self, cx: &Call) -> Result<Value> {
        let changes = self.changes(cx)?;
        commit(cx, &changes).map(|()| changes.into())
    }
}

impl<const INSTALL: bool> State for Change<INSTALL> {
    type Work = Map;

    fn check(&self, cx: &Step) -> Result<Plan<Map>> {
        Ok(match self.changes(cx)? {
            changes if changes.is_empty() => Plan::unchanged("The packages are as they should be"),
            changes => Plan::change(
                changes.clone(),
                Outcome::pending("Packages would change").changes(changes),
            ),
        })
    }

    fn apply(&self, changes: Map, cx: &Step, _: &HostMut) -> Result<Outcome> {
        commit(cx, &changes).map(|()| Outcome::success("Packages changed").changes(changes))
    }
}
