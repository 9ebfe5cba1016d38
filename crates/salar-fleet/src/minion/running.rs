//! The jobs that run now: a file for each process, which outlasts a restart of the minion. A job
//! removes its own once it has returned, so one without a process stands for a job that was lost.

use std::path::PathBuf;

use rustix::process::Signal;
use salar_config::Config;
use salar_data::secrets::Secrets;
use salar_data::{Context, Map, Result, Value, error, pack};
use salar_host::{Process, family};

use crate::daemon::{host, own_folder, private_folder, remove_own};
use crate::fields::Fields;

/// The field of a record that says how to answer for the job if it is lost.
const IF_LOST: &str = "if_lost";

fn folder(config: &Config) -> Result<PathBuf> {
    let folder = own_folder(config)?.join("running.v1");
    private_folder(&folder).map(|()| folder)
}

/// Returns the file of the record of a process.
pub(super) fn path(config: &Config, pid: u32) -> Result<PathBuf> {
    Ok(folder(config)?.join(pid.to_string()))
}

/// Returns the copy of a job that others may see.
pub(super) fn without_secrets(job: &Map, secrets: &Secrets) -> Map {
    let job = job.shallow_copy();
    job.remove("secrets");
    job.insert("arg", secrets.redact_data(&job.raw("arg")));
    if let Some(options) = job.get("ret_kwargs") {
        job.insert("ret_kwargs", secrets.redact_data(&options));
    }
    job
}

/// Records a job's process, and returns the file to remove when the process has ended.
#[expect(clippy::disallowed_methods, reason = "a sync would cost every job more than a ping takes")]
pub(super) fn record(
    config: &Config,
    job: &Map,
    pid: u32,
    secrets: &Secrets,
    if_lost: Map,
) -> Result<PathBuf> {
    let (job, path) = (without_secrets(job, secrets), path(config, pid)?);
    job.insert("pid", pid);
    job.insert("born", Process::find(pid).map(|process| process.born));
    job.insert(IF_LOST, if_lost);
    std::fs::write(&path, pack::encode(&job.into())?)
        .context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

/// The record of a job's process.
pub(super) struct Record {
    pub path: PathBuf,
    pub pid: u32,
    /// The job as it was published, with its `pid` and without its secrets.
    pub job: Map,
    /// What [`record`] was given for a loss of the job.
    pub if_lost: Map,
    pub is_alive: bool,
}

/// Returns the records, but for that of the asking process.
pub(super) fn records(config: &Config) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for entry in host().read_dir(folder(config)?)? {
        let Some(pid) = entry.name().parse().ok().filter(|pid| *pid != std::process::id()) else {
            continue;
        };
        // The process is looked at first, because a job removes its record before it ends.
        let process = Process::find(pid);
        let Some(bytes) = host().read(&entry.path)? else { continue };
        let job =
            pack::decode(&bytes).ok().and_then(|job| job.as_map().cloned()).unwrap_or_default();
        let born = job.remove("born");
        let is_alive =
            process.is_some_and(|it| born.is_none_or(|born| born == Value::from(it.born)));
        let if_lost = job.map(IF_LOST);
        job.remove(IF_LOST);
        records.push(Record { path: entry.path, pid, job, if_lost, is_alive });
    }
    Ok(records)
}

/// Removes the record of this process's job, which has returned.
pub(super) fn forget_own(config: &Config) -> Result<()> {
    remove_own(path(config, std::process::id())?).map(drop)
}

/// Returns each running job as it was published, with its `pid` and without its secrets. The asking
/// process is left out.
pub(crate) fn jobs(config: &Config) -> Result<Vec<Map>> {
    let alive = records(config)?.into_iter().filter(|it| it.is_alive && !it.job.is_empty());
    let mut jobs: Vec<_> = alive.map(|record| record.job).collect();
    jobs.sort_by_cached_key(|job| job.text("jid"));
    Ok(jobs)
}

/// Signals a job's process, and all that it has started. A job that is asked to end stops its
/// commands itself, so that a package manager can finish.
pub(crate) fn signal(pid: u32, number: i32) -> Result<()> {
    let signal =
        Signal::from_named_raw(number).ok_or_else(|| error!("there is no signal {number}"))?;
    let members = if [Signal::TERM, Signal::INT, Signal::HUP].contains(&signal) {
        Vec::from_iter(Process::find(pid))
    } else {
        family(|process| process.pid == pid)
    };
    members.iter().try_for_each(|it| {
        it.signal(signal).context(|| format!("cannot signal process {}", it.pid))
    })
}
