//! Waiting for another process that changes packages.

use std::time::{Duration, Instant};

use salar_data::Result;
use salar_host::{Command, HostMut, Output};

const LONGEST_WAIT: Duration = Duration::from_secs(30 * 60);

/// What apt, dpkg and dnf5 say when they give up on their lock. dnf 4 waits by itself.
const REFUSALS: [&str; 3] =
    ["Could not get lock", "locked by another process", "Failed to obtain rpm transaction lock"];

/// Runs a package manager, again and again for as long as another process holds its lock.
pub fn patiently(host: &HostMut, command: &Command) -> Result<Output> {
    let (start, mut pause) = (Instant::now(), Duration::from_millis(250));
    loop {
        let output = host.run(command)?;
        let said = output.stderr_text();
        let locked = REFUSALS.iter().any(|refusal| said.contains(refusal));
        if output.success() || !locked || start.elapsed() > LONGEST_WAIT {
            return Ok(output);
        }
        if pause < Duration::from_millis(500) {
            log::warn!("waiting for another process to release the package lock");
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_secs(5));
    }
}
