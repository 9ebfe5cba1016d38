//! Drift repair on a minion. It has a process of its own, which ends with the minion.

use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use salar_config::Config;
use salar_data::{Args, Context, FromValue, Result, Str, Value, bail};
use salar_engine::{JobOptions, frame};
use salar_host::interrupt;

use super::{Minion, OneOffJob, has_master, upstream};
use crate::Platform;
use crate::daemon::{Service, spawn};

/// The service that keeps the process of drift repair running.
pub(super) struct RepairService(Arc<Minion>);

/// Returns the SLS names that `drift_repair` gives, or `None` if it is off. The highstate has no names.
fn names(config: &Config) -> Result<Option<Vec<Str>>> {
    match config.minion.drift_repair.clone().filter(Value::is_truthy) {
        Some(Value::Bool(_)) => Ok(Some(Vec::new())),
        names => names.map(Vec::from_value).transpose().context(|| "`drift_repair`"),
    }
}

impl RepairService {
    pub(super) fn new(minion: &Arc<Minion>) -> Result<Option<Self>> {
        Ok(names(&minion.config)?.map(|_| Self(minion.clone())))
    }
}

impl Service for RepairService {
    fn name(&self) -> &'static str {
        "drift"
    }

    #[expect(
        clippy::disallowed_types,
        reason = "the process's input stays open for as long as the minion runs"
    )]
    fn run(&mut self) -> Result<()> {
        while self.0.known().is_none() {
            std::thread::sleep(Duration::from_millis(250));
        }
        let config = frame::encode(&self.0.config.to_value())?;
        let mut command = std::process::Command::new("/proc/self/exe");
        let mut child = command
            .arg0("salar")
            .arg("repair")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .spawn()
            .context(|| "cannot start its process")?;
        let mut input = child.stdin.take();
        // If it dies before it has read this, its status says so.
        let _ = input.as_mut().map(|input| input.write_all(&config));
        bail!("its process has ended: {}", child.wait().context(|| "cannot wait for its process")?)
    }
}

/// Is the process of drift repair. `ready` gets the configuration that the minion has sent.
pub fn repair(platform: &Platform, ready: impl FnOnce(&Config) -> Result<()>) -> Result<()> {
    let config = Config::from_value(
        &frame::read(&mut std::io::stdin()).context(|| "only a minion can start this")??,
    )?;
    ready(&config)?;
    spawn("minion", || {
        let _ = std::io::stdin().read(&mut [0]);
        interrupt::request();
    })?;
    let (names, settings) = (names(&config)?.unwrap_or_default(), &config.minion);
    let args = Args::new()
        .arg(names)
        .with("interval", settings.drift_interval.as_secs_f64())
        .with("test", settings.drift_report_only.then_some(true));
    let job = if has_master(&config) {
        OneOffJob::open(platform, config)?.job
    } else {
        upstream::job(platform, config, None, JobOptions::default())?
    };
    job.set_requester("drift repair");
    let returned = job.call("state.watch", args)?;
    if returned.retcode != 0 {
        bail!("drift cannot be repaired: {}", returned.output.to_value());
    }
    Ok(())
}
