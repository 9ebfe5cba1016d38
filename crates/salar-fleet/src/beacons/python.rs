//! A beacon of the tree's, or of an installed Salt. It keeps one Python process.

use std::time::Duration;

use salar_data::{Args, Context, FromValue, Map, Result, Value, bail};
use salar_engine::{Job, Scope};
use salar_python::{Custom, Hosted, Offering};

use super::{Definition, NewJob, Watch};
use crate::hosting::within;
use crate::note::note;

/// How long `close` may take.
const CLOSING: Duration = Duration::from_secs(5);

/// A beacon that runs in Python.
pub(crate) struct InPython {
    job: Job,
    beacon: Hosted,
    close: Option<Hosted>,
    options: Value,
    /// Whether `beacon` has been called since `close` was.
    is_open: bool,
}

impl InPython {
    /// Loads a beacon, and returns its function once its `validate` has accepted the options.
    pub(super) fn validate(scope: &Scope, definition: &Definition) -> Result<Hosted> {
        let (custom, module) = (Custom::of(scope), &definition.module);
        let beacon = custom.require_hosted(Offering::Beacon, module, "beacon")?;
        if let Some(validate) = custom.hosted(Offering::Beacon, module, "validate")? {
            let verdict =
                validate.call(scope, Args::new().arg(definition.for_python(false)))?.one_or_many();
            if !verdict.first().is_some_and(Value::is_truthy) {
                bail!("its options are not valid: {}", verdict.get(1).cloned().unwrap_or_default());
            }
        }
        Ok(beacon)
    }

    /// Loads a beacon into a job of its own.
    pub(crate) fn open(job: Job, definition: &Definition) -> Result<Self> {
        let (beacon, close) = within(&job, job.settings().plugins.beacon_timeout, || {
            let beacon = Self::validate(&job, definition)?;
            Ok((beacon, Custom::of(&job).hosted(Offering::Beacon, &definition.module, "close")?))
        })?;
        Ok(Self { job, beacon, close, options: definition.for_python(true), is_open: false })
    }

    fn call(&self, function: &Hosted, limit: Duration) -> Result<Value> {
        within(&self.job, limit, || {
            function.call(&self.job, Args::new().arg(self.options.deep_copy()?))
        })
    }
}

impl Watch for InPython {
    fn begin(&mut self) -> Result<()> {
        Ok(())
    }

    fn forget(&mut self) -> Result<()> {
        let is_due = std::mem::take(&mut self.is_open) && !self.is_spent();
        self.close
            .as_ref()
            .filter(|_| is_due)
            .map_or(Ok(()), |close| self.call(close, CLOSING).map(drop))
    }

    fn poll(&mut self, _: NewJob) -> Result<Vec<Map>> {
        self.is_open = true;
        let events = self.call(&self.beacon, self.job.settings().plugins.beacon_timeout)?;
        Vec::from_value(events).context(|| "what it returned")
    }

    fn is_spent(&self) -> bool {
        self.job.cancel().is_cancelled()
    }
}

impl Drop for InPython {
    fn drop(&mut self) {
        self.forget().unwrap_or_else(|error| note!(Warn, "a beacon did not close", cause = error));
    }
}
