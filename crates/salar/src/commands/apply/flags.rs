//! What `apply` and `plan` share: their flags, and a run on every target.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use salar_config::{Config, OutputSettings, Overrides};
use salar_data::{Args, Map, Result, json, list, map};
use salar_engine::{Job, Output};
use salar_host::Host;

use crate::project::Project;
use crate::report::{Detail, Progress, Report, Tally, groups};
use crate::saved_plan::SavedPlan;
use crate::target::{Placement, Target};
use crate::{console, jobs};

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    pub project: Project,
    #[command(flatten)]
    pub placement: Placement,
    /// How to print the results
    #[arg(long, value_enum, default_value_t = Out::Human)]
    out: Out,
    /// Only the states with this id or glob, and what they require. Repeat it for more
    #[arg(long, value_name = "ID")]
    only: Vec<String>,
    /// Also show the whole of what is created, and list the states that are already right
    #[arg(short, long)]
    pub verbose: bool,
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

/// The way in which a run on several targets reports.
#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// A real run tells of each change as it happens.
    Live,
    /// A real run tells at its end, and groups the targets that had the same changes.
    Wave,
    /// A dry run tells at its end, in groups.
    Plan,
    /// A dry run tells only of its faults.
    Check,
}

/// The settings, the targets and the arguments of one command.
pub struct Session {
    pub config: Config,
    pub targets: Vec<Target>,
    pub args: Args,
    started: Instant,
}

/// What became of the run on one target.
pub struct Ran {
    pub output: Output,
    pub tally: Tally,
    summary: String,
    held: Vec<groups::Entry>,
}

impl Flags {
    /// Tells whether the output is for people.
    pub fn is_for_people(&self) -> bool {
        self.out == Out::Human
    }

    /// Tells whether secrets are to be shown.
    pub fn shows_secrets(&self) -> bool {
        self.show_secrets
    }

    /// Returns the arguments that a saved plan keeps.
    pub fn to_saved(&self, session: &Session) -> Map {
        let (tree, absolute) =
            (&self.project.tree, |path: &Option<PathBuf>| std::path::absolute(path.as_ref()?).ok());
        let output = &session.config.output;
        let folder = tree.folder().filter(|_| !self.placement.has_minions()).map(PathBuf::from);
        let request = map! {
            "names" => self.project.names(), "only" => self.only.clone(), "failhard" => self.failhard, "id" => tree.id.clone(),
            "directory" => absolute(&folder), "config_dir" => absolute(&tree.config_dir), "verbose" => output.new_file_diff, "digests" => output.state_digests,
        };
        request.update(&self.placement.to_saved());
        request
    }

    /// Takes the arguments of a saved plan. Flags may name another place for its tree or its targets.
    pub fn take_saved(&mut self, plan: &SavedPlan) -> Result<()> {
        (self.project.names, self.only) = (plan.argument("names")?, plan.argument("only")?);
        self.failhard |= plan.argument::<bool>("failhard")?;
        let tree = &mut self.project.tree;
        tree.id = tree.id.take().or(plan.argument("id")?);
        if tree.folder.is_none() && tree.config_dir.is_none() {
            (tree.folder, tree.config_dir) =
                (plan.argument("directory")?, plan.argument("config_dir")?);
        }
        self.placement.take_saved(&plan.request)
    }

    /// Reads the settings, with `further` over them, and finds the targets. A `saved` plan says how they show
    /// their changes, since that must be as it was.
    pub fn open(
        &self,
        host: &Host,
        further: &Overrides,
        is_plan: bool,
        saved: Option<&SavedPlan>,
    ) -> Result<Session> {
        let started = Instant::now();
        let flags = Overrides::new()
            .set_some(OutputSettings::SHOW_SECRETS, self.show_secrets.then_some(true));
        let config = self.project.open_for(host, &self.placement, flags.and(further), true)?;
        let targets = self.placement.targets(host, &config, self.project.folder())?;
        // Machines whose new files or commands differ must not be taken for one group.
        let wanted =
            [self.verbose, is_plan && targets.len() > 1].map(|it| it && self.is_for_people());
        let [has_diffs, has_digests] = match saved {
            Some(plan) => [plan.argument("verbose")?, plan.argument("digests")?],
            None => wanted,
        };
        let showing = Overrides::new()
            .set_some(
                OutputSettings::NEW_FILE_DIFF,
                (has_diffs || saved.is_some()).then_some(has_diffs),
            )
            .set_some(OutputSettings::STATE_DIGESTS, has_digests.then_some(true));
        let config = if has_diffs || has_digests || saved.is_some() {
            config.with(&showing)?
        } else {
            config
        };
        let for_minions = |is_on: bool| (is_on && self.placement.has_minions()).then_some(true);
        let mut args = Args::new()
            .arg(self.project.names())
            .with("queue", self.queue.then_some(true))
            .with("failhard", self.failhard.then_some(true))
            .with("new_file_diff", for_minions(has_diffs))
            .with("state_digests", for_minions(has_digests))
            .with("pillar", self.project.overrides(host)?);
        if !self.only.is_empty() {
            args = args.with("only", self.only.clone());
        }
        // A Salt minion would take a null for a value.
        args.named.retain(|(_, value)| !value.is_none());
        Ok(Session { config, targets, args, started })
    }

    /// Does `work` for some targets, each in a job that reports as the flags and the manner say.
    pub fn each(
        &self,
        host: &Host,
        session: &Session,
        targets: &[Target],
        manner: Manner,
        work: impl Fn(&Target, &str, &Job) -> Result<Output> + Sync,
    ) -> Vec<(String, Ran)> {
        let is_dry = matches!(manner, Manner::Plan | Manner::Check);
        let is_grouped = self.out == Out::Human
            && matches!(manner, Manner::Plan | Manner::Wave)
            && session.targets.len() > 1;
        let detail = match self.out {
            _ if manner == Manner::Check => Detail::Nothing,
            Out::Json => Detail::Nothing,
            Out::Human if self.verbose => Detail::Everything,
            Out::Human if self.summary => Detail::Lines,
            Out::Human => Detail::Differences,
        };
        let progress = Progress::start();
        let runs = self.placement.each_among(targets, &session.targets, |target, label| {
            let prefix = (!self.placement.is_here()).then_some(label);
            let report = Arc::new(
                Report::new(detail, is_dry, prefix, progress.clone())
                    .timed(self.timings)
                    .holding(is_grouped),
            );
            let job =
                session.config.isolated().and_then(|it| jobs::local(host, it, report.clone()));
            let output = job.and_then(|job| work(target, label, &job)).unwrap_or_else(|error| {
                report.broke(&error);
                if matches!(target, Target::Minion { .. }) {
                    report.doubt();
                }
                Output::Value(list![error.to_string()].into())
            });
            report.tell_timings();
            Ran {
                output,
                tally: report.tally(),
                summary: if is_grouped {
                    String::new()
                } else {
                    report.summary(session.started.elapsed())
                },
                held: report.take_held(),
            }
        });
        progress.finish();
        if is_grouped {
            let held: Vec<_> =
                runs.iter().map(|(label, ran)| (label.as_str(), &ran.held[..])).collect();
            let tallies: Vec<_> =
                runs.iter().map(|(label, ran)| (label.as_str(), ran.tally)).collect();
            let naming = groups::Naming { noun: self.placement.noun(), is_whole: self.verbose };
            // The summary reports a reader that has gone.
            let _ = naming.print(&held, &tallies, session.started.elapsed());
        }
        runs
    }

    /// Prints the end of the output, and returns the counts of each target.
    pub fn finish(&self, runs: Vec<(String, Ran)>) -> Result<Vec<Tally>> {
        console::print(&match self.out {
            Out::Json => {
                let all: Map =
                    runs.iter().map(|(label, ran)| (label, ran.output.to_value())).collect();
                json::dump(&all.into(), &json::Style::indented(4))? + "\n"
            }
            Out::Human => runs.iter().map(|(_, ran)| ran.summary.as_str()).collect(),
        })?;
        let tallies = runs.iter().map(|(_, ran)| ran.tally).collect();
        // The process is about to end, which frees them faster.
        std::mem::forget(runs);
        Ok(tallies)
    }
}

/// Applies states on a target.
pub fn converge(target: &Target, job: &Job, args: Args) -> Result<Output> {
    let function = if matches!(target, Target::Minion { .. }) {
        function_for_minions(&args)
    } else {
        "state.apply"
    };
    target.call(job, function, args).map(|returned| returned.output)
}

/// Salt would ignore the arguments that it lacks, so a minion is then given a function that Salt lacks too.
pub fn function_for_minions(args: &Args) -> &'static str {
    let special = ["only", "seal", "plan", "verify", "confirm_within", "rollout"];
    if special.iter().any(|it| args.get(it).is_some()) { "state.converge" } else { "state.apply" }
}
