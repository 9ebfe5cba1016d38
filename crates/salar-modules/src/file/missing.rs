use std::convert::Infallible;

use salar_data::{Arguments, Result, bail};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::path::UserPath;

/// Fail if a path exists. Nothing is removed.
#[derive(Arguments)]
pub struct Missing {
    /// The path. Symbolic links are followed.
    name: UserPath,
}

impl State for Missing {
    type Work = Infallible;

    fn check(&self, cx: &Step) -> Result<Plan<Infallible>> {
        if cx.host.exists(&self.name) {
            bail!("{} exists", self.name);
        }
        Ok(self.name.unchanged("is not there"))
    }

    fn apply(&self, work: Infallible, _: &Step, _: &HostMut) -> Result<Outcome> {
        match work {}
    }
}
