mod flags;
mod plan;
mod rollout;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use flags::{Flags, Manner, Session, converge};
pub use plan::Plan;
use salar_config::{OutputSettings, Overrides};
use salar_data::{Args, Result, bail, error};
use salar_engine::{Event, Job, Output};
use salar_host::Host;

use crate::report::Tally;
use crate::saved_plan::SavedPlan;
use crate::target::Target;
use crate::words::duration;

const FAILED: u8 = 1;
/// One attempt to reach a target again lasts at most this long.
const LONGEST_ATTEMPT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Apply {
    #[command(flatten)]
    flags: Flags,
    /// Make the changes of the plan that `salar plan --save` wrote to this file, and no others
    #[arg(long, value_name = "FILE", conflicts_with_all = ["names", "only", "show_secrets"])]
    plan: Option<PathBuf>,
    /// Run this SLS afterwards as a health check, and undo the run if it fails. Repeat it for more
    #[arg(long, value_name = "SLS", value_delimiter = ',')]
    verify: Vec<String>,
    /// Have each target undo the run unless it is reached again within this time, as in 60s
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    confirm_within: Option<Duration>,
    #[command(flatten)]
    waves: rollout::Waves,
}

impl Apply {
    pub fn run(mut self, host: &Host) -> Result<u8> {
        let (plan, mut settings) =
            (self.plan.as_ref().map(|it| SavedPlan::read(host, it)).transpose()?, Overrides::new());
        if let Some(plan) = &plan {
            self.flags.take_saved(plan)?;
            settings = settings.set(OutputSettings::SHOW_SECRETS, false);
        }

        match self.confirm_within {
            Some(_) if self.flags.placement.is_here() => bail!(
                "--confirm-within needs --on, since this machine is not reached by a connection"
            ),
            Some(time) if time < Duration::from_secs(1) => {
                bail!("--confirm-within must be at least a second")
            }
            _ => {}
        }
        if self.waves.are_wanted() && self.flags.placement.is_here() {
            bail!("a rollout needs --on, which names its machines");
        }
        let session = self.flags.open(host, &settings, false, plan.as_ref())?;
        let args = |label: &str| {
            let args = plan
                .iter()
                .fold(session.args.clone(), |args, plan| args.with("plan", plan.states_of(label)));
            if self.verify.is_empty() { args } else { args.with("verify", self.verify.clone()) }
        };
        if let Some(plan) = &plan
            && !self.holds_everywhere(host, &session, plan, &args)?
        {
            return Ok(FAILED);
        }
        let apply = |target: &Target, job: &Job, args: Args| match self.confirm_within {
            Some(time) => converge_and_confirm(target, job, args, time),
            None => converge(target, job, args),
        };
        if self.waves.are_wanted() {
            let rollout = rollout::Rollout {
                host,
                flags: &self.flags,
                waves: &self.waves,
                session: &session,
            };
            let is_done = match self.flags.placement.has_only_minions() {
                true if self.confirm_within.is_some() => {
                    bail!("a rollout through a master cannot have --confirm-within")
                }
                true if self.flags.shows_secrets() => {
                    bail!("a rollout through a master cannot have --show-secrets")
                }
                true => rollout.through_master(&args)?,
                false => rollout.here(&args, &apply)?,
            };
            return Ok(FAILED * u8::from(!is_done));
        }
        let runs = self.flags.each(
            host,
            &session,
            &session.targets,
            Manner::Live,
            |target, label, job| apply(target, job, args(label)),
        );
        Ok(FAILED * u8::from(self.flags.finish(runs)?.iter().any(Tally::is_failure)))
    }

    /// Tells whether a saved plan still holds on every target. A single one finds that out in its own run.
    fn holds_everywhere(
        &self,
        host: &Host,
        session: &Session,
        plan: &SavedPlan,
        args: &(dyn Fn(&str) -> Args + Sync),
    ) -> Result<bool> {
        let labels: Vec<_> = self
            .flags
            .placement
            .each(&session.targets, |_, _| ())
            .into_iter()
            .map(|it| it.0)
            .collect();
        plan.check_targets(&labels)?;
        if labels.len() == 1 {
            return Ok(true);
        }
        let mut checks = self.flags.each(
            host,
            session,
            &session.targets,
            Manner::Check,
            |target, label, job| converge(target, job, args(label).with("test", true)),
        );
        checks.retain(|(_, ran)| ran.tally.is_failure());
        Ok(checks.is_empty() || self.flags.finish(checks).map(|_| false)?)
    }
}

/// Applies states on a target that undoes them unless it is reached again in time, and reaches it again.
fn converge_and_confirm(target: &Target, job: &Job, args: Args, time: Duration) -> Result<Output> {
    let token = format!("{:032x}", fastrand::u128(..));
    let applied = converge(
        target,
        job,
        args.with("confirm_within", time.as_secs_f64()).with("confirmation", &token),
    );
    // A list of errors says that nothing has run.
    if matches!(&applied, Ok(Output::Value(it)) if it.as_list().is_some()) {
        return applied;
    }
    let started = Instant::now();
    let fault = loop {
        let limit =
            time.saturating_sub(started.elapsed()).clamp(Duration::from_secs(1), LONGEST_ATTEMPT);
        let answer = job.cancel().check().and_then(|()| {
            target.call_within(job, "state.confirm", Args::new().arg(&token), Some(limit))
        });
        match answer.map(|it| it.output.to_value().as_bool()) {
            Ok(Some(true)) => return applied,
            Ok(_) => {
                break error!(
                    "it was reached again too late, so it has undone whatever the run changed"
                );
            }
            Err(error) if started.elapsed() >= time || job.cancel().is_cancelled() => {
                break error
                    .context("it was not reached again, so it undoes whatever the run changed");
            }
            Err(error) => {
                job.events().notify(Event::Progress(&format!("not reached again yet: {error}")))
            }
        }
        // An interruption is seen at the next attempt.
        let _ = job.cancel().sleep(Duration::from_secs(1));
    };
    let fault = fault.hint("`salar history` there shows what was undone");
    job.events().relay(1, Event::Refused(&fault));
    let mut report = salar_engine::Report::from_salt(&applied?.to_value()).unwrap_or_default();
    report.add_failure("state_|-confirm_|-confirm_|-confirm", "confirm", fault.to_string());
    Ok(Output::Report(report))
}
