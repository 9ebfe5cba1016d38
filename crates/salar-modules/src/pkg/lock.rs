//! Waiting for another process that changes packages.

use std::time::Duration;

use salar_data::Result;
use salar_host::{Command, HostMut, Output};
use salar_net::Retry;

const LONGEST_WAIT: Duration = Duration::from_secs(30 * 60);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// apt, dpkg, dnf5 and zypper say one of these when they give up on their lock. dnf 4 waits by itself.
const REFUSALS: [&str; 4] = [
    "Could not get lock",
    "locked by another process",
    "Failed to obtain rpm transaction lock",
    "System management is locked",
];

/// Runs a package manager, again and again for as long as another process holds its lock. Once it has
/// started, it finishes even if the job does not.
pub fn run_when_unlocked(host: &HostMut, command: &Command) -> Result<Output> {
    let command = command.clone().uninterruptible();
    when_unlocked(|| host.run(&command))
}

/// Repeats a package manager's command for as long as another process holds the lock.
pub fn when_unlocked(run: impl Fn() -> Result<Output>) -> Result<Output> {
    let mut retry = Retry::with_backoff(LONGEST_WAIT, FIRST_PAUSE, LONGEST_PAUSE);
    let mut has_warned = false;
    loop {
        let output = run()?;
        let said = output.stderr_text();
        let locked = REFUSALS.iter().any(|refusal| said.contains(refusal));
        if output.success() || !locked || retry.is_expired() {
            return Ok(output);
        }
        if !has_warned {
            log::warn!("waiting for another process to release the package lock");
            has_warned = true;
        }
        retry.wait();
    }
}
