//! Collects errors and warnings, so that they can be reported together.

use salar_data::{Error, Result};

/// Compilation goes on after a fault, so that one run reports all of them.
#[derive(Debug, Default)]
pub struct Problems {
    pub errors: Vec<Error>,
    pub warnings: Vec<Error>,
}

impl Problems {
    pub fn error(&mut self, error: Error) {
        self.errors.push(error);
    }

    pub fn warn(&mut self, warning: Error) {
        self.warnings.push(warning);
    }

    /// Returns the value of `result`, or notes its error and returns `None`.
    pub fn take<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.error(error)).ok()
    }
}
