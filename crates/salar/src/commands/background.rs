//! The processes that salar starts for itself, and that outlast a run.

use std::sync::Arc;

use salar_data::Result;
use salar_engine::{Confirmation, Event, Observer};
use salar_host::Host;

use crate::daemon_log::{self, DaemonObserver};
use crate::jobs::{self, Log, platform};

/// Runs `salar guard`, which undoes a run that is not confirmed.
pub fn guard(host: &Host) -> Result<u8> {
    Confirmation::guard(|config| jobs::local(host, config, Arc::new(Log))).map(|()| 0)
}

/// Puts drift into a minion's log, at a level that is shown by default.
struct DriftLog;

impl Observer for DriftLog {
    fn observe(&self, depth: usize, event: Event) {
        match event {
            Event::Finished(record) => {
                log::warn!("drift in `{}` ({}): {}", record.id, record.function, record.comment)
            }
            Event::Notice(text) => log::warn!("drift: {text}"),
            other => DaemonObserver.observe(depth, other),
        }
    }
}

/// Runs `salar repair`, the drift repair of a minion.
pub fn repair() -> Result<u8> {
    salar_fleet::minion::repair(&platform(Arc::new(DriftLog)), |config| {
        daemon_log::start(&config.process, String::new())
    })
    .map(|()| 0)
}
