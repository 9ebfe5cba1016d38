//! `salar swap`: moves this machine's daemons from Salt to salar, and back.
//!
//! The command checks, and then starts itself in a unit of its own to do the work. That one outlasts a
//! lost terminal, and the daemon whose job ran the command.

mod units;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use salar_config::Role;
use salar_data::{Context, Result, bail, error, pack};
use salar_host::Host;
use units::{Unit, systemd};

use super::Audit;
use crate::words::duration;
use crate::{console, invocation};

const WORKER: &str = "salar-swap";
/// How long a swap waits for the daemon's jobs to end.
const LONGEST_JOB: Duration = Duration::from_secs(3600);
/// A job is struck from Salt's list just before its return is sent.
const FOR_THE_RETURN: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Swap {
    /// The daemon to move. By default, each that runs here. A master takes its syndic and its API with it
    #[arg(value_parser = ["master", "minion"])]
    daemons: Vec<String>,
    /// Return to Salt
    #[arg(long)]
    back: bool,
    /// The folder of Salt's configuration
    #[arg(short, long, value_name = "DIR", default_value = "/etc/salt")]
    config_dir: PathBuf,
    /// Return to Salt if salar has not signed in after this long
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = duration)]
    within: Duration,
    /// Do the work, as the unit that the command has started
    #[arg(long, hide = true)]
    work: bool,
    /// First let the job that asked return
    #[arg(long, hide = true)]
    after_job: bool,
}

impl Swap {
    pub fn run(self, host: &Host) -> Result<u8> {
        if !rustix::process::geteuid().is_root() || !host.is_dir("/run/systemd/system") {
            bail!("`salar swap` needs root, and a machine that runs systemd");
        }
        let program = std::env::current_exe().context(|| "cannot find salar's own path")?;
        let folder = host.real_path(&self.config_dir);
        let roles = self.roles(host)?;
        if self.work {
            return self.work(host, &roles, &program, &folder).map(|()| 0);
        }
        let goal = if self.back { "Salt" } else { "salar" };
        if roles.is_empty() {
            return console::print(&format!("Nothing to move: it is {goal} that runs here.\n"))
                .map(|()| 0);
        }
        if !self.back {
            if ["/tmp", "/run", "/dev/shm", "/var/tmp"].iter().any(|it| program.starts_with(it)) {
                return Err(error!("{} may be gone after a reboot", program.display())
                    .hint("install salar first"));
            }
            for role in &roles {
                Unit::of(host, *role)?.iter().try_for_each(|unit| unit.check_reads(&folder))?;
            }
            if Audit::of_configuration(folder.clone()).run(host)? != 0 {
                bail!("nothing was moved, since the audit found blockers");
            }
        }
        let names: Vec<_> = roles.iter().map(|role| role.name()).collect();
        let (program, within) =
            (program.to_string_lossy(), format!("--within={}s", self.within.as_secs()));
        let (folder, groups) = (folder.to_string_lossy(), host.read_lossy("/proc/self/cgroup")?);
        let is_job =
            groups.is_some_and(|it| it.contains("/salt-minion.") || it.contains("/salt-master."));
        let mut line = vec!["systemd-run", "--quiet", "--collect", "--unit", WORKER];
        line.extend((!is_job).then_some("--wait"));
        line.extend([&program, "swap", "--work", "-c", &folder, &within]);
        line.extend(
            self.back
                .then_some("--back")
                .into_iter()
                .chain(is_job.then_some("--after-job"))
                .chain(names.clone()),
        );
        let since = format!("--since=@{}", salar_data::time::now_utc().timestamp().as_second());
        systemd(host, &line).map_err(|failure| {
            // The worker's last words may still be on their way to the journal.
            let _ = systemd(host, &["journalctl", "--sync"]);
            let log = systemd(
                host,
                &["journalctl", "-q", "-o", "cat", "-t", "salar", "-u", WORKER, &since],
            );
            log.ok()
                .filter(|it| !it.is_empty())
                .map_or(failure, |it| error!("{}", it.rsplit("error: ").next().unwrap_or_default()))
        })?;
        let names = names.join(" and the ");
        let later = format!(
            "The {names} will move to {goal} once this job has returned. `journalctl -u {WORKER}` has the outcome.\n"
        );
        console::print(&if is_job { later } else { format!("Moved the {names} to {goal}.\n") })
            .map(|()| 0)
    }

    /// Returns the roles that are asked for and have yet to move, the master first.
    fn roles(&self, host: &Host) -> Result<Vec<Role>> {
        let (mut roles, mut is_any_there) = (Vec::new(), false);
        for role in [Role::Master, Role::Minion] {
            let is_named = self.daemons.iter().any(|it| it == role.name());
            let main = Unit::of(host, role)?.into_iter().find(|it| it.name().contains(role.name()));
            let is_there = main.map_or(Ok(false), |it| {
                Ok::<_, salar_data::Error>(it.is_swapped() || it.is_running()?)
            })?;
            if is_named && !is_there {
                bail!("salt-{} does not run here", role.name());
            }
            is_any_there |= is_there;
            if is_there
                && (is_named || self.daemons.is_empty())
                && main.is_some_and(Unit::is_swapped) == self.back
            {
                roles.push(role);
            }
        }
        if is_any_there {
            Ok(roles)
        } else {
            Err(error!("neither salt-minion nor salt-master runs here"))
        }
    }

    /// Waits until no job is in Salt's list of those that run, since a restart would end it halfway.
    fn await_jobs(&self, host: &Host, role: Role) -> Result<()> {
        let list =
            invocation::load(host, Some(&self.config_dir), role)?.0.process.cachedir.join("proc");
        let is_running = |entry: &Path| {
            let job = host.read(entry).ok().flatten().and_then(|bytes| pack::decode(&bytes).ok());
            let line = job.and_then(|it| {
                host.read_lossy(format!("/proc/{}/cmdline", it.get("pid")?)).ok()?
            });
            line.is_some_and(|it| it.contains("salt"))
        };
        let (end, mut has_waited) = (Instant::now() + LONGEST_JOB, self.after_job);
        while host.read_dir(&list).unwrap_or_default().iter().any(|it| is_running(&it.path)) {
            if Instant::now() >= end {
                bail!("the {} was not moved, since a job still runs", role.name());
            }
            has_waited = true;
            std::thread::sleep(Duration::from_millis(200));
        }
        std::thread::sleep(if has_waited { FOR_THE_RETURN } else { Duration::ZERO });
        Ok(())
    }

    fn work(&self, host: &Host, roles: &[Role], program: &Path, folder: &Path) -> Result<()> {
        for role in roles {
            // The way back must stay open when the configuration does not load.
            self.await_jobs(host, *role)
                .or_else(|error| if self.back { Ok(()) } else { Err(error) })?;

            let (units, mut running) = (Unit::of(host, *role)?, Vec::new());
            for (place, unit) in units.iter().enumerate() {
                running.extend((place == 0 || unit.is_running()?).then_some(*unit));
            }
            let back = || restart(host, &running, || units.iter().try_for_each(|it| it.restore()));
            if self.back {
                back()?;
            } else if let Err(failure) = self.forward(host, &units, &running, (program, folder)) {
                back().context(|| format!("{failure}, and Salt did not come back"))?;
                return Err(failure.context(format_args!("the {} is Salt's again", role.name())));
            }
            console::print(&format!("The {} has moved.\n", role.name()))?;
        }
        Ok(())
    }

    fn forward(
        &self,
        host: &Host,
        units: &[Unit],
        running: &[Unit],
        (program, folder): (&Path, &Path),
    ) -> Result<()> {
        let texts = units.iter().map(|it| it.text(program, folder)).collect::<Result<Vec<_>>>()?;
        let drop_ins = || units.iter().zip(&texts);
        restart(host, running, || drop_ins().try_for_each(|(unit, text)| unit.try_out(text)))?;
        let end = Instant::now() + self.within;
        running.iter().try_for_each(|unit| unit.await_work(end))?;
        drop_ins().try_for_each(|(unit, text)| unit.keep(text))?;
        systemd(host, &["systemctl", "daemon-reload"]).map(drop)
    }
}

/// Stops the units as they were started, has their definitions changed, and starts them again.
fn restart(host: &Host, running: &[Unit], change: impl FnOnce() -> Result<()>) -> Result<()> {
    running.iter().rev().try_for_each(|unit| unit.stop())?;
    change()?;
    systemd(host, &["systemctl", "daemon-reload"])?;
    running.iter().try_for_each(|unit| unit.start())
}
