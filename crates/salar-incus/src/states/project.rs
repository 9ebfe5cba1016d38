use salar_data::{Arguments, Map, Result};
use salar_engine::{Plan, Step};

use super::object::{Declaration, Work, absent_state, present, states};
use crate::object::Kind;

/// Create a project, or bring its keys into line.
///
/// A new project has its own images and an empty default profile, unless `features.images` and
/// `features.profiles` are false. The argument `project` has no bearing here.
#[derive(Arguments)]
pub struct Present {
    #[arg(flatten)]
    declared: Declaration,
}

impl Present {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        present(
            self.declared.identity.object(cx, Kind::Project)?,
            self.declared.settings(),
            Map::new(),
        )
    }
}

states!(Present);

absent_state! {
    /// Delete a project that is empty.
    Project
}
