//! What keeps a run from doing harm: a saved plan, a health check, and a confirmation.

use std::time::Duration;

use salar_data::{Arguments, Map, Result, Str, Value, error};
use salar_engine::{
    Applied, Call, Care, Chunk, Confirmation, Event, Function, Graph, Outcome, Record, Report,
};

use super::options::{Attempt, COMPILE_FAILED, Refusal};
use crate::support::arguments::Several;

/// A refusal of a saved plan names this many differences.
const MOST_NAMED: usize = 20;

#[derive(Arguments)]
pub(super) struct Safeguards {
    /// In a dry run, give the results the digests that a [saved plan](../saved-plans.md) needs.
    #[arg(default)]
    seal: bool,
    /// The states of a saved plan. The run makes those changes and no others.
    plan: Option<Vec<Map>>,
    /// An earlier run has applied a part of the plan, so a change that is no longer needed is no fault.
    #[arg(default)]
    resumed: bool,
    /// SLS names to run afterwards as a health check. If they fail, the run is undone.
    #[arg(default)]
    verify: Several<Str>,
    /// Undo the run unless `state.confirm` is called within this time of its end.
    confirm_within: Option<Duration>,
    /// The name by which `state.confirm` means this run alone.
    confirmation: Option<Str>,
    /// The id of the [rollout](../rollouts.md) that the run is a part of, by which `state.undo` finds it.
    rollout: Option<Str>,
}

impl Safeguards {
    pub(super) fn has_plan(&self) -> bool {
        self.plan.is_some()
    }

    pub(super) fn has_any(&self) -> bool {
        self.seal
            || self.has_plan()
            || self.resumed
            || !self.verify.0.is_empty()
            || self.confirm_within.is_some()
            || self.confirmation.is_some()
            || self.rollout.is_some()
    }

    /// Runs a graph with these safeguards.
    pub(super) fn apply(&self, attempt: &mut Attempt, graph: &Graph) -> Result<Report, Refusal> {
        let run = &attempt.run;
        if self.confirmation.is_some() && self.confirm_within.is_none() {
            return Err(error!("`confirmation` needs `confirm_within`").into());
        }
        for name in &self.verify.0 {
            if !run.has_sls(&run.settings().saltenv(), name)? {
                return Err(error!("there is no SLS `{name}` to verify the run with").into());
            }
        }
        if let Some(saved) = self.plan.as_ref().filter(|_| attempt.review.is_none()) {
            let review = run.review(graph)?;
            let mut faults = review.compare(saved, self.resumed);
            if faults.is_empty() {
                return Ok(attempt.review.insert(review).report.clone());
            }
            let more = faults.split_off(faults.len().min(MOST_NAMED)).len();
            let more = if more > 0 { format!(", in {more} more ways too") } else { String::new() };
            let hint = "make a new plan, or give `--pillar` as it was given to this one";
            faults.push(error!("the saved plan no longer holds{more}").hint(hint));
            return Err(Refusal(faults, COMPILE_FAILED));
        }
        if self.seal {
            let mut report = run.review(graph)?.report;
            self.list_checks(attempt, &mut report)?;
            return Ok(report);
        }
        if run.settings().run.test {
            return Ok(run.apply(graph));
        }
        if !self.verify.0.is_empty() {
            run.require_history()?;
        }
        self.rollout.iter().for_each(|id| run.set_rollout(id));
        let demand = |within| Confirmation::demand(run, self.confirmation.clone(), within);
        let confirmation = self.confirm_within.map(demand).transpose()?;
        let care = Care { review: attempt.review.as_ref(), confirmation: confirmation.as_ref() };
        let Applied { mut report, number } = run.apply_with(graph, care)?;
        if !self.verify.0.is_empty() && !run.cancel().is_cancelled() {
            self.verify(attempt, &mut report, number);
        }
        Ok(report)
    }

    /// Adds the states of the health check to a plan. They cannot be tried before the changes are made.
    fn list_checks(&self, attempt: &mut Attempt, report: &mut Report) -> Result<(), Refusal> {
        if !self.verify.0.is_empty() {
            let high = attempt.load_named(&self.verify.0)?;
            let graph = attempt.link(high, false)?;
            attempt.run.hide_secrets_of(&graph.chunks);
            let line = |it: &Chunk| {
                let name = if it.flag("no_log") { "(hidden)".into() } else { it.name.to_str() };
                format!("\n{}.{} {name}", it.state, it.function)
            };
            let lines: String = graph.chunks.iter().map(line).collect();
            let outcome =
                Outcome::success(format!("These states run afterwards, for real:{lines}"))
                    .noticeable();
            let record =
                Record::of_work("verify", "state.verify", &self.verify.0.join(", "), outcome);
            report.append(Report { records: vec![record] }, None);
        }
        Ok(())
    }

    /// Runs the health check, and undoes the run that has this number if that fails.
    fn verify(&self, attempt: &mut Attempt, report: &mut Report, number: Option<u64>) {
        let graph = attempt.load_named(&self.verify.0).and_then(|high| attempt.link(high, false));
        let run = &attempt.run;
        let fault = match graph {
            Ok(graph) if graph.order.is_empty() => "The verification has no states".into(),
            Ok(graph) => {
                let checks = run.verify(&graph);
                let failed = checks
                    .records
                    .iter()
                    .filter(|it| it.failed() && !it.id.is_empty())
                    .map(|it| format!("`{}`", it.id));
                let failed = Vec::from_iter(failed).join(", ");
                let has_failed = checks.records.iter().any(Record::failed);
                report.append(checks, None);
                if !has_failed {
                    return;
                }
                format!("The verification failed at {failed}")
            }
            Err(Refusal(errors, _)) => {
                let errors: Vec<_> = errors.iter().map(ToString::to_string).collect();
                format!("The verification does not compile: {}", errors.join("; "))
            }
        };
        let undo = |number| {
            run.events().notify(Event::Notice(&format!("{fault}, so run {number} is undone")));
            run.undo(Some(number), false)
        };
        let sequel = match number.filter(|_| !run.cancel().is_cancelled()).map(undo) {
            None if run.cancel().is_cancelled() => {
                "The run was interrupted, and is not undone".into()
            }
            None => "The history has no change of the run to undo".into(),
            Some(Err(error)) => format!("The run is not undone: {error}"),
            Some(Ok(undone)) => {
                report.append(undone.report, Some("undo"));
                if undone.is_whole {
                    "The run was undone"
                } else {
                    "The run was undone only in part"
                }
                .into()
            }
        };
        let names = self.verify.0.join(", ");
        let record = Record::of_work(
            "verify",
            "state.verify",
            &names,
            Outcome::failure(format!("{fault}. {sequel}")),
        );
        run.events().notify(Event::Finished(&record));
        report.append(Report { records: vec![record] }, None);
    }
}

/// Keep a run that was given `confirm_within`. Returns false if no run waits for that, as when its time is up.
///
/// A minion first tells its master, on a connection of its own, and fails if it cannot.
#[derive(Arguments)]
pub struct Confirm {
    /// The run's `confirmation`. By default every run that waits is kept.
    confirmation: Option<Str>,
}

impl Function for Confirm {
    fn call(self, cx: &Call) -> Result<Value> {
        cx.events().fire(&format!("salar/confirm/{}", cx.id()), &Map::new().into())?;
        Confirmation::give(cx, self.confirmation.as_deref()).map(Value::from)
    }
}
