//! Reporting a failure as a return value.

use salar_data::{Result, Value};

/// Logs a failure and returns false for it, or true for a success, as some of Salt's functions do.
pub fn verdict(result: Result<()>) -> Result<Value> {
    Ok(result.inspect_err(|error| log::error!("{error}")).is_ok().into())
}
