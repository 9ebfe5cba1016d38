use salar_data::{Arguments, Map, Result, Str, Value};
use salar_engine::{Outcome, Plan, Record, State, Step, Verdict};
use salar_host::HostMut;
use salar_remote::{Leaving, Returned};

use super::{Inside, Request};
use crate::{Place, Server};

/// Apply SLS files inside a running instance, which needs neither an agent nor Python.
///
/// Templates render inside, with the instance's grains, and files are fetched as they are needed. Each inner
/// state's changes appear under its key. The state fails if any inner state does, or if none ran.
#[derive(Arguments)]
pub struct SlsApplied<S: Server> {
    /// The instance.
    name: Str,
    #[arg(flatten)]
    request: Request,
    #[arg(flatten)]
    place: Place<S>,
}

impl<S: Server> State for SlsApplied<S> {
    type Work = Inside;

    fn check(&self, cx: &Step) -> Result<Plan<Inside>> {
        self.request.application(false)?;
        Ok(Plan::delegated(self.place.instance(cx, &self.name)?.inside()?))
    }

    fn rehearse(&self, inside: Inside, cx: &Step) -> Result<Outcome> {
        self.request.apply(cx, &inside, true, Leaving::KeepBinary).map(summarise)
    }

    fn apply(&self, inside: Inside, cx: &Step, _: &HostMut) -> Result<Outcome> {
        self.request.apply(cx, &inside, false, Leaving::KeepBinary).map(summarise)
    }

    fn lint(&self, _: &Step) -> Result<()> {
        self.request.application(false).map(drop)
    }
}

/// Makes one outcome of a whole run.
pub(super) fn summarise(Returned { output, records, loss, .. }: Returned) -> Outcome {
    if records.is_empty() && loss.is_none() {
        let reasons: Vec<_> = output
            .to_value()
            .as_list()
            .map(|list| list.items().iter().map(Value::to_string).collect())
            .unwrap_or_default();
        return Outcome::failure(format!("No state ran inside\n{}", reasons.join("\n")).trim_end());
    }
    let changes: Map = records
        .iter()
        .filter(|record| !record.changes.is_empty())
        .map(|record| (&record.tag, record.changes.clone()))
        .collect();
    let failures: Vec<_> = records.iter().filter(|record| record.failed()).collect();
    let pending = records.iter().filter(|record| record.result == Verdict::Pending).count();
    let total = records.len();
    let outcome = if let Some(loss) = loss {
        Outcome::failure(format!("Only {total} of the states inside finished: {loss}"))
    } else if !failures.is_empty() {
        let line = |record: &&Record| {
            format!("\n`{}`: {}", record.id, record.comment.lines().next().unwrap_or_default())
        };
        Outcome::failure(format!(
            "{} of {total} states inside failed:{}",
            failures.len(),
            failures.iter().map(line).collect::<String>()
        ))
    } else if pending > 0 {
        Outcome::pending(format!("{pending} of {total} states inside would change"))
    } else {
        Outcome::success(format!("{} of {total} states inside changed", changes.len()))
    };
    Outcome { inner: records, ..outcome.changes(changes) }
}
