//! The jobs that run now: a file for each process, which outlasts a restart of the minion.

use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process};
use salar_config::Config;
use salar_data::secrets::Secrets;
use salar_data::{Context, Map, Result, Value, error};

use crate::daemon::{host, own_folder, private_folder, remove_own};
use crate::fields::Fields;
use crate::wire::pack;

fn folder(config: &Config) -> Result<PathBuf> {
    let folder = own_folder(config)?.join("running.v1");
    private_folder(&folder).map(|()| folder)
}

/// Returns the parent of a living process, and its time of birth, which tells it from a later one
/// with its id.
fn lineage(pid: u32) -> Option<(u32, u64)> {
    let stat = host().read_lossy(format!("/proc/{pid}/stat")).ok()??;
    let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
    (fields.first() != Some(&"Z"))
        .then_some((fields.get(1)?.parse().ok()?, fields.get(19)?.parse().ok()?))
}

/// Records a job's process, and returns the file to remove when the process has ended.
#[expect(
    clippy::disallowed_methods,
    reason = "a record need not outlast the machine, so it is not synced"
)]
pub(super) fn record(config: &Config, job: &Map, pid: u32, secrets: &Secrets) -> Result<PathBuf> {
    let (job, path) = (job.shallow_copy(), folder(config)?.join(pid.to_string()));
    job.remove("secrets");
    job.insert("arg", secrets.redact_value(&job.raw("arg")));
    job.insert("pid", pid);
    job.insert("born", lineage(pid).map(|(_, born)| born));
    std::fs::write(&path, pack::encode(&job.into())?)
        .context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

/// Returns each running job as it was published, with its `pid` and without its secrets. The asking
/// process is left out.
pub(crate) fn jobs(config: &Config) -> Result<Vec<Map>> {
    let mut jobs = Vec::new();
    for entry in host().read_dir(folder(config)?)? {
        let Some(pid) = entry.name().parse().ok().filter(|pid| *pid != std::process::id()) else {
            continue;
        };
        let Some((_, born)) = lineage(pid) else {
            remove_own(&entry.path)?;
            continue;
        };
        if let Ok(Value::Map(job)) = pack::decode(&host().read(&entry.path)?.unwrap_or_default())
            && job.remove("born") == Some(born.into())
        {
            jobs.push(job);
        }
    }
    jobs.sort_by_cached_key(|job| job.text("jid"));
    Ok(jobs)
}

/// Signals a job's process, and all that it has started.
pub(crate) fn signal(pid: u32, number: i32) -> Result<()> {
    let signal =
        Signal::from_named_raw(number).ok_or_else(|| error!("there is no signal {number}"))?;
    let entries = host().read_dir("/proc")?;
    let all: Vec<(u32, u32)> = entries
        .iter()
        .filter_map(|entry| entry.name().parse().ok())
        .filter_map(|pid| Some((pid, lineage(pid)?.0)))
        .collect();
    let (mut family, mut next) = (vec![pid], 0);
    while let Some(member) = family.get(next).copied() {
        family.extend(all.iter().filter(|(_, parent)| *parent == member).map(|(child, _)| *child));
        next += 1;
    }
    for member in family.into_iter().filter_map(|pid| Pid::from_raw(pid as i32)) {
        match kill_process(member, signal) {
            Err(rustix::io::Errno::SRCH) => {}
            sent => {
                sent.context(|| format!("cannot signal process {}", member.as_raw_nonzero()))?
            }
        }
    }
    Ok(())
}
