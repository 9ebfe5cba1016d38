//! What is installed.

use std::collections::{BTreeMap, BTreeSet};

use salar_data::{Map, Value, map};

/// The versions of each package.
pub type Versions = BTreeMap<String, Vec<String>>;

/// An `Inventory` is what the package database says about the machine's packages.
#[derive(Default)]
pub struct Inventory {
    /// The machine's own, which names leave out.
    pub architecture: String,
    pub installed: Versions,
    /// Removed, but with configuration files left.
    pub residual: Versions,
    /// Left half way by a failure: neither installed nor absent.
    pub broken: Versions,
    /// What dpkg is to do with a package, where that is not `install`.
    pub selections: BTreeMap<String, String>,
}

impl Inventory {
    /// Returns the installed versions of a package.
    pub fn versions(&self, name: &str) -> &[String] {
        self.installed.get(name).map_or(&[], Vec::as_slice)
    }

    /// Tells whether a package is installed.
    pub fn has(&self, name: &str) -> bool {
        self.installed.contains_key(name)
    }

    /// Returns a package's version as Salt shows it, which is empty when the package is absent.
    pub fn version(&self, name: &str) -> String {
        self.versions(name).join(",")
    }

    /// Returns a package's dpkg selection, such as `install` or `hold`.
    pub fn selection(&self, name: &str) -> Option<&str> {
        self.selections.get(name).map(String::as_str).or(self.has(name).then_some("install"))
    }
}

/// Returns one entry of `changes`, with the old and the new value.
pub fn change(old: impl Into<Value>, new: impl Into<Value>) -> Map {
    map! { "old" => old.into(), "new" => new.into() }
}

/// Returns the old and the new version of each package that differs.
pub fn changes(old: &Versions, new: &Versions) -> Map {
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let shown = |all: &Versions, name| all.get(name).map(|it| it.join(",")).unwrap_or_default();
    names
        .into_iter()
        .filter(|name| old.get(*name) != new.get(*name))
        .map(|name| (name, change(shown(old, name), shown(new, name))))
        .collect()
}
