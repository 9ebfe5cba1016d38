use salar_data::{Arguments, Map, Result, Str};
use salar_engine::{Plan, Step};

use super::object::{Declaration, Identity, Work, absent, present, states};
use crate::object::Kind;
use crate::settings::Rules;

/// Forward an outside address, which is the name, to addresses in a network.
#[derive(Arguments)]
pub struct Present {
    #[arg(flatten)]
    declared: Declaration,
    /// The network.
    network: Str,
    /// All its ports. Each has a `protocol`, a `listen_port` and a `target_address`, and may have a `target_port` and a `description`.
    ports: Option<Rules>,
}

impl Present {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        let mut settings = self.declared.settings();
        if let Some(ports) = &self.ports {
            ports.check_fields(&Rules::OF_PORTS).map_err(|error| cx.blame("ports", error))?;
            settings.rules.push(("ports", ports.clone()));
        }
        present(
            self.declared
                .identity
                .object(cx, Kind::NetworkForward { network: self.network.to_string() })?,
            settings,
            Map::new(),
        )
    }
}

states!(Present);

/// Stop forwarding an address.
#[derive(Arguments)]
pub struct Absent {
    #[arg(flatten)]
    identity: Identity,
    /// The network.
    network: Str,
}

impl Absent {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        absent(
            self.identity.object(cx, Kind::NetworkForward { network: self.network.to_string() })?,
        )
    }
}

states!(Absent);
