use salar_data::{Arguments, Result, Str, map};
use salar_engine::{Plan, Step};

use super::object::{Declaration, Members, Work, absent_state, present, states};
use crate::object::Kind;
use crate::settings::Settings;

/// Create a storage pool, or bring its keys into line.
#[derive(Arguments)]
pub struct Present {
    #[arg(flatten)]
    declared: Declaration,
    /// Such as `dir`, `btrfs` or `zfs`. Needed to create it.
    driver: Option<Str>,
    /// In a cluster, the keys that differ between members, such as `source`, under each member's name.
    members: Members,
}

impl Present {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        let settings = Settings { members: self.members.0.clone(), ..self.declared.settings() };
        present(
            self.declared.identity.object(cx, Kind::StoragePool)?,
            settings,
            map! { "driver" => self.driver.clone() },
        )
    }
}

states!(Present);

absent_state! {
    /// Delete a storage pool that nothing uses.
    StoragePool
}
