//! The terms in which a caller follows a job: its options, and what it is told.

use std::collections::HashSet;
use std::time::Duration;

use salar_config::Config;
use salar_data::{Result, Value, error};

use crate::client::Step;
use crate::fields::Fields;
use crate::job;

/// The way in which a client sends a job and waits for its returns.
#[derive(Clone)]
pub struct Options {
    /// How long a minion may be quiet before it is asked about the job.
    pub timeout: Duration,
    /// How long a minion then has to answer. With `None` it is not asked.
    pub gather: Option<Duration>,
    pub batch: Option<Batch>,
    /// The pause between a minion's return and the start of the next in the batch.
    pub batch_wait: Duration,
    /// No more of a batch is started once one minion has failed.
    pub failhard: bool,
    /// The job goes to only this many minions, chosen at random.
    pub subset: Option<usize>,
}

impl Options {
    /// Returns the options of a master's configuration, with `timeout` in place of its own.
    pub fn new(config: &Config, timeout: Option<Duration>) -> Self {
        let usual = config.master.timeout;
        Self {
            timeout: timeout.filter(|timeout| !timeout.is_zero()).unwrap_or(usual),
            gather: Some(config.master.gather_job_timeout),
            batch: None,
            batch_wait: Duration::ZERO,
            failhard: false,
            subset: None,
        }
    }

    /// Returns the options for a function that answers at once or not at all.
    pub fn brief(&self) -> Self {
        Self { gather: None, batch: None, subset: None, failhard: false, ..self.clone() }
    }
}

/// The number or the share of the minions that work at one time.
#[derive(Clone, Copy)]
pub enum Batch {
    Count(usize),
    Percent(f64),
}

impl Batch {
    /// Reads a batch size such as `3` or `10%`.
    pub fn parse(text: &str) -> Result<Self> {
        let batch = if text.contains('%') {
            text.trim_matches('%').parse().ok().filter(|share| *share > 0.0).map(Self::Percent)
        } else {
            text.parse().ok().filter(|count| *count > 0).map(Self::Count)
        };
        batch.ok_or_else(|| error!("`{text}` is not a batch size: write it as 3 or 10%"))
    }

    pub(crate) fn of(self, total: usize) -> usize {
        match self {
            Self::Count(count) => count,
            Self::Percent(share) => ((share / 100.0 * total as f64) as usize).max(1),
        }
    }
}

/// The reason why a minion gave no return.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoReturn {
    Offline,
    /// The minion answers, but has no such job.
    Lost,
    /// The master has no such id.
    Unknown,
    /// The job was not sent, because another minion of the batch failed.
    Skipped,
    /// The master keeps the job until the minion can take it.
    Queued,
}

/// The return of one minion, or the report that there was none.
pub struct Returned {
    pub id: String,
    pub jid: Option<String>,
    pub value: Value,
    pub retcode: i32,
    /// The output format that suits the value.
    pub out: Option<String>,
    pub no_return: Option<NoReturn>,
}

impl Returned {
    /// Drops each report of a missing return for which the return came after all.
    pub fn drop_outdated(all: &mut Vec<Self>) {
        let heard: HashSet<_> =
            all.iter().filter(|one| one.no_return.is_none()).map(|one| one.id.clone()).collect();
        all.retain(|one| one.no_return.is_none() || !heard.contains(&one.id));
    }

    pub(super) fn of(id: &str, jid: &str, load: &Value) -> Self {
        let (value, retcode, out) = (load.raw("return"), job::retcode(load), load.text("out"));
        Self { id: id.into(), jid: Some(jid.into()), value, retcode, out, no_return: None }
    }

    /// Reports a missing return. The text starts as Salt's does, because scripts look for that.
    pub(super) fn silent(id: &str, jid: Option<&str>, no_return: NoReturn) -> Self {
        let why = match no_return {
            NoReturn::Offline => "[No response]\nIt is offline: it does not answer the master.",
            NoReturn::Lost => {
                "[No response]\nThe job is lost: the minion answers, but does not run it."
            }
            NoReturn::Unknown => {
                "[Not connected]\nThe master has no accepted key and no resource with this id."
            }
            NoReturn::Queued => "[Queued]\nThe master keeps the job until the minion can take it.",
            NoReturn::Skipped => {
                "[Not connected]\nThe job was not sent, because it failed on another minion."
            }
        };
        let (value, out) =
            (format!("Minion did not return. {why}").into(), Some("no_return".into()));
        Self {
            id: id.into(),
            jid: jid.map(String::from),
            value,
            retcode: 1,
            out,
            no_return: Some(no_return),
        }
    }
}

/// A piece of news about a job that a client waits for.
pub enum Report<'a> {
    /// There will be this many returns, counting the missing ones.
    Expecting(usize),
    Published {
        jid: &'a str,
        minions: &'a [String],
    },
    /// A minion has said that it still runs the job. This is reported once for each.
    StillRunning {
        id: &'a str,
        jid: &'a str,
    },
    /// A state has started or ended on a minion.
    Step {
        id: &'a str,
        step: Step,
    },
    Returned(Returned),
}

/// A callback for the progress of a job. An error ends the wait.
pub type Listener<'a> = &'a mut dyn FnMut(Report) -> Result<()>;
