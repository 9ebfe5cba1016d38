use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

use salar_config::{Config, Overrides, ProcessSettings, Role};
use salar_data::{Context, Result};
use salar_fleet::minion::JobInput;
use salar_fleet::{FIELDS, quoted};
use salar_host::{Host, OwnFiles};

use crate::daemon_log::{self, DaemonObserver};
use crate::invocation::Invocation;
use crate::jobs::platform;

#[derive(clap::Args)]
pub struct Daemon {
    #[command(flatten)]
    invocation: Invocation,
    /// Run as this user
    #[arg(short = 'u', long)]
    user: Option<String>,
    /// Go into the background
    #[arg(short = 'd', long)]
    daemon: bool,
    #[arg(long, hide = true)]
    detached: bool,
    /// Where to keep the process id
    #[arg(long, value_name = "FILE")]
    pid_file: Option<PathBuf>,
}

impl Daemon {
    pub fn run(self, host: &Host, role: Role) -> Result<u8> {
        let flags = Overrides::new()
            .set_some(ProcessSettings::USER, self.user)
            .set_some(ProcessSettings::PIDFILE, self.pid_file);
        let (mut config, warnings) = self.invocation.configuration(host, role, &flags)?;
        if self.daemon && !self.detached {
            return detach(false);
        }
        if role == Role::Minion {
            config = with_lasting_id(host, config)?;
        }
        salar_fleet::assume_user(&config)?;
        daemon_log::start(&config.process, String::new())?;
        warnings.iter().for_each(|warning| log::warn!("{warning}"));

        let platform = platform(Arc::new(DaemonObserver));
        let ready = || {
            if let Some(Err(cause)) = self.detached.then(leave_parent) {
                log::warn!(target: FIELDS, "msg=\"standard error is still the caller's\" cause={}", quoted(&cause.to_string()));
            }
        };
        let ending = if role == Role::Master {
            salar_fleet::master::run(platform, config, &[salar_api::service], ready)
        } else {
            salar_fleet::minion::run(platform, config, ready)
        };
        Ok(ending.map_or_else(
            |error| {
                log::error!(target: FIELDS, "msg=\"the {} cannot go on\" cause={}", role.name(), quoted(&error.to_string()));
                1
            },
            |()| 0,
        ))
    }

    /// Runs a syndic, which reads the configurations of both the master and the minion.
    pub fn run_syndic(self, host: &Host) -> Result<u8> {
        let flags = Overrides::new().set_some(ProcessSettings::USER, self.user);
        let (master, warnings) = self.invocation.configuration(host, Role::Master, &flags)?;
        let (minion, _) = self.invocation.configuration(host, Role::Minion, &Overrides::new())?;
        if self.daemon && !self.detached {
            return detach();
        }
        let (own, process) = (&master.delegation, &master.process);
        let beside = |file: &Option<PathBuf>, name| file.as_ref().map(|it| it.with_file_name(name));
        let log_file = own.syndic_log_file.clone().or_else(|| beside(&process.log_file, "syndic"));
        let pid_file = self.pid_file.or_else(|| own.syndic_pidfile.clone());
        let files = Overrides::new()
            .set_some(
                ProcessSettings::LOG_FILE,
                log_file.filter(|_| !self.invocation.names_log_file()),
            )
            .set_some(
                ProcessSettings::PIDFILE,
                pid_file.or_else(|| beside(&process.pidfile, "salt-syndic.pid")),
            );
        let (master, minion) = (master.with(&files)?, with_lasting_id(host, minion)?);
        salar_fleet::assume_user(&master)?;
        daemon_log::start(&master.process, String::new())?;
        warnings.iter().for_each(|warning| log::warn!("{warning}"));
        let ready = || {
            if let Some(Err(cause)) = self.detached.then(leave_parent) {
                log::warn!("standard error is still the caller's: {cause}");
            }
        };
        let platform = platform(Arc::new(DaemonObserver));
        salar_fleet::minion::syndic::run(platform, master, minion, ready).map(|()| 0)
    }
}

/// What a detached daemon says last on the pipe to its parent.
const READY: u8 = 0;

/// Starts this command again with `--detached`, and waits until it is at work or has failed. With
/// `repeats`, what it has said until then is printed in either case.
pub(super) fn detach(repeats: bool) -> Result<u8> {
    let (failed, mut words) = (|| "cannot go into the background", std::env::args_os());
    let (program, mut words) = (words.next().unwrap_or_default(), words.collect::<Vec<_>>());
    words.insert(
        words.iter().position(|word| word == "--").unwrap_or(words.len()),
        "--detached".into(),
    );
    let (pipe, its_end) = std::io::pipe().context(failed)?;
    let mut child =
        Command::new(std::env::current_exe().context(|| "cannot find salar's own path")?)
            .arg0(program)
            .args(words)
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(its_end)
            .spawn()
            .context(failed)?;
    let mut said = Vec::new();
    BufReader::new(pipe).read_until(READY, &mut said).context(failed)?;
    if let Some(said) = said.strip_suffix(&[READY]) {
        return std::io::stderr()
            .write_all(if repeats { said } else { &[] })
            .context(failed)
            .map(|()| 0);
    }
    std::io::stderr().write_all(&said).context(failed)?;
    child.wait().context(failed).map(|_| 1)
}

/// Tells the process that waits in [`detach`] that this one is at work.
pub(super) fn leave_parent() -> std::io::Result<()> {
    let mut stderr = std::io::stderr().lock();
    stderr.write_all(&[READY])?;
    // Standard output goes nowhere.
    Ok(rustix::stdio::dup2_stderr(std::io::stdout())?)
}

/// Gives a minion an id if it has none. One that comes from the host's name is saved, so that the
/// key stays the minion's own when that name changes.
fn with_lasting_id(host: &Host, config: Config) -> Result<Config> {
    let saves = config.machine.id.is_empty() && config.machine.minion_id_caching;
    let config = config.with_id(host)?;
    if let Some(folder) = &config.process.config_dir
        && saves
        && host.can_access(folder, 2)
    {
        OwnFiles::new(host, folder).write(folder.join("minion_id"), config.machine.id.as_str())?;
    }
    Ok(config)
}

/// Runs `salar job`, the process of one of a minion's jobs.
pub fn job() -> Result<u8> {
    let job_input = JobInput::read(std::io::stdin())?;
    let config = job_input.config()?;
    daemon_log::start(&config.process, format!(" jid={}", quoted(&job_input.jid())))?;
    job_input.run(&platform(Arc::new(DaemonObserver)), &config).map(|()| 0)
}
