//! Fetches the git remotes at their intervals, each on a thread, so that a slow one delays no
//! other.

use std::sync::Arc;
use std::time::Duration;

use salar_config::Config;
use salar_data::Result;
use salar_sources::Local;

use crate::daemon::{Daemon, Service, host};
use crate::note::note;

/// The service that keeps the copy of one git remote fresh.
struct GitUpdater {
    roots: Arc<Local>,
    /// The place of the remote in [`Local::remotes`].
    index: usize,
    interval: Duration,
}

/// Starts a service for each git remote of the configuration.
pub(super) fn start(daemon: &Daemon, config: &Config) -> Result<()> {
    let roots = Arc::new(Local::new(&host(), config)?);
    for (index, remote) in roots.remotes().into_iter().enumerate() {
        let interval = remote.interval().max(Duration::from_millis(100));
        daemon.spawn(Box::new(GitUpdater { roots: roots.clone(), index, interval }))?;
    }
    Ok(())
}

impl Service for GitUpdater {
    fn name(&self) -> &'static str {
        "git"
    }

    fn run(&mut self) -> Result<()> {
        let remote = self.roots.remotes().swap_remove(self.index);
        loop {
            if let Err(error) = remote.update() {
                note!(
                    Warn,
                    "a git remote is down, and its last good copy stays in use",
                    cause = error
                );
            }
            std::thread::sleep(self.interval);
        }
    }
}
