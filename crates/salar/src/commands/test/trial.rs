//! Tries a tree on one image, in an instance that lives only for that.

use std::sync::Arc;

use salar_config::Config;
use salar_data::{Args, Error, Map, Result, Severity, Str, Value, error};
use salar_engine::{Job, Record};
use salar_host::{Cancel, Host, interrupt};
use salar_incus::{Creation, Instance};
use salar_remote::{Agent, Leaving, Options, Returned};

use super::{Out, Test};
use crate::console::{self, Paint};
use crate::jobs;
use crate::report::{Detail, Entries, Progress, Report, counted, differs};

/// The steps of a trial, in their order.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Apply,
    Again,
    Verify,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Apply => "apply",
            Self::Again => "apply again",
            Self::Verify => "verify",
        }
    }

    /// Says why a state's result fails this stage, if it does.
    pub fn fault(self, record: &Record) -> Option<&'static str> {
        match self {
            _ if record.failed() => Some("failed"),
            Self::Again if differs(record) => Some("changed twice"),
            // These report a change whenever they run.
            Self::Verify
                if ["cmd.", "module."].iter().any(|it| record.function.starts_with(it)) =>
            {
                None
            }
            Self::Verify if differs(record) => Some("found the machine wrong"),
            _ => None,
        }
    }
}

/// What became of a trial.
#[derive(Default)]
pub struct Results {
    pub stages: Vec<(Stage, Vec<Record>)>,
    /// The faults that are no state's own.
    pub errors: Vec<Error>,
}

impl Results {
    /// Says in one line why the trial failed, if it did.
    pub fn failure(&self) -> Option<String> {
        let mut reasons = Vec::new();
        for (stage, records) in &self.stages {
            for kind in ["failed", "changed twice", "found the machine wrong"] {
                let faulty = records.iter().filter(|it| stage.fault(it) == Some(kind));
                let ids: Vec<_> = faulty
                    .map(|it| format!("`{}`", it.id.lines().next().unwrap_or_default()))
                    .collect();
                let during = if kind == "failed" {
                    format!(" in `{}`", stage.name())
                } else {
                    String::new()
                };
                reasons.extend((!ids.is_empty()).then(|| {
                    format!("{} {kind}{during} ({})", counted(ids.len(), "state"), ids.join(", "))
                }));
            }
        }
        reasons.extend(
            self.errors
                .iter()
                .map(|error| error.to_string().lines().next().unwrap_or_default().to_owned()),
        );
        (!reasons.is_empty()).then(|| console::defused(&reasons.join("; ")).into_owned())
    }
}

pub struct Trial<'a> {
    pub test: &'a Test,
    pub image: &'a str,
    pub pillar: &'a Option<Map>,
    pub progress: &'a Progress,
}

impl Trial<'_> {
    pub fn run(&self, host: &Host, config: &Config) -> Results {
        let mut results = Results::default();
        if let Err(error) = self.in_instance(host, config, &mut results) {
            self.fail(&mut results, error);
        }
        results
    }

    fn fail(&self, results: &mut Results, error: Error) {
        self.progress
            .above(|| console::problem(Severity::Error, &error.clone().context(self.image)));
        results.errors.push(error);
    }

    fn in_instance(&self, host: &Host, config: &Config, results: &mut Results) -> Result<()> {
        let Test { remote, in_project, profile, keep, .. } = self.test;
        let report = Report::new(Detail::Nothing, false, Some(self.image), self.progress.clone());
        let job = jobs::local(host, config.isolated()?, Arc::new(report))?;
        job.cancel().check()?;
        let name = format!("salar-test-{:08x}", fastrand::u32(..));
        let instance =
            self.test.flavour().instance(&job, remote.as_deref(), in_project.as_deref(), &name)?;
        // What the server has begun is seen through, or the instance would appear after its deletion.
        interrupt::keep_waiting();
        let profiles = Some(profile.clone()).filter(|all| !all.is_empty());
        let created = instance.create(&Creation {
            image: self.image.into(),
            profiles,
            ..Creation::default()
        });
        if created.is_err() && !matches!(instance.find(), Ok(Some(_))) {
            return created;
        }
        if let Err(error) = created.and_then(|()| self.exercise(&job, &instance, results)) {
            self.fail(results, error);
        }
        if *keep && !job.cancel().is_cancelled() {
            let place = format!(
                "{}:{}:{}/{name}",
                self.test.server,
                instance.client.remote(),
                instance.client.project
            );
            self.progress.above(|| {
                console::print_error(&format!("{}: the instance is kept as {place}\n", self.image))
            });
            return Ok(());
        }
        instance
            .delete(true)
            .map_err(|error| error.context(format_args!("the instance `{name}` is left")))
    }

    fn exercise(&self, job: &Job, instance: &Instance, results: &mut Results) -> Result<()> {
        job.cancel().check()?;
        instance.start()?;
        instance.await_boot()?;
        let names = self.test.project.names();
        let verify =
            Some((Stage::Verify, self.test.verifying())).filter(|(_, names)| !names.is_empty());
        for (stage, names) in
            [(Stage::Apply, names.clone()), (Stage::Again, names)].into_iter().chain(verify)
        {
            let Returned { output, retcode, records, loss } = self.apply(job, instance, names)?;
            self.show(stage, &records);
            let (is_empty, has_failed) = (records.is_empty(), records.iter().any(Record::failed));
            results.stages.push((stage, records));
            match loss {
                Some(loss) => return Err(loss),
                None if is_empty => {
                    // The report has shown the whole of a compile error by now.
                    let why = reasons(&output.to_value());
                    let why = why.lines().next().unwrap_or_default().trim_start_matches("error: ");
                    return Err(error!("no state ran in `{}`: {why}", stage.name()));
                }
                None if has_failed && stage == Stage::Apply => break,
                None if retcode != 0 && !has_failed => {
                    return Err(error!("`{}` ended with status {retcode}", stage.name()));
                }
                None if job.cancel().is_cancelled() => return Err(Cancel::error()),
                None => {}
            }
        }
        Ok(())
    }

    /// Applies SLS files through an agent of their own, so that no run sees what an earlier one has cached.
    fn apply(&self, job: &Job, instance: &Instance, names: Vec<Str>) -> Result<Returned> {
        let inside = instance.inside()?.known_as(self.test.project.id().unwrap_or(&instance.name));
        let mut agent = Agent::start(job, &inside, Options::default())?;
        let returned =
            agent.call("state.apply", Args::new().arg(names).with("pillar", self.pillar.clone()));
        agent.leave(Leaving::KeepBinary);
        returned
    }

    fn show(&self, stage: Stage, records: &[Record]) {
        let entries =
            Entries { detail: Detail::Differences, paint: Paint::for_stream(&std::io::stdout()) };
        let shown = records.iter().filter(|it| self.test.verbose || stage.fault(it).is_some());
        let prefix = format!("{}, {}: ", self.image, stage.name());
        let text: String = shown.map(|record| entries.of(record, &prefix)).collect();
        // A failure to print shows when the summary is printed.
        self.progress.above(|| {
            if self.test.out == Out::Human {
                _ = console::print(&text)
            } else {
                console::print_error(&text)
            }
        });
    }
}

/// Returns the messages that a run returns in place of a report.
fn reasons(returned: &Value) -> String {
    let parts = returned.as_map().map_or_else(
        || returned.one_or_many(),
        |all| all.entries().values().filter_map(|it| it.get("comment")).collect(),
    );
    parts.iter().map(Value::to_string).collect::<Vec<_>>().join("\n")
}
