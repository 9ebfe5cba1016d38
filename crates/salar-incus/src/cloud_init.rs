//! How far cloud-init has got in an instance, as its files tell.

use std::io::Read;
use std::time::Duration;

use salar_data::{Context, Result, bail, json};

use crate::client::{Instance, items};

/// cloud-init writes this when its last stage ends.
const RESULT: &str = "/run/cloud-init/result.json";
/// It writes this when it finds no data, or is turned off.
const DISABLED: &str = "/run/cloud-init/disabled";

/// The progress of cloud-init since the instance last started.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CloudInit {
    /// It is not installed, or is turned off.
    Absent,
    Working,
    Done,
}

impl Instance {
    /// Asks a running instance how far cloud-init is. It fails if cloud-init did.
    pub fn cloud_init(&self) -> Result<CloudInit> {
        if self.require_running()?.is_virtual_machine() {
            self.await_guest_agent()?;
        }
        if self.stat(RESULT)?.is_none() {
            let is_absent =
                self.stat("/etc/cloud/cloud.cfg")?.is_none() || self.stat(DISABLED)?.is_some();
            return Ok(if is_absent { CloudInit::Absent } else { CloudInit::Working });
        }
        let mut text = String::new();
        self.pull(RESULT)?.1.take(1 << 20).read_to_string(&mut text).context(|| RESULT)?;
        let result = json::load_str(&text).context(|| RESULT)?.get("v1").unwrap_or_default();
        if let Some(error) = items(&result, "errors").first() {
            bail!("cloud-init failed in `{}`: {error}", self.name);
        }
        Ok(CloudInit::Done)
    }

    /// Waits until cloud-init has finished, and fails if it failed or will never run.
    pub fn await_cloud_init(&self, limit: Duration) -> Result<()> {
        self.await_that("cloud-init did not finish", limit, || self.has_finished_cloud_init())
    }

    /// Tells whether cloud-init has finished, and fails if it failed or will never run.
    pub(crate) fn has_finished_cloud_init(&self) -> Result<bool> {
        match self.cloud_init()? {
            CloudInit::Absent => {
                bail!("cloud-init is not installed in `{}`, or is turned off", self.name)
            }
            progress => Ok(progress == CloudInit::Done),
        }
    }
}
