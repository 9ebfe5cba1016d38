//! Puts the modules, the files and the configuration together.

use std::sync::Arc;

use log::Level;
use salar_config::{Config, Role};
use salar_data::{Result, Value};
use salar_engine::{Event, Job, JobOptions, Modules, Observer, Registry, Setup, Upstream};
use salar_fleet::Platform;
use salar_host::Host;
use salar_python::TreePython;
use salar_sources::{Local, sdb};

use crate::{console, logging, resources};

/// Returns every built-in module.
pub fn registry() -> Registry {
    let crates =
        [salar_fleet::MODULES, salar_incus::MODULES, salar_kube::MODULES, salar_modules::MODULES];
    Registry::new("salar", &crates.concat())
}

/// Returns all the code that a job can run.
pub fn modules() -> Modules {
    Modules::new(Arc::new(TreePython), registry(), salar_sources::gpg_renderer)
}

/// Returns the parts that a master or a minion needs of this binary.
pub fn platform(observer: Arc<dyn Observer>) -> Platform {
    Platform {
        modules: modules(),
        resource_types: resources::TYPES,
        observer,
        minion_configuration: |host, folder| {
            Ok(Config::load(host, folder, Role::Minion, sdb::for_configuration)?.0)
        },
    }
}

/// Starts a job on this machine, with the roots that the configuration names.
pub fn local(host: &Host, config: Config, observer: Arc<dyn Observer>) -> Result<Job> {
    let upstream = Arc::new(Local::new(host, &config)?);
    start(host, config, upstream, observer, JobOptions::default())
}

/// Starts a job on this machine.
pub fn start(
    host: &Host,
    config: Config,
    upstream: Arc<dyn Upstream>,
    observer: Arc<dyn Observer>,
    options: JobOptions,
) -> Result<Job> {
    let config = config.with_id(host)?;
    let setup = Setup { config, modules: modules(), upstream, host: host.clone(), observer };
    let job = Job::new(setup, options);
    logging::hide_until_exit(job.secrets());
    Ok(job)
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
            Event::Progress(text) | Event::Notice(text) => log::info!("{text}"),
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
