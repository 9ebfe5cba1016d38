//! Sorts what a tree uses by where it would come from.

use std::collections::BTreeMap;

use salar_data::{Result, Value, map};
use salar_engine::Scope;
use salar_python::{Custom, Offering, Origin, origin};

/// The source of something that a tree uses.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Supply {
    BuiltIn,
    /// The tree's own Python has it.
    Own,
    Bridge {
        package: String,
        is_installed: bool,
    },
    /// It is for Windows, macOS or a BSD, whose minions stay with Salt.
    OtherSystem,
    /// It is a setting that salar passes over, and that only tunes Salt.
    NoEffect,
    /// Nothing has it.
    Blocker,
}

/// Something that a tree uses, with how often and where first.
pub struct Need {
    pub what: &'static str,
    pub name: String,
    pub count: usize,
    pub place: String,
    pub supply: Supply,
}

impl Need {
    pub fn to_value(&self) -> Value {
        let value = map! { "kind" => self.what, "name" => &self.name, "count" => self.count, "first" => &self.place };
        if let Supply::Bridge { package, is_installed } = &self.supply {
            value.update(&map! { "package" => package, "installed" => *is_installed });
        }
        value.into()
    }
}

/// All that a tree uses.
#[derive(Default)]
pub struct Needs(BTreeMap<(&'static str, String), Need>);

fn title(offering: Offering) -> &'static str {
    match offering {
        Offering::State => "state",
        Offering::Function => "function",
        Offering::Pillar => "external pillar",
        Offering::Sdb => "sdb driver",
        Offering::Renderer => "renderer",
        Offering::Beacon => "beacon",
        Offering::Engine => "engine",
        Offering::Returner => "returner",
        Offering::Runner => "runner",
        Offering::Top => "master top",
    }
}

fn supply(scope: &Scope, offering: Offering, name: &str) -> Result<Supply> {
    let (registry, custom) = (scope.modules().built_in(), Custom::of(scope));
    if Offering::HOSTED.contains(&offering) {
        custom.include(offering)?;
    }
    let (module, member) = name.split_once('.').unwrap_or((name, ""));
    let (is_built_in, member) = match offering {
        Offering::State => (registry.find_state(module, member).is_some(), member),
        Offering::Function => (registry.find_function(name).is_some(), member),
        Offering::Pillar => (salar_sources::EXTERNAL_PILLARS.contains(&name), "ext_pillar"),
        Offering::Sdb => (salar_sources::sdb::DRIVERS.contains(&name), "get"),
        Offering::Renderer => (salar_render::is_built_in(name), "render"),
        Offering::Beacon => (salar_fleet::is_built_in_beacon(name), "beacon"),
        Offering::Engine => (false, "start"),
        Offering::Returner if custom.may_offer(offering, name, "event_return") => {
            (false, "event_return")
        }
        Offering::Returner => (salar_fleet::returners::is_built_in(name), "returner"),
        Offering::Runner => {
            (salar_fleet::runners::Family::Runner.registry().find_function(name).is_some(), member)
        }
        Offering::Top => (salar_sources::MASTER_TOPS.contains(&name), "top"),
    };
    if is_built_in {
        return Ok(Supply::BuiltIn);
    }
    let installed = custom.installed_package(offering, module, member)?;
    let is_partly_built_in = origin(offering, module).is_none();
    Ok(match origin(offering, name) {
        _ if custom.may_offer(offering, module, member) => Supply::Own,
        _ if let Some((package, true)) = installed => {
            Supply::Bridge { package, is_installed: true }
        }
        // The module is there without this member, and no other package is known to have just that.
        Some(Origin::Package(_)) if installed.is_some() && !is_partly_built_in => Supply::Blocker,
        Some(Origin::Package(package)) => {
            Supply::Bridge { package: package.into(), is_installed: false }
        }
        Some(Origin::OtherSystem) => Supply::OtherSystem,
        None => Supply::Blocker,
    })
}

impl Needs {
    fn count(
        &mut self,
        what: &'static str,
        name: &str,
        place: String,
        supply: impl FnOnce() -> Result<Supply>,
    ) -> Result<()> {
        match self.0.get_mut(&(what, name.into())) {
            Some(need) => need.count += 1,
            None => drop(self.0.insert(
                (what, name.into()),
                Need { what, name: name.into(), count: 1, place, supply: supply()? },
            )),
        }
        Ok(())
    }

    pub fn add(
        &mut self,
        scope: &Scope,
        offering: Offering,
        name: &str,
        place: String,
    ) -> Result<()> {
        self.count(title(offering), name, place, || supply(scope, offering, name))
    }

    /// Notes something whose supply is known, such as a setting.
    pub fn note(
        &mut self,
        what: &'static str,
        name: &str,
        place: String,
        supply: Supply,
    ) -> Result<()> {
        self.count(what, name, place, || Ok(supply))
    }

    /// Returns the needs by their supply, and then with the most used first.
    pub fn sorted(self) -> Vec<Need> {
        let mut all: Vec<_> = self.0.into_values().collect();
        all.sort_by(|a, b| a.supply.cmp(&b.supply).then(b.count.cmp(&a.count)));
        all
    }
}
