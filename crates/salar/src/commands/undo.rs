use std::sync::Arc;
use std::time::Instant;

use salar_config::{Config, Overrides};
use salar_data::{Args, FromValue, Result, Severity};
use salar_host::Host;

use crate::console::{self, Paint};
use crate::jobs::{self, Log};
use crate::project::Tree;
use crate::report::{Detail, Progress, Report, Tally, history};
use crate::target::{Placement, Target};

const FAILED: u8 = 1;
const PARTIAL: u8 = 3;

#[derive(clap::Args)]
pub struct Undo {
    /// The number of the run, as `salar history` lists it [default: the last]
    run: Option<u64>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Show what would be taken back, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// If another run is under way, wait for it
    #[arg(long)]
    queue: bool,
    #[command(flatten)]
    tree: Tree,
    #[command(flatten)]
    placement: Placement,
}

fn status(tallies: &[(String, Tally)]) -> u8 {
    match () {
        () if tallies.iter().any(|(_, it)| it.is_failure()) => FAILED,
        () if tallies.iter().any(|(_, it)| it.is_partial()) => PARTIAL,
        () => 0,
    }
}

impl Undo {
    pub fn run(self, host: &Host) -> Result<u8> {
        let config = self.tree.open_for(host, &self.placement, Overrides::new(), false)?;
        let targets = self.placement.targets(host, &config, self.tree.folder())?;
        // The run is chosen once, so that one which comes after the question is not taken for it.
        let Some(runs) = self.choose(host, &config, &targets)? else { return Ok(FAILED) };
        if self.dry_run || !self.yes {
            let plans = self.undo(host, &config, &targets, &runs, true)?;
            if self.dry_run
                || status(&plans) == FAILED
                || !plans.iter().any(|(_, it)| it.has_changes())
            {
                return Ok(status(&plans));
            }
            if !console::agrees("Undo this? [y/N] ") {
                console::print_error("Nothing was undone. --yes goes ahead without asking\n");
                return Ok(FAILED);
            }
        }
        self.undo(host, &config, &targets, &runs, false).map(|it| status(&it))
    }

    /// Shows the run of each target, and returns their numbers unless a target has none.
    fn choose(
        &self,
        host: &Host,
        config: &Config,
        targets: &[Target],
    ) -> Result<Option<Vec<(String, u64)>>> {
        let answers = self.placement.each(targets, |target, _| {
            let job = jobs::local(host, config.isolated()?, Arc::new(Log))?;
            target
                .call(&job, "history.show", Args::new().arg(self.run))
                .map(|it| it.output.to_value())
        });
        let (count, mut runs) = (answers.len(), Vec::new());
        for (label, answer) in answers {
            let prefix =
                if self.placement.is_here() { String::new() } else { format!("{label}: ") };
            match answer {
                Ok(run) => {
                    console::print(&format!(
                        "{prefix}Run {}",
                        history::heading(&run, Paint(false)).trim_start()
                    ))?;
                    runs.push((label, u64::from_value(run.get("run").unwrap_or_default())?));
                }
                Err(error) if self.placement.is_here() => return Err(error),
                Err(error) => console::problem(Severity::Error, &error.context(label)),
            }
        }
        Ok((runs.len() == count).then_some(runs))
    }

    fn undo(
        &self,
        host: &Host,
        config: &Config,
        targets: &[Target],
        runs: &[(String, u64)],
        is_dry: bool,
    ) -> Result<Vec<(String, Tally)>> {
        let (progress, started) = (Progress::start(), Instant::now());
        let reports = self.placement.each(targets, |target, label| {
            let prefix = (!self.placement.is_here()).then_some(label);
            let report =
                Arc::new(Report::new(Detail::Differences, is_dry, prefix, progress.clone()));
            let run = runs.iter().find(|(name, _)| name == label).map(|(_, run)| *run);
            let args = Args::new()
                .arg(run)
                .with("test", is_dry.then_some(true))
                .with("queue", self.queue.then_some(true));
            let job = config.isolated().and_then(|it| jobs::local(host, it, report.clone()));
            if let Err(error) = job.and_then(|job| target.call(&job, "state.undo", args)) {
                report.broke(&error);
            }
            (report.tally(), report.summary(started.elapsed()))
        });
        progress.finish();
        console::print(
            &reports.iter().map(|(_, (_, summary))| summary.as_str()).collect::<String>(),
        )?;
        Ok(reports.into_iter().map(|(label, (tally, _))| (label, tally)).collect())
    }
}
