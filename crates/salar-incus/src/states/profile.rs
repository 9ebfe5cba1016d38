use salar_data::{Arguments, Map, Result};
use salar_engine::{Plan, Step};

use super::object::{Declaration, Work, absent_state, present, states};
use crate::object::Kind;
use crate::settings::{Devices, Settings};

/// Create a profile, or bring its keys and devices into line.
#[derive(Arguments)]
pub struct Present {
    #[arg(flatten)]
    declared: Declaration,
    /// Devices by name, each with its `type` and all its properties. Null removes one.
    devices: Devices,
}

impl Present {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        let settings = Settings { devices: self.devices.clone(), ..self.declared.settings() };
        present(self.declared.identity.object(cx, Kind::Profile)?, settings, Map::new())
    }
}

states!(Present);

absent_state! {
    /// Delete a profile that no instance uses.
    Profile
}
