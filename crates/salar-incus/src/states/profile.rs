use salar_data::{Arguments, Map, Result};
use salar_engine::{Plan, Step};

use super::resource::{Declaration, Kind, Work, absent, states};
use crate::place::Server;
use crate::settings::{Devices, Settings};

const KIND: Kind = ("profile", "/profiles");

/// Create a profile, or bring its keys and devices into line.
#[derive(Arguments)]
pub struct Present<S: Server> {
    #[arg(flatten)]
    declared: Declaration<S>,
    /// Devices by name, each with its `type` and all its properties. Null removes one.
    devices: Devices,
}

impl<S: Server> Present<S> {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        let resource = self.declared.identity.resource(cx, KIND)?;
        let found = resource.find()?;
        let devices = self.devices.clone();
        resource.present(found, Settings { devices, ..self.declared.settings() }, Map::new())
    }
}

states!(Present);

absent! {
    /// Delete a profile that no instance uses.
    KIND
}
