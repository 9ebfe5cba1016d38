//! Puts the modules, the files and the configuration together.

use std::sync::Arc;

use log::Level;
use salar_data::{Map, Result, Value};
use salar_engine::{Event, Local, Observer, Registry, Session, Setup, Upstream};
use salar_fleet::Platform;
use salar_host::Host;

use crate::config::{self, Role};
use crate::console;
use crate::logging;

pub fn registry() -> Registry {
    let crates =
        [salar_fleet::MODULES, salar_incus::MODULES, salar_kube::MODULES, salar_modules::MODULES];
    Registry::new(crates.concat()).with_programs(salar_modules::PROGRAMS)
}

pub fn platform(observer: Arc<dyn Observer>) -> Platform {
    Platform {
        registry: registry(),
        resource_types: salar_resources::TYPES,
        observer,
        minion_configuration: |folder| config::load(&Host::new(), folder, Role::Minion),
    }
}

/// A session on this machine, with the roots that `opts` names.
pub fn local(host: Host, opts: Map, observer: Arc<dyn Observer>) -> Result<Session> {
    let upstream = Arc::new(Local::new(&host, &opts)?);
    Ok(with_upstream(host, opts, upstream, observer))
}

pub fn with_upstream(
    host: Host,
    opts: Map,
    upstream: Arc<dyn Upstream>,
    observer: Arc<dyn Observer>,
) -> Session {
    config::settle_id(&host, &opts);
    Session::new(Setup { opts, registry: registry(), upstream, host, observer })
}

/// Puts what a run has to say into the log. Standard output is for the returned value alone.
pub struct Log;

impl Observer for Log {
    fn observe(&self, _: usize, event: Event) {
        match event {
            Event::Problem(severity, error) if logging::shows(Level::Warn) => {
                console::problem(severity, error)
            }
            Event::Started { id, function } => log::info!("running `{id}` ({function})"),
            Event::Finished(record) => {
                log::info!(
                    "`{}` ended with {} after {:.1?}",
                    record.id,
                    Value::from(record.result),
                    record.duration
                );
                record.warnings.iter().for_each(|warning| log::warn!("{warning}"));
            }
            _ => {}
        }
    }
}
