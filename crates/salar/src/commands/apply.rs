use std::sync::Arc;
use std::time::Instant;

use salar_config::{ModuleSettings, OutputSettings, Overrides};
use salar_data::{Args, Map, Result, json, list};
use salar_engine::Output;
use salar_host::Host;

use crate::project::Project;
use crate::report::{Detail, Progress, Report, Tally};
use crate::target::Placement;
use crate::{console, jobs};

const FAILED: u8 = 1;
const DRIFT: u8 = 2;

#[derive(clap::Args)]
pub struct Apply {
    #[command(flatten)]
    project: Project,
    #[command(flatten)]
    placement: Placement,
    /// How to print the results
    #[arg(long, value_enum, default_value_t = Out::Human)]
    out: Out,
    /// Only the states with this id or glob, and what they require. Repeat it for more
    #[arg(long, value_name = "ID")]
    only: Vec<String>,
    /// Also show the whole of what is created, and list the states that are already right
    #[arg(short, long)]
    verbose: bool,
    /// Show one line for each thing that differs, and no diffs
    #[arg(long, conflicts_with_all = ["verbose", "out"])]
    summary: bool,
    /// If another run is under way, wait for it
    #[arg(long)]
    queue: bool,
    /// Stop at the first state that fails
    #[arg(long)]
    failhard: bool,
    /// Show secrets, and the diffs of files that only their owner may read
    #[arg(long)]
    show_secrets: bool,
    /// Show where the time went, on standard error
    #[arg(long)]
    timings: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Out {
    /// Changes and failures as they happen, and a summary
    Human,
    /// What `salar call --out json state.apply` prints
    Json,
}

#[derive(clap::Args)]
pub struct Plan {
    #[command(flatten)]
    apply: Apply,
    /// Exit with 2 if something would change. A failure exits with 1 either way
    #[arg(long)]
    exit_code: bool,
}

impl Plan {
    pub fn run(self, host: &Host) -> Result<u8> {
        let status = self.apply.converge(host, true)?;
        Ok(if status == DRIFT && !self.exit_code { 0 } else { status })
    }
}

impl Apply {
    pub fn run(self, host: &Host) -> Result<u8> {
        Ok(if self.converge(host, false)? == FAILED { FAILED } else { 0 })
    }

    /// Returns 0, [`FAILED`] or [`DRIFT`].
    fn converge(&self, host: &Host, dry: bool) -> Result<u8> {
        let started = Instant::now();
        let is_verbose = self.verbose && self.out == Out::Human;
        let flags = self
            .placement
            .settings()
            .set_some(OutputSettings::SHOW_SECRETS, self.show_secrets.then_some(true))
            .set_some(OutputSettings::NEW_FILE_DIFF, is_verbose.then_some(true));
        let mut config = self.project.open(host, flags)?;
        if config.modules.home_kubeconfig.is_none() {
            config = config.with(&Overrides::new().set(ModuleSettings::HOME_KUBECONFIG, true))?;
        }
        let targets = self.placement.targets(host, &config, self.project.folder())?;
        let mut args = Args::new()
            .arg(self.project.names())
            .with("test", dry.then_some(true))
            .with("queue", self.queue.then_some(true))
            .with("failhard", self.failhard.then_some(true))
            .with("pillar", self.project.overrides(host)?);
        if !self.only.is_empty() {
            args = args.with("only", self.only.clone());
        }
        let detail = match self.out {
            Out::Json => Detail::Nothing,
            Out::Human if self.verbose => Detail::Everything,
            Out::Human if self.summary => Detail::Lines,
            Out::Human => Detail::Differences,
        };

        let progress = Progress::start();
        let runs = self.placement.each(&targets, |target, label| {
            let label = (!self.placement.is_here()).then_some(label);
            let report =
                Arc::new(Report::new(detail, dry, label, progress.clone()).timed(self.timings));
            let job = config.isolated().and_then(|it| jobs::local(host, it, report.clone()));
            let called = job.and_then(|job| target.call(&job, "state.apply", args.clone()));
            let returned = called.map(|returned| returned.output).unwrap_or_else(|error| {
                report.broke(&error);
                Output::Value(list![error.to_string()].into())
            });
            report.tell_timings();
            (returned, report.tally(), report.summary(started.elapsed()))
        });
        progress.finish();
        console::print(&match self.out {
            Out::Json => {
                let all: Map = runs
                    .iter()
                    .map(|(label, (returned, ..))| (label, returned.to_value()))
                    .collect();
                json::dump(&all.into(), &json::Style::indented(4))? + "\n"
            }
            Out::Human => runs.iter().map(|(_, (.., summary))| summary.as_str()).collect(),
        })?;
        let tallies: Vec<_> = runs.iter().map(|(_, (_, tally, _))| *tally).collect();
        // The process is about to end, which frees them faster.
        std::mem::forget(runs);
        Ok(if tallies.iter().any(Tally::is_failure) {
            FAILED
        } else if tallies.iter().any(Tally::has_changes) {
            DRIFT
        } else {
            0
        })
    }
}
