//! The jobs of rollouts, which the master sends again until it hears of them. Each leaves a mark on disk
//! before it starts, so that it runs once.

use salar_config::Config;
use salar_data::{Context, Map, Result};

use crate::daemon::{host, own_folder, private_folder, remove_own, write_own};
use crate::fields::Fields;

/// The marks of this many jobs are kept.
const MOST: usize = 200;

/// Tells whether a job is a rollout's that has come before. One that has not is marked.
pub(super) fn is_repeated(config: &Config, job: &Map) -> Result<bool> {
    if job.raw("metadata").raw("rollout").is_none() {
        return Ok(false);
    }
    let folder = own_folder(config)?.join("begun.v1");
    let mark = folder.join(job.field::<String>("jid")?);
    if host().exists(&mark) {
        return Ok(true);
    }
    let keep = || {
        private_folder(&folder)?;
        let mut marks = Vec::from_iter(host().read_dir(&folder)?.into_iter().map(|it| it.path));
        marks.sort();
        marks.iter().rev().skip(MOST).try_for_each(|old| remove_own(old).map(drop))?;
        write_own(&mark, "")
    };
    keep().map(|()| false).context(|| "the job did not run, because it cannot be marked as begun")
}
