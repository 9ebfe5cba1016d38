//! Waits until an instance that has just started is fit for states.

use std::time::Duration;

use salar_data::Result;

use crate::client::{Instance, section, text};
use crate::{Addresses, CloudInit};

const BOOT: Duration = Duration::from_secs(900);
/// A NIC may be meant to have no address, so this wait ends without a failure.
const ADDRESS: Duration = Duration::from_secs(30);
/// Ends once systemd has started all that it will, or at once if the instance has another init.
const SYSTEMD: &str = r#"case $(readlink -f /sbin/init) in *systemd*) ;; *) exit ;; esac
until state=$(systemctl is-system-running --wait); [ "$state" = running ] || [ "$state" = degraded ]; do sleep 0.1; done"#;

impl Instance {
    /// Waits for the instance's init, for its address if it has a NIC, and for cloud-init if that is at work.
    pub fn await_boot(&self) -> Result<()> {
        self.inside()?;
        self.doing("boot", self.exec(&["sh", "-c", SYSTEMD], &[])?.finish(b"", BOOT))?;
        let found = self.require_running()?;
        if section(&found.0, "expanded_devices")
            .entries()
            .values()
            .any(|device| text(device, "type") == "nic")
        {
            let has_address = || Addresses::of(self, &found).map(|it| it.ipv4.is_some());
            if let Err(error) = self.await_that("it got no IPv4 address", ADDRESS, has_address) {
                self.client.host.cancel().check()?;
                log::warn!("{error}");
            }
        }
        self.await_that("cloud-init did not finish", BOOT, || {
            Ok(self.cloud_init()? != CloudInit::Working)
        })
    }
}
