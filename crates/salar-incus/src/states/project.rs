use salar_data::{Arguments, Map, Result};
use salar_engine::{Plan, Step};

use super::resource::{Declaration, Kind, Work, absent, states};
use crate::place::Server;

const KIND: Kind = ("project", "/projects");

/// Create a project, or bring its keys into line.
///
/// A new project has its own images and an empty default profile, unless `features.images` and
/// `features.profiles` are false. The argument `project` has no bearing here.
#[derive(Arguments)]
pub struct Present<S: Server> {
    #[arg(flatten)]
    declared: Declaration<S>,
}

impl<S: Server> Present<S> {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        let resource = self.declared.identity.resource(cx, KIND)?;
        let found = resource.find()?;
        resource.present(found, self.declared.settings(), Map::new())
    }
}

states!(Present);

absent! {
    /// Delete a project that is empty.
    KIND
}
