use salar_data::{Arguments, Map, Prerequisite, Result, Value, error, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::editor::{Beacons, is_enabled, is_same, saved, word};
use crate::beacons::Definition;

fn prerequisite(name: &str) -> Prerequisite {
    Prerequisite::other("beacon", name)
}

/// Keep a beacon running.
#[derive(Arguments)]
pub struct Present {
    /// The beacon.
    name: String,
    /// Keep it in `minion.d/beacons.conf`, together with all others that are not from pillar.
    #[arg(default)]
    save: bool,
    /// Its [options](../beacons.md#beacons).
    #[arg(extra)]
    options: Map,
}

impl Present {
    fn written(&self) -> Value {
        self.options.entries().iter().map(|(key, value)| map! { key => value }).collect()
    }
}

impl State for Present {
    /// The changes.
    type Work = Map;

    fn check(&self, cx: &Step) -> Result<Plan<Map>> {
        self.lint(cx)?;
        let (name, new, beacons) = (&self.name, self.written(), Beacons::read(cx)?);
        let is_saved = || {
            Ok::<_, salar_data::Error>(saved(cx)?.get(name).is_some_and(|it| is_same(&it, &new)))
        };
        let change = match beacons.get(name) {
            None => Value::from("added"),
            Some(old) if !is_same(&old, &new) => {
                map! { "old" => beacons.changeable(name)?, "new" => &new }.into()
            }
            Some(_) if self.save && beacons.own.contains(name) && !is_saved()? => "saved".into(),
            Some(_) => {
                return Ok(Plan::unchanged(format!("The beacon `{name}` is as it should be")));
            }
        };
        beacons.check_effect(self.save)?;
        let changes = map! { name => change };
        let preview = Outcome::pending(format!("The beacon `{name}` would be set up"))
            .changes(changes.clone());
        Ok(Plan::change(changes, preview).creates(prerequisite(name)))
    }

    fn apply(&self, changes: Map, cx: &Step, host: &HostMut) -> Result<Outcome> {
        Beacons::change(cx, host, self.save, |beacons| {
            Ok(beacons.own.insert(&self.name, self.written()))
        })?;
        Ok(Outcome::success(format!("The beacon `{}` was set up", self.name)).changes(changes))
    }

    fn lint(&self, cx: &Step) -> Result<()> {
        Definition::read(&self.name, &self.written())?.validate(cx)
    }
}

/// Keep a beacon from being configured.
#[derive(Arguments)]
pub struct Absent {
    /// The beacon.
    name: String,
    /// Make the change in `minion.d/beacons.conf` too.
    #[arg(default)]
    save: bool,
    /// Its options have no effect here, so that a state can be turned around by its function alone.
    #[arg(extra)]
    _options: Map,
}

impl State for Absent {
    type Work = ();

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        let (name, beacons) = (&self.name, Beacons::read(cx)?);
        if beacons.get(name).is_some() {
            beacons.changeable(name)?;
        } else if name == "enabled" || !(self.save && saved(cx)?.contains(name)) {
            return Ok(Plan::unchanged(format!("There is no beacon `{name}`")));
        }
        beacons.check_effect(self.save)?;
        Ok(Plan::change(
            (),
            Outcome::pending(format!("The beacon `{name}` would be removed"))
                .changes(map! { name => "removed" }),
        ))
    }

    fn apply(&self, (): (), cx: &Step, host: &HostMut) -> Result<Outcome> {
        let name = &self.name;
        Beacons::change(cx, host, self.save, |beacons| Ok(beacons.own.remove(name.as_str())))?;
        Ok(Outcome::success(format!("The beacon `{name}` was removed"))
            .changes(map! { name => "removed" }))
    }
}

/// Keep a beacon enabled, or disabled.
#[derive(Arguments)]
pub struct Switched<const ON: bool> {
    #[arg(flatten)]
    beacon: Absent,
}

impl<const ON: bool> State for Switched<ON> {
    type Work = ();

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        let (Absent { name, save, .. }, beacons) = (&self.beacon, Beacons::read(cx)?);
        let is_saved = || {
            Ok::<_, salar_data::Error>(saved(cx)?.get(name).is_some_and(|it| is_enabled(&it) == ON))
        };
        match beacons.get(name) {
            None if ON => Err(error!("there is no beacon `{name}`").missing(prerequisite(name))),
            Some(written)
                if is_enabled(&written) != ON
                    || (*save && beacons.own.contains(name) && !is_saved()?) =>
            {
                beacons.changeable(name).and(beacons.check_effect(*save))?;
                let preview =
                    Outcome::pending(format!("The beacon `{name}` would be {}", word(ON)));
                Ok(Plan::change((), preview.changes(map! { name => word(ON) })))
            }
            _ => Ok(Plan::unchanged(format!("The beacon `{name}` is {}", word(ON)))),
        }
    }

    fn apply(&self, (): (), cx: &Step, host: &HostMut) -> Result<Outcome> {
        let Absent { name, save, .. } = &self.beacon;
        Beacons::change(cx, host, *save, |beacons| beacons.switch(name, ON))?;
        Ok(Outcome::success(format!("The beacon `{name}` was {}", word(ON)))
            .changes(map! { name => word(ON) }))
    }
}
