//! What a plan needs that is not there yet. The plan stands in a dry run if an earlier state would provide it.

use salar_data::{Error, Result};
use salar_engine::Plan;

/// The errors that name the things which are missing.
#[derive(Default)]
pub struct Needs(Vec<Error>);

impl Needs {
    /// Returns the value of `result`, or `None` if it failed for want of something, which is noted.
    pub fn note<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if error.prerequisite().is_some() => {
                self.0.push(error);
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// Makes the plan depend on all that was noted.
    pub fn of<Work>(self, plan: Plan<Work>) -> Plan<Work> {
        self.0.into_iter().fold(plan, Plan::needs)
    }
}
