use salar_data::{Arguments, Result, Str, map};
use salar_engine::{Plan, Step};

use super::object::{Declaration, Members, Work, absent_state, present, states};
use crate::object::Kind;
use crate::settings::Settings;

/// Create a managed network, or bring its keys into line.
///
/// An address of `auto` is satisfied by any subnet.
#[derive(Arguments)]
pub struct Present {
    #[arg(flatten)]
    declared: Declaration,
    /// By default, a bridge.
    #[arg(name = "type")]
    kind: Option<Str>,
    /// In a cluster, the keys that differ between members, such as `parent`, under each member's name.
    members: Members,
}

impl Present {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        let settings = Settings { members: self.members.0.clone(), ..self.declared.settings() };
        present(
            self.declared.identity.object(cx, Kind::Network)?,
            settings,
            map! { "type" => self.kind.clone() },
        )
    }
}

states!(Present);

absent_state! {
    /// Delete a managed network that nothing uses.
    Network
}
