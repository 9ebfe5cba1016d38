use salar_data::{Map, Result, Str};
use salar_engine::{Arguments, Plan, Step};

use super::resource::{Resource, Work, states};

use crate::place::{Place, Server};
use crate::settings::{Config, Devices, Settings};

/// Create a profile, or bring its keys and devices into line.
#[derive(Arguments)]
pub struct Present<S: Server> {
    /// The profile.
    name: Str,
    /// Configuration keys. Null removes one, and those not declared are left alone.
    config: Config,
    /// Devices by name, each with its `type` and all its properties. Null removes one.
    devices: Devices,
    /// Its description.
    description: Option<Str>,
    #[arg(flatten)]
    place: Place<S>,
}

/// Delete a profile that no instance uses.
#[derive(Arguments)]
pub struct Absent<S: Server> {
    /// The profile.
    name: Str,
    #[arg(flatten)]
    place: Place<S>,
}

states!(Present, Absent);

fn resource<S: Server>(cx: &Step, place: &Place<S>, name: &Str) -> Result<Resource> {
    let (client, name) = (place.client(cx.session)?, name.clone());
    Ok(Resource { client, kind: "profile", collection: "/profiles".into(), name })
}

impl<S: Server> Present<S> {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        let resource = resource(cx, &self.place, &self.name)?;
        let (found, description) = (resource.find()?, self.description.clone());
        let (config, devices) = (self.config.clone(), self.devices.clone());
        resource.present(found, Settings { config, devices, description }, Map::new())
    }
}

impl<S: Server> Absent<S> {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        resource(cx, &self.place, &self.name)?.absent()
    }
}
