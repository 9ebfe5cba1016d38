use std::convert::Infallible;

use salar_data::{Arguments, Result};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::HostMut;

use super::path::UserPath;

/// Fail unless a path exists.
#[derive(Arguments)]
pub struct Exists {
    /// The path. Symbolic links are followed.
    name: UserPath,
}

impl State for Exists {
    type Work = Infallible;

    fn target(&self) -> Target<'_> {
        Target::Itself(&self.name)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Infallible>> {
        if cx.host.exists(&self.name) {
            Ok(self.name.unchanged("exists"))
        } else {
            Err(self.name.absent())
        }
    }

    fn apply(&self, work: Infallible, _: &Step, _: &HostMut) -> Result<Outcome> {
        match work {}
    }
}
