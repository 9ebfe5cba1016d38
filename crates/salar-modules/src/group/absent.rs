use salar_data::{Arguments, Result, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::functions::delete;
use crate::support::arguments::Account;
use crate::user::database::Database;

/// Make sure that a group does not exist.
#[derive(Arguments)]
pub struct Absent {
    /// The group's name.
    name: Account,
    /// Look only at the machine's own files, and remove the group with `lgroupdel`.
    #[arg(default)]
    local: bool,
}

impl State for Absent {
    type Work = ();
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        let name = &self.name;
        Ok(match Database::of_system(self.local).group(cx.host, name)? {
            None => Plan::unchanged(format!("There is no group {name}")),
            Some(_) => {
                Plan::change((), Outcome::pending(format!("The group {name} would be removed")))
            }
        })
    }

    fn apply(&self, (): (), _: &Step, host: &HostMut) -> Result<Outcome> {
        host.will_change("group", &self.name);
        delete(host, &Database::default(), &self.name, self.local)?;
        Ok(Outcome::success(format!("The group {} was removed", self.name))
            .changes(map! { &*self.name => "" }))
    }
}
