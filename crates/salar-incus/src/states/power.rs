use salar_data::{Arguments, Map, Result, Str, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use crate::client::{Description, Instance, Status};
use crate::functions::life::Shutdown;
use crate::needs::Needs;
use crate::place::Place;
use crate::settings::change;

/// Returns the `changes` that would make the instance run or stop.
pub fn changes(found: &Description, runs: bool) -> Map {
    let (wanted, name) =
        if runs { (Status::Running, "Running") } else { (Status::Stopped, "Stopped") };
    if found.status() == wanted {
        return Map::new();
    }
    map! { "status" => change(found.status_name(), name) }
}

fn plan(instance: Instance, runs: bool) -> Result<Plan<(Instance, Map)>> {
    let name = &instance.name;
    let mut needs = Needs::default();
    // An instance that is yet to be created starts out stopped.
    let stopped = || Description(map! { "status" => "Stopped" }.into());
    let found = needs.note(instance.describe())?;
    let changes = changes(&found.clone().unwrap_or_else(stopped), runs);
    let (status, deed) = if runs { ("running", "started") } else { ("stopped", "stopped") };
    if changes.is_empty() && found.is_some() {
        return Ok(Plan::unchanged(format!("The instance `{name}` is {status}")));
    }
    let preview = Outcome::pending(format!("The instance `{name}` would be {deed}"));
    Ok(needs.of(Plan::change((instance, changes.clone()), preview.changes(changes))))
}

/// Start or thaw an instance, which must exist.
#[derive(Arguments)]
pub struct Running {
    /// The instance.
    name: Str,
    #[arg(flatten)]
    place: Place,
}

impl State for Running {
    type Work = (Instance, Map);

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let instance = self.place.instance(cx, &self.name)?;
        let liveness = instance.liveness();
        Ok(plan(instance, true)?.creates(liveness))
    }

    fn apply(&self, (instance, changes): Self::Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        instance.announce(host);
        instance.start()?;
        Ok(Outcome::success(format!("The instance `{}` was started", self.name)).changes(changes))
    }
}

/// Stop an instance, which must exist. An ephemeral one is then gone.
#[derive(Arguments)]
pub struct Stopped {
    #[arg(flatten)]
    shutdown: Shutdown,
}

impl State for Stopped {
    type Work = (Instance, Map);

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        plan(self.shutdown.place.instance(cx, &self.shutdown.name)?, false)
    }

    fn apply(&self, (instance, changes): Self::Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        instance.announce(host);
        instance.stop(self.shutdown.how())?;
        let comment = format!("The instance `{}` was stopped", instance.name);
        Ok(Outcome::success(comment).changes(changes))
    }
}
