use std::path::PathBuf;

use salar_config::{OutputSettings, Overrides};
use salar_data::Result;
use salar_engine::Record;
use salar_host::Host;

use super::FAILED;
use super::flags::{Flags, Manner, converge, function_for_minions};
use crate::console::{self, Paint, YELLOW, defused};
use crate::minions;
use crate::report::{Tally, counted, differs};
use crate::saved_plan::SavedPlan;
use crate::target::Target;

const DRIFT: u8 = 2;

#[derive(clap::Args)]
pub struct Plan {
    #[command(flatten)]
    flags: Flags,
    /// Exit with 2 if something would change. A failure exits with 1 either way
    #[arg(long)]
    exit_code: bool,
    /// Write the plan to this file, for `salar apply --plan`
    #[arg(long, value_name = "FILE", conflicts_with = "show_secrets")]
    save: Option<PathBuf>,
}

impl Plan {
    pub fn run(self, host: &Host) -> Result<u8> {
        let hiding = Overrides::new()
            .set_some(OutputSettings::SHOW_SECRETS, self.save.as_ref().map(|_| false));
        let session = self.flags.open(host, &hiding, true, None)?;
        let args = session.args.clone().with("test", true);
        let args = if self.save.is_some() { args.with("seal", true) } else { args };
        let (function, names) =
            (function_for_minions(&args), session.targets.iter().map(Target::name));
        let gather =
            || minions::gather(&session.config, names.collect(), function, args.clone(), None);
        let answers = self.flags.placement.is_one_job().then(gather).transpose()?;
        let runs =
            self.flags.each(host, &session, &session.targets, Manner::Plan, |target, _, job| {
                match &answers {
                    Some(answers) => minions::relay(job, function, answers.get(target.name()))
                        .map(|it| it.output),
                    None => converge(target, job, args.clone()),
                }
            });
        let has_failed = runs.iter().any(|(_, ran)| ran.tally.is_failure());
        if let Some(path) = self.save.as_ref().filter(|_| !has_failed) {
            let plan = SavedPlan::new(self.flags.to_saved(&session));
            for (label, ran) in &runs {
                self.mark(label, &plan.add(label, &ran.output)?)?;
            }
            plan.write(host, path)?;
        }
        let has_changes = self.flags.finish(runs)?.iter().any(Tally::has_changes);
        match &self.save {
            Some(_) if has_failed => {
                console::print_error("The plan has failures, and is not saved\n")
            }
            Some(path) => {
                console::print_error(&format!("The plan is saved in {}\n", path.display()))
            }
            None => {}
        }
        Ok(if has_failed { FAILED } else { DRIFT * u8::from(has_changes && self.exit_code) })
    }

    /// Names the states whose effect cannot be known before earlier ones have run.
    fn mark(&self, label: &str, unknown: &[Record]) -> Result<()> {
        let (paint, mut text) = (Paint::for_stream(&std::io::stdout()), String::new());
        let prefix =
            if self.flags.placement.is_here() { String::new() } else { format!("{label}: ") };
        let (named, counted_only): (Vec<_>, Vec<_>) =
            unknown.iter().partition(|it| self.flags.verbose || differs(it));
        for record in named {
            let line = format!(
                "{prefix}{} {}  depends on earlier changes, and may do otherwise",
                record.id, record.function
            );
            text += &format!("{} {}\n", paint.on(YELLOW.bold(), "?"), defused(&line));
        }
        if !counted_only.is_empty() {
            let count = counted(counted_only.len(), "state");
            text += &format!(
                "{} {prefix}{count} with nothing to change now may have work after earlier changes; --verbose lists them\n",
                paint.on(YELLOW.bold(), "?")
            );
        }
        console::print(if self.flags.is_for_people() { &text } else { "" })
    }
}
