use salar_config::{Overrides, RunSettings};
use salar_data::{Arguments, Result, Str, bail};
use salar_engine::history::History;
use salar_engine::{
    Call, Output, Record, Report, Run, RunFunction, RunLock, RunOptions, Undone, Waiting,
};

use super::options::{Refusal, STATE_FAILED};

/// The exit status of an undo that has to leave something.
const PARTIAL: i32 = 3;

/// [Take back](../undo.md) a run. What has to be left comes first in the results, and makes the exit status 3.
#[derive(Arguments)]
pub struct Undo {
    /// The run's number. By default, the last run.
    run: Option<u64>,
    /// A dry run: report what would be taken back, and change nothing.
    test: Option<bool>,
    /// If another run is under way, wait for it. By default, the `state_queue` setting.
    queue: Option<bool>,
    /// In place of one run, take back those of this [rollout](../rollouts.md), if there are any.
    rollout: Option<Str>,
}

impl Undo {
    fn undo(&self, run: &Run) -> Result<Undone> {
        let Some(id) = &self.rollout else { return run.undo(self.run, false) };
        if self.run.is_some() {
            bail!("give either `run` or `rollout`");
        }
        // With no history, a rollout would seem to have changed nothing.
        run.require_history()?;
        let mut all = Undone { report: Report::default(), is_whole: true };
        for number in History::of(run)?.of_rollout(id)? {
            let undone = run.undo(Some(number), false)?;
            all.report.append(undone.report, Some(&number.to_string()));
            all.is_whole &= undone.is_whole;
        }
        Ok(all)
    }
}

impl RunFunction for Undo {
    #[expect(clippy::disallowed_methods, reason = "the `state` functions start runs")]
    fn run(self, cx: &Call) -> Result<Output> {
        // An undo needs no pillar, which may be just what is broken.
        let settings = Overrides::new().set_some(RunSettings::TEST, self.test);
        let run = Run::new(cx, RunOptions { settings, pillar: None })?;
        let waiting = if self.queue.unwrap_or(cx.settings().run.state_queue) {
            Waiting::Queue
        } else {
            Waiting::Refuse
        };
        let undone = RunLock::acquire(cx, waiting).and_then(|_held| self.undo(&run));
        Ok(match undone {
            Ok(undone) => {
                let has_failed = undone.report.records.iter().any(Record::failed);
                cx.set_retcode(if has_failed {
                    STATE_FAILED
                } else {
                    PARTIAL * i32::from(!undone.is_whole)
                });
                Output::Report(undone.report)
            }
            Err(error) => Refusal::from(error).report(cx, &run).into(),
        })
    }
}
