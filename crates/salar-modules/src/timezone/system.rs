use salar_data::{Arguments, Map, Result};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::clock::{self, Zone};

/// Set the machine's time zone.
#[derive(Arguments)]
pub struct System {
    /// The zone, such as `Europe/Paris`.
    name: Zone,
    /// Make the hardware clock keep UTC. False leaves it as it is.
    #[arg(default = true)]
    utc: bool,
}

/// `Work` says whether the time zone and the hardware clock must be set.
pub struct Work {
    zone: bool,
    utc: bool,
}

impl State for System {
    type Work = Work;
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let name = &self.name;
        let work =
            Work { zone: !name.is_current(cx.host)?, utc: self.utc && !clock::keeps_utc(cx.host)? };
        let comment = match (work.zone, work.utc) {
            (false, false) => return Ok(Plan::unchanged(format!("The time zone is {name}"))),
            (false, true) => "The hardware clock would keep UTC".into(),
            (true, _) => {
                name.require(cx.host)?;
                format!("The time zone would become {name}")
            }
        };
        Ok(Plan::change(work, Outcome::pending(comment)))
    }

    fn apply(&self, work: Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        let changes = Map::new();
        if work.zone {
            self.name.set(host)?;
            changes.insert("timezone", &*self.name);
        }
        if work.utc {
            if let Err(error) = clock::keep_utc(host, true) {
                return Ok(Outcome::failure(error.to_string()).changes(changes));
            }
            changes.insert("utc", true);
        }
        Ok(Outcome::success(format!("The time zone is now {}", self.name)).changes(changes))
    }
}
