use salar_data::{Arguments, Map, Result, Value, bail, glob};
use salar_engine::{Call, Function};

use crate::fields::Fields;
use crate::minion::{local, running};

/// Returns the jobs that wait for a place, and those that run. In this order, one that starts meanwhile is
/// not missed, and none starts because another was ended.
fn jobs(cx: &Call) -> Result<Vec<Map>> {
    let config = cx.settings();
    let waiting = if config.minion.process_count_max > 0 {
        local::ask(config, local::Request::Waiting)?
    } else {
        None
    };
    let mut jobs: Vec<_> = waiting
        .unwrap_or_default()
        .one_or_many()
        .iter()
        .filter_map(Value::as_map)
        .cloned()
        .collect();
    let running = running::jobs(config)?;
    jobs.retain(|job| !running.iter().any(|other| other.raw("jid") == job.raw("jid")));
    jobs.extend(running);
    Ok(jobs)
}

fn find(cx: &Call, jid: &str) -> Result<Option<Map>> {
    Ok(jobs(cx)?.into_iter().find(|job| job.raw("jid") == jid))
}

fn signal(cx: &Call, job: &Map, number: i32) -> Result<Value> {
    if job.flag("queued") {
        let jid = job.raw("jid").to_string();
        if ![super::KILL, super::TERM].contains(&number) {
            bail!("the job {jid} waits for a place, and has no process to signal");
        }
        if local::ask(cx.settings(), local::Request::Dismiss { jid: jid.clone() })?
            .is_some_and(|it| it.is_truthy())
        {
            return Ok(format!("The job {jid} was ended before it started").into());
        }
        return find(cx, &jid)?
            .filter(|it| !it.flag("queued"))
            .map_or(Ok("".into()), |it| signal(cx, &it, number));
    }
    running::signal(job.field("pid")?, number)?;
    Ok(format!("Signal {number} sent to job {} at pid {}", job.raw("jid"), job.raw("pid")).into())
}

/// List the minion's other jobs, each with its `jid`, `fun`, `arg` and `pid`.
#[derive(Arguments)]
pub struct Running {}

impl Function for Running {
    fn call(self, cx: &Call) -> Result<Value> {
        jobs(cx).map(Value::from)
    }
}

/// List the jobs that run a function.
#[derive(Arguments)]
pub struct IsRunning {
    /// A function's name, or a glob.
    fun: String,
}

impl Function for IsRunning {
    fn call(self, cx: &Call) -> Result<Value> {
        let runs = |job: &Map| {
            job.raw("fun").one_or_many().iter().any(|name| glob::matches(&self.fun, &name.to_str()))
        };
        Ok(jobs(cx)?.into_iter().filter(runs).collect())
    }
}

/// Return a job that runs, or an empty map.
#[derive(Arguments)]
pub struct FindJob {
    /// The job's id.
    jid: String,
}

impl Function for FindJob {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(find(cx, &self.jid)?.unwrap_or_default().into())
    }
}

/// Signal a job and the commands that it has started. Returns empty text if it does not run.
#[derive(Arguments)]
pub struct Signal {
    /// The job's id.
    jid: String,
    /// The signal's number.
    sig: i32,
}

impl Function for Signal {
    fn call(self, cx: &Call) -> Result<Value> {
        find(cx, &self.jid)?.map_or(Ok("".into()), |job| signal(cx, &job, self.sig))
    }
}

/// End a job and its commands: `kill_job` with SIGKILL, `term_job` with SIGTERM. The job returns a failure.
#[derive(Arguments)]
pub struct Stop<const SIGNAL: i32> {
    /// The job's id.
    jid: String,
}

impl<const SIGNAL: i32> Function for Stop<SIGNAL> {
    fn call(self, cx: &Call) -> Result<Value> {
        Signal { jid: self.jid, sig: SIGNAL }.call(cx)
    }
}

/// End every other job.
#[derive(Arguments)]
pub struct StopAll<const SIGNAL: i32> {}

impl<const SIGNAL: i32> Function for StopAll<SIGNAL> {
    fn call(self, cx: &Call) -> Result<Value> {
        jobs(cx)?.iter().map(|job| signal(cx, job, SIGNAL)).collect()
    }
}
