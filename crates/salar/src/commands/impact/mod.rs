mod checkout;
mod difference;
mod inputs;
mod side;

use std::sync::Arc;

use checkout::Checkout;
use salar_data::{Error, Map, Result, Severity, Value, bail};
use salar_engine::{Event, Observer, parallel_map};
use salar_host::Host;
use side::{Side, is_question};

use crate::console::{self, Paint, YELLOW, defused};
use crate::jobs;
use crate::project::Tree;
use crate::report::groups::{self, Entry, Naming};
use crate::report::{Detail, Entries, counted};
use crate::viewpoint::GrainSource;

/// The folders of a tree's own code, which may change what any state does.
const CODE: [&str; 6] = ["_grains", "_modules", "_pillar", "_renderers", "_states", "_utils"];

#[derive(clap::Args)]
pub struct Impact {
    /// The git revision to compare the working tree with
    #[arg(default_value = "HEAD")]
    revision: String,
    #[command(flatten)]
    tree: Tree,
    #[command(flatten)]
    source: GrainSource,
    /// How to print the differences. Markdown is for a pull request
    #[arg(long, value_parser = ["human", "markdown"], default_value = "human")]
    out: String,
    /// Name every minion of a group
    #[arg(short, long)]
    verbose: bool,
    /// Show one line for each state that differs, and no diffs
    #[arg(long)]
    summary: bool,
    /// Exit with 2 if something differs, or else with 3 if a part cannot be known. A tree that does not compile exits with 1 either way
    #[arg(long)]
    exit_code: bool,
}

/// What is known of one minion.
#[derive(Default)]
struct Finding {
    entries: Vec<Entry>,
    differs: bool,
    is_unsure: bool,
    is_broken: bool,
}

/// Keeps a warning from being printed once for each minion. `salar check` reports those.
struct Silence;

impl Observer for Silence {
    fn observe(&self, _: usize, _: Event) {}
}

impl Impact {
    pub fn run(self, host: &Host) -> Result<u8> {
        if self.tree.id.is_some() {
            bail!("--id has no meaning here, since the tree is compiled for every minion");
        }
        let config = self.tree.open_for_fleet(host)?;
        let minions: Vec<_> = self
            .source
            .read(host, &config)?
            .entries()
            .iter()
            .map(|(id, it)| (id.to_string(), it.clone()))
            .collect();
        let mut checkout = Checkout::new(host, &self.revision)?;
        let side = |config| jobs::local(host, config, Arc::new(Silence)).map(Side::new);
        let (saltenv, pillar) = (config.saltenv(), self.tree.overrides(host)?);
        let sides = [side(checkout.configuration(&config)?)?, side(config)?];
        let paint = if self.out == "markdown" {
            Paint(false)
        } else {
            Paint::for_stream(&std::io::stdout())
        };
        let workers = std::thread::available_parallelism().map_or(1, usize::from);
        let findings = parallel_map(&minions, workers, |(id, grains)| {
            self.examine(&sides, id, grains, &pillar, paint)
        });
        let findings = findings.into_iter().collect::<Result<Vec<_>>>()?;

        let mut notes: Vec<_> = checkout
            .unversioned
            .iter()
            .map(|it| {
                format!("{} is not in that revision, and is taken as unchanged.", it.display())
            })
            .collect();
        for folder in CODE {
            if sides[0].files(&saltenv, folder)? != sides[1].files(&saltenv, folder)? {
                notes.push(format!("The Python in {folder} differs, and its effect is not shown."));
            }
        }
        let count = |picks: fn(&Finding) -> bool| findings.iter().filter(|it| picks(it)).count();
        let (differing, unsure, broken) =
            (count(|it| it.differs), count(|it| it.is_unsure), count(|it| it.is_broken));
        let mut summary = format!(
            "Since {}, the tree differs for {differing} of {}.",
            self.revision,
            counted(minions.len(), "minion")
        );
        summary.extend((broken > 0).then(|| format!(" It does not compile for {broken}.")));
        summary.extend(
            (unsure > 0).then(|| format!(" For {unsure}, a part of it cannot be known here.")),
        );
        notes.push(summary);
        let reports: Vec<_> = minions
            .iter()
            .zip(&findings)
            .map(|((id, _), it)| (id.as_str(), &it.entries[..]))
            .collect();
        console::print(&self.text(&reports, &defused(&notes.join("\n")), paint))?;
        Ok(match () {
            () if broken > 0 => 1,
            () if self.exit_code && differing > 0 => 2,
            () if self.exit_code && unsure > 0 => 3,
            () => 0,
        })
    }

    fn examine(
        &self,
        [old, new]: &[Side; 2],
        id: &str,
        grains: &Value,
        pillar: &Option<Map>,
        paint: Paint,
    ) -> Result<Finding> {
        let doubt = |text: String| {
            Entry::Text(format!("{} {}\n", paint.on(YELLOW.bold(), "?"), defused(&text)))
        };
        let Some(grains) = grains.as_map() else {
            return Ok(Finding {
                entries: vec![doubt("The master has no grains".into())],
                is_unsure: true,
                ..Finding::default()
            });
        };
        let (old, new) =
            (old.compile(id, grains, pillar.clone())?, new.compile(id, grains, pillar.clone())?);
        old.job.cancel().check()?;
        let entries = Entries {
            detail: if self.summary { Detail::Lines } else { Detail::Differences },
            paint,
        };
        let entries: Vec<_> = difference::between(&old, &new)
            .iter()
            .map(|it| Entry::Text(entries.of(it, "")))
            .collect();
        let mut finding = Finding { differs: !entries.is_empty(), entries, ..Finding::default() };
        let place = |error: &Error| {
            error
                .location()
                .map(|it| format!("{}:{}", it.source.name, it.line()))
                .unwrap_or("A template".into())
        };
        // A requisite may name a state of the part that is not known.
        let has_question = new.problems.iter().any(is_question) && !new.is_whole;
        for error in new.problems.iter().map(|it| it.clone().redacted(new.job.secrets())) {
            finding.is_unsure |= is_question(&error);
            finding.is_broken |= !is_question(&error) && !has_question;
            finding.entries.push(if is_question(&error) {
                doubt(format!("{} needs the minion: {}", place(&error), error.message()))
            } else {
                Entry::Text(error.report(Severity::Error, paint.0) + "\n")
            });
        }
        let lacked: Vec<_> =
            old.states.iter().filter(|it| it.lack.is_some()).map(|it| it.chunk.tag()).collect();
        for state in &new.states {
            if let Some(error) =
                state.lack.as_ref().filter(|_| !lacked.contains(&state.chunk.tag()))
            {
                finding.is_broken = true;
                let error = error.redacted(new.job.secrets());
                finding.entries.push(Entry::Text(error.report(Severity::Error, paint.0) + "\n"));
            }
        }
        if let Some(error) = old.problems.first().filter(|_| new.problems.is_empty()) {
            finding.is_unsure = true;
            finding.entries.push(doubt(format!(
                "{} of {} does not compile here, so not all can be compared",
                place(error),
                self.revision
            )));
        }
        Ok(finding)
    }

    fn text(&self, reports: &[(&str, &[Entry])], summary: &str, paint: Paint) -> String {
        let naming = Naming { noun: "minion", is_whole: self.verbose };
        let mut text = String::new();
        for group in groups::of(reports) {
            let body =
                group.entries.iter().map(|(Entry::Text(it) | Entry::Problem(it))| it.as_str());
            let section = naming.heading(&group.machines, paint) + &body.collect::<String>();
            text += &if self.out == "markdown" {
                // Nothing from a tree or a minion stands outside a fence, and the fence is longer than any inside.
                let fence = "`".repeat(
                    section.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1,
                );
                let lines: String = section
                    .lines()
                    .map(|line| format!("{}\n", line.strip_prefix("    ").unwrap_or(line)))
                    .collect();
                format!(
                    "### {}\n\n{fence}diff\n{lines}{fence}\n\n",
                    counted(group.machines.len(), "minion")
                )
            } else {
                section + "\n"
            };
        }
        if self.out == "markdown" {
            format!("{}\n\n{text}", summary.replace('\n', "\n\n"))
        } else {
            format!("{text}{summary}\n")
        }
    }
}
