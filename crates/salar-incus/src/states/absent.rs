use salar_data::{Arguments, Map, Result, Str, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use crate::client::Instance;
use crate::place::Place;
use crate::settings::change;

/// Delete an instance, with its snapshots.
#[derive(Arguments)]
pub struct Absent {
    /// The instance.
    name: Str,
    /// Kill it first if it is not stopped. Otherwise that is a failure.
    #[arg(default = true)]
    force: bool,
    #[arg(flatten)]
    place: Place,
}

impl Absent {
    fn changes(&self) -> Map {
        map! { &self.name => change("present", "absent") }
    }
}

impl State for Absent {
    type Work = Instance;

    fn check(&self, cx: &Step) -> Result<Plan<Instance>> {
        let (name, instance) = (&self.name, self.place.instance(cx, &self.name)?);
        if instance.find()?.is_none() {
            return Ok(Plan::unchanged(format!("The instance `{name}` does not exist")));
        }
        // What forbids deleting it is left to `apply`: an earlier state may stop or unprotect it.
        let preview = Outcome::pending(format!("The instance `{name}` would be deleted"));
        Ok(Plan::change(instance, preview.changes(self.changes())))
    }

    fn apply(&self, instance: Instance, _: &Step, host: &HostMut) -> Result<Outcome> {
        instance.announce(host);
        instance.delete(self.force)?;
        let comment = format!("The instance `{}` was deleted", self.name);
        Ok(Outcome::success(comment).changes(self.changes()))
    }
}
