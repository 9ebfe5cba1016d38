use salar_data::{Map, Result, Str};
use salar_engine::{Arguments, Plan, Step};

use super::resource::{Resource, Work, states};

use crate::place::{Place, Server};
use crate::settings::{Config, Settings};

/// Create a project, or bring its keys into line.
///
/// A new project has its own images and an empty default profile, unless `features.images` and
/// `features.profiles` are false. The argument `project` has no bearing here.
#[derive(Arguments)]
pub struct Present<S: Server> {
    /// The project.
    name: Str,
    /// Configuration keys. Null removes one, and those not declared are left alone.
    config: Config,
    /// Its description.
    description: Option<Str>,
    #[arg(flatten)]
    place: Place<S>,
}

/// Delete a project that is empty.
#[derive(Arguments)]
pub struct Absent<S: Server> {
    /// The project.
    name: Str,
    #[arg(flatten)]
    place: Place<S>,
}

states!(Present, Absent);

fn resource<S: Server>(cx: &Step, place: &Place<S>, name: &Str) -> Result<Resource> {
    let (client, name) = (place.client(cx.session)?, name.clone());
    Ok(Resource { client, kind: "project", collection: "/projects".into(), name })
}

impl<S: Server> Present<S> {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        let resource = resource(cx, &self.place, &self.name)?;
        let (found, description) = (resource.find()?, self.description.clone());
        let settings = Settings { config: self.config.clone(), description, ..Settings::default() };
        resource.present(found, settings, Map::new())
    }
}

impl<S: Server> Absent<S> {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        resource(cx, &self.place, &self.name)?.absent()
    }
}
