use std::sync::Arc;
use std::time::Duration;

use salar_config::Overrides;
use salar_data::{Args, Result, Severity, bail, time};
use salar_engine::{Event, Observer, parallel_map};
use salar_host::Host;

use crate::console::{self, Paint, defused};
use crate::jobs;
use crate::project::Project;
use crate::report::{Detail, Entries};
use crate::target::{Placement, Target};
use crate::words::duration;

#[derive(clap::Args)]
pub struct Watch {
    #[command(flatten)]
    project: Project,
    #[command(flatten)]
    placement: Placement,
    /// Report drift, and change nothing
    #[arg(long)]
    report_only: bool,
    /// The time between two checks of all the states, which find the drift that sends no event
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "60s")]
    interval: Duration,
    /// Tell the watch that runs on the machine to repair nothing for this long, as in 30m
    #[arg(long, value_name = "DURATION", value_parser = duration, conflicts_with_all = ["names", "report_only", "interval"])]
    pause: Option<Duration>,
    /// End a pause
    #[arg(long, conflicts_with_all = ["names", "report_only", "interval", "pause"])]
    resume: bool,
}

/// Prints each piece of news with its time, and its target unless that is this machine.
struct News(String);

impl Observer for News {
    fn observe(&self, _: usize, event: Event) {
        let prefix = format!(
            "{} {}",
            time::strftime(&time::now(), "%Y-%m-%d %H:%M:%S").unwrap_or_default(),
            self.0
        );
        let entries =
            Entries { detail: Detail::Differences, paint: Paint::for_stream(&std::io::stdout()) };
        // Repairs go on without a reader.
        let _ = match event {
            Event::Finished(record) => {
                record.warnings.iter().for_each(|it| console::problem(Severity::Warning, it));
                console::print(&format!("{prefix}{}", entries.of(record, "")))
            }
            Event::Notice(text) => console::print(&format!("{prefix}{}\n", defused(text))),
            Event::Problem(severity, error) => {
                return console::problem(
                    severity,
                    &error.clone().context(prefix.trim_end_matches([' ', ':'])),
                );
            }
            Event::Refused(error) => return console::problem(Severity::Error, error),
            Event::Planned(_) | Event::Started { .. } | Event::Progress(_) => return,
        };
    }
}

impl Watch {
    pub fn run(self, host: &Host) -> Result<u8> {
        let is_order = self.pause.is_some() || self.resume;
        if self.placement.has_minions() && !is_order {
            bail!("a minion watches by itself: set `drift_repair` in its configuration");
        }
        let config = self.project.open_for(host, &self.placement, Overrides::new(), !is_order)?;
        let targets = self.placement.targets(host, &config, self.project.folder())?;
        let args =
            Args::new().arg(self.project.names()).with("interval", self.interval.as_secs_f64());
        let args = args
            .with("test", self.report_only.then_some(true))
            .with("pillar", self.project.overrides(host)?);
        let work = |target: &Target, news: Arc<News>| {
            let job = jobs::local(host, config.isolated()?, news.clone())?;
            let said = match self.pause {
                Some(time) => target
                    .call(&job, "drift.pause", Args::new().arg(time.as_secs_f64()))
                    .map(|_| format!("Drift repair is paused for {} s", time.as_secs_f64()))?,
                None if !self.resume => {
                    return match target.call(&job, "state.watch", args.clone()) {
                        // Ctrl-C ends `ssh` too.
                        Err(_) if job.cancel().is_cancelled() => Ok(true),
                        ended => ended.map(|it| it.retcode == 0),
                    };
                }
                None if target
                    .call(&job, "drift.resume", Args::new())?
                    .output
                    .to_value()
                    .is_truthy() =>
                {
                    "The pause is over".into()
                }
                None => "There was no pause".into(),
            };
            console::print(&format!("{}{said}\n", news.0)).map(|()| true)
        };
        let labelled = self.placement.each(&targets, |target, _| target.clone());
        // A watch never ends, so every target needs a thread.
        let outcomes = parallel_map(
            &labelled,
            if is_order { 16 } else { labelled.len() },
            |(label, target)| {
                let is_here = self.placement.is_here();
                work(
                    target,
                    Arc::new(News(if is_here { String::new() } else { format!("{label}: ") })),
                )
                .unwrap_or_else(|error| {
                    console::problem(
                        Severity::Error,
                        &if is_here { error } else { error.context(label) },
                    );
                    false
                })
            },
        );
        Ok(u8::from(outcomes.contains(&false)))
    }
}
