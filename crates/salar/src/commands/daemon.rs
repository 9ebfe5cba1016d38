use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

use salar_data::{Context, Map, Result, Value};
use salar_fleet::minion::JobInput;
use salar_fleet::{FIELDS, quoted};
use salar_host::{Host, HostMut};

use crate::config::{self, Role};
use crate::invocation::Invocation;
use crate::journal::{self, Witness};
use crate::session::platform;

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
    pub fn run(self, role: Role) -> Result<u8> {
        let host = Host::new();
        let opts = self.invocation.configuration(&host, role)?;
        if self.daemon && !self.detached {
            return detach();
        }
        if let Some(user) = self.user {
            opts.insert("user", user);
        }
        if let Some(file) = self.pid_file {
            opts.insert("pidfile", file);
        }
        if role == Role::Minion {
            remember_id(&host, &opts)?;
        }
        salar_fleet::assume_user(&opts)?;
        journal::start(&opts, String::new())?;
        for setting in config::without_effect(&opts) {
            log::warn!(target: FIELDS, "msg=\"salar lacks a setting, which has no effect\" setting={setting}");
        }
        let platform = platform(Arc::new(Witness));
        let ready = || {
            if let Some(Err(cause)) = self.detached.then(leave_parent) {
                log::warn!(target: FIELDS, "msg=\"standard error is still the caller's\" cause={}", quoted(&cause.to_string()));
            }
        };
        let ending = if role == Role::Master {
            salar_fleet::master::run(platform, opts, &[salar_api::service], ready)
        } else {
            salar_fleet::minion::run(platform, opts, ready)
        };
        Ok(ending.map_or_else(
            |error| {
                log::error!(target: FIELDS, "msg=\"the {} cannot go on\" cause={}", role.name(), quoted(&error.to_string()));
                1
            },
            |()| 0,
        ))
    }
}

/// What a detached daemon says last on the pipe to its parent.
const READY: u8 = 0;

/// Starts the daemon, and waits until it is at work or has failed.
fn detach() -> Result<u8> {
    let (failed, mut words) = (|| "cannot go into the background", std::env::args_os());
    let (pipe, its_end) = std::io::pipe().context(failed)?;
    let mut child =
        Command::new(std::env::current_exe().context(|| "cannot find salar's own path")?)
            .arg0(words.next().unwrap_or_default())
            .args(words)
            .arg("--detached")
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(its_end)
            .spawn()
            .context(failed)?;
    let mut said = Vec::new();
    BufReader::new(pipe).read_until(READY, &mut said).context(failed)?;
    if said.ends_with(&[READY]) {
        return Ok(0);
    }
    std::io::stderr().write_all(&said).context(failed)?;
    child.wait().context(failed).map(|_| 1)
}

fn leave_parent() -> std::io::Result<()> {
    let mut stderr = std::io::stderr().lock();
    stderr.write_all(&[READY])?;
    // Standard output goes nowhere.
    Ok(rustix::stdio::dup2_stderr(std::io::stdout())?)
}

/// An id that comes from the host's name is kept, so that the key stays its own when that name changes.
fn remember_id(host: &Host, opts: &Map) -> Result<()> {
    if opts.get("id").is_some_and(|id| id.is_truthy()) {
        return Ok(());
    }
    config::settle_id(host, opts);
    let [id, folder] =
        ["id", "config_dir"].map(|key| opts.get(key).unwrap_or_default().to_string());
    let wanted = opts.get("minion_id_caching").as_ref().is_none_or(Value::is_truthy)
        && host.can_access(&folder, 2);
    wanted
        .then(|| HostMut::new(host.clone()).write(PathBuf::from(folder).join("minion_id"), id))
        .transpose()
        .map(drop)
}

/// `salar job`
pub fn job() -> Result<u8> {
    let job_input = JobInput::read(std::io::stdin())?;
    journal::start(&job_input.opts(), format!(" jid={}", quoted(&job_input.jid())))?;
    job_input.run(&platform(Arc::new(Witness))).map(|()| 0)
}
