use salar_data::{Arguments, Result, Str, map};
use salar_engine::{Plan, Step};

use super::resource::{Resource, Work, states};
use crate::client::Instance;
use crate::place::{Place, Server};
use crate::settings::Settings;

/// Take a snapshot of an instance, unless it has one of that name.
#[derive(Arguments)]
pub struct Present<S: Server> {
    /// The snapshot.
    name: Str,
    /// The instance, which must exist.
    instance: Str,
    /// Save what is in its memory too.
    #[arg(default)]
    stateful: bool,
    #[arg(flatten)]
    place: Place<S>,
}

/// Delete a snapshot of an instance.
#[derive(Arguments)]
pub struct Absent<S: Server> {
    /// The snapshot.
    name: Str,
    /// The instance.
    instance: Str,
    #[arg(flatten)]
    place: Place<S>,
}

states!(Present, Absent);

fn resource(instance: Instance, name: &Str) -> Resource {
    let collection = format!("{}/snapshots", instance.path);
    Resource { client: instance.client, kind: "snapshot", collection, name: name.clone() }
}

impl<S: Server> Present<S> {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        let instance = self.place.instance(cx, &self.instance)?;
        instance.describe()?;
        let resource = resource(instance, &self.name);
        let found = resource.find()?;
        resource.present(found, Settings::default(), map! { "stateful" => self.stateful })
    }
}

impl<S: Server> Absent<S> {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        resource(self.place.instance(cx, &self.instance)?, &self.name).absent()
    }
}
