use salar_data::{Arguments, Map, Result, Value, error, map};
use salar_engine::{Call, Function};
use salar_python::{Custom, Offering};

use super::editor::{Beacons, as_yaml, file, is_same, word};
use crate::beacons::{BUILT_IN, Definition};

#[derive(Arguments)]
#[arg(inert(timeout = "The minion answers at once."))]
pub struct Options {
    /// Only say what would change.
    #[arg(default)]
    test: bool,
}

impl Options {
    /// Changes the running minion's beacons, or in a test only reports that. `change` gives Salt's `changes`.
    fn change(
        &self,
        cx: &Call,
        what: &str,
        change: impl FnOnce(&Beacons) -> Result<Map>,
    ) -> Result<Value> {
        let changes = if self.test {
            change(&Beacons::read(cx)?)?
        } else {
            Beacons::change(cx, &cx.host_mut()?, false, change)?
        };
        let comment = match (changes.is_empty(), self.test) {
            (true, _) => "The beacons are as they should be".into(),
            (false, true) => format!("Would have {what}"),
            (false, false) => format!("Has {what}"),
        };
        Ok(map! { "result" => true, "comment" => comment, "changes" => changes }.into())
    }
}

fn listing(beacons: Value, return_yaml: bool) -> Result<Value> {
    if return_yaml { as_yaml(map! { "beacons" => beacons }).map(Value::from) } else { Ok(beacons) }
}

/// List the beacons that are configured.
#[derive(Arguments)]
#[arg(inert(timeout = "The minion answers at once."))]
pub struct List {
    /// Return YAML text.
    #[arg(default = true)]
    return_yaml: bool,
    /// Those from pillar.
    #[arg(default = true)]
    include_pillar: bool,
    /// Those from the configuration and from functions.
    #[arg(default = true)]
    include_opts: bool,
}

impl Function for List {
    fn call(self, cx: &Call) -> Result<Value> {
        let (beacons, all) = (Beacons::read(cx)?, Map::new());
        for (_, source) in
            [(self.include_pillar, &beacons.pillar), (self.include_opts, &beacons.own)]
                .iter()
                .filter(|it| it.0)
        {
            all.update(source);
        }
        listing(all.into(), self.return_yaml)
    }
}

/// List the built-in beacons and the tree's. Those of an installed Salt work too.
#[derive(Arguments)]
#[arg(inert(timeout = "The minion is not asked."))]
pub struct Available {
    /// Return YAML text.
    #[arg(default = true)]
    return_yaml: bool,
}

impl Function for Available {
    fn call(self, cx: &Call) -> Result<Value> {
        let custom = Custom::of(cx);
        custom.include(Offering::Beacon)?;
        let files = custom.files()?;
        let own = files
            .iter()
            .filter_map(|file| file.module())
            .filter(|(folder, _)| *folder == Offering::Beacon.folder());
        let names: std::collections::BTreeSet<_> =
            BUILT_IN.iter().map(|(_, it)| it.name).chain(own.map(|(_, stem)| stem)).collect();
        listing(names.into_iter().collect(), self.return_yaml)
    }
}

/// Add a beacon, unless there is one of that name. It lasts until the minion stops, unless `beacons.save` follows.
#[derive(Arguments)]
pub struct Add {
    /// The beacon.
    name: String,
    /// Its list of options.
    beacon_data: Value,
    #[arg(flatten)]
    options: Options,
}

impl Function for Add {
    fn call(self, cx: &Call) -> Result<Value> {
        let Self { name, beacon_data, options } = &self;
        Definition::read(name, beacon_data)?.validate(cx)?;
        options.change(cx, &format!("added the beacon `{name}`"), |beacons| {
            match beacons.get(name) {
                Some(old) if is_same(&old, beacon_data) => Ok(Map::new()),
                Some(_) => Err(error!("there is a beacon `{name}` already, with other options")
                    .hint("use `beacons.modify`")),
                None => {
                    beacons.own.insert(name, beacon_data);
                    Ok(map! { name => "added" })
                }
            }
        })
    }
}

/// Replace the options of a beacon.
#[derive(Arguments)]
pub struct Modify {
    #[arg(flatten)]
    beacon: Add,
}

impl Function for Modify {
    fn call(self, cx: &Call) -> Result<Value> {
        let Add { name, beacon_data, options } = &self.beacon;
        Definition::read(name, beacon_data)?.validate(cx)?;
        options.change(cx, &format!("changed the beacon `{name}`"), |beacons| {
            let old = beacons.changeable(name)?;
            if is_same(&old, beacon_data) {
                return Ok(Map::new());
            }
            beacons.own.insert(name, beacon_data);
            Ok(map! { name => map! { "old" => old, "new" => beacon_data } })
        })
    }
}

/// Remove a beacon.
#[derive(Arguments)]
pub struct Delete {
    /// The beacon.
    name: String,
    #[arg(flatten)]
    options: Options,
}

impl Function for Delete {
    fn call(self, cx: &Call) -> Result<Value> {
        let name = &self.name;
        self.options.change(cx, &format!("removed the beacon `{name}`"), |beacons| {
            if beacons.get(name).is_none() {
                return Ok(Map::new());
            }
            beacons.changeable(name)?;
            beacons.own.remove(name.as_str());
            Ok(map! { name => "removed" })
        })
    }
}

/// Remove every beacon but those of pillar.
#[derive(Arguments)]
pub struct Reset {
    #[arg(flatten)]
    options: Options,
}

impl Function for Reset {
    fn call(self, cx: &Call) -> Result<Value> {
        self.options.change(cx, "removed the beacons", |beacons| {
            let removed = beacons.own.keys().into_iter().map(|name| (name, "removed")).collect();
            beacons.own.edit(|all| all.clear());
            Ok(removed)
        })
    }
}

/// Let a beacon run, or keep it from running.
#[derive(Arguments)]
pub struct SwitchOne<const ON: bool> {
    #[arg(flatten)]
    beacon: Delete,
}

impl<const ON: bool> Function for SwitchOne<ON> {
    fn call(self, cx: &Call) -> Result<Value> {
        let Delete { name, options } = &self.beacon;
        options.change(cx, &format!("{} the beacon `{name}`", word(ON)), |beacons| {
            beacons.switch(name, ON).map(|()| map! { name => word(ON) })
        })
    }
}

/// Turn all beacons on or off, with those of pillar.
#[derive(Arguments)]
pub struct SwitchAll<const ON: bool> {
    #[arg(flatten)]
    options: Options,
}

impl<const ON: bool> Function for SwitchAll<ON> {
    fn call(self, cx: &Call) -> Result<Value> {
        self.options.change(cx, &format!("{} the beacons", word(ON)), |beacons| {
            beacons.own.insert("enabled", ON);
            Ok(map! { "beacons" => word(ON) })
        })
    }
}

/// Write the beacons that are not from pillar to `minion.d/beacons.conf`.
#[derive(Arguments)]
#[arg(inert(timeout = "The minion answers at once."))]
pub struct Save {}

impl Function for Save {
    fn call(self, cx: &Call) -> Result<Value> {
        Beacons::change(cx, &cx.host_mut()?, true, |_| Ok(()))?;
        Ok(map! { "result" => true, "comment" => format!("Has saved the beacons to {}", file(cx)?.display()) }.into())
    }
}
