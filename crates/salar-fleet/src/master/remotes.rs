//! Fetches the git remotes at their intervals, each on a thread, so that a slow one delays no other.

use std::sync::Arc;
use std::time::Duration;

use salar_data::{Map, Result};
use salar_engine::Local;

use crate::daemon::{host, spawn};
use crate::note::note;

pub(super) fn follow(opts: &Map) -> Result<()> {
    let local = Arc::new(Local::new(&host(), opts)?);
    for (index, remote) in local.remotes().into_iter().enumerate() {
        let (interval, local) = (remote.interval?.max(Duration::from_millis(100)), local.clone());
        spawn("git", move || {
            let update = local.remotes().swap_remove(index).update;
            loop {
                if let Err(error) = update() {
                    note!(
                        Warn,
                        "a git remote is down, and its last good copy stays in use",
                        cause = error
                    );
                }
                std::thread::sleep(interval);
            }
        })?;
    }
    Ok(())
}
