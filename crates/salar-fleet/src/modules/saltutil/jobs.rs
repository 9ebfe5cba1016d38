use salar_data::{Arguments, Map, Result, Value, glob};
use salar_engine::{Call, Function};

use crate::fields::Fields;
use crate::minion::running;

fn jobs(cx: &Call) -> Result<Vec<Map>> {
    running::jobs(cx.settings())
}

fn find(cx: &Call, jid: &str) -> Result<Option<Map>> {
    Ok(jobs(cx)?.into_iter().find(|job| job.raw("jid") == jid))
}

fn signal(job: &Map, number: i32) -> Result<Value> {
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
        find(cx, &self.jid)?.map_or(Ok("".into()), |job| signal(&job, self.sig))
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
        jobs(cx)?.iter().map(|job| signal(job, SIGNAL)).collect()
    }
}
