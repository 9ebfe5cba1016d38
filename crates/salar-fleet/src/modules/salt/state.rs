use salar_data::{Args, Arguments, Map, Result, Value, bail, map};
use salar_engine::{Outcome, Plan, Record, Report, State, Step, Verdict};
use salar_host::HostMut;

use super::targeting::{Targeting, some_names};
use crate::client::Returned;
use crate::job::Work;

/// Apply states on minions. A dry run of the orchestration is a dry run there.
#[derive(Arguments)]
pub struct Apply {
    /// Any text.
    #[arg(name = "name")]
    _name: Value,
    #[arg(flatten)]
    targeting: Targeting,
    /// Apply what the top file gives each.
    #[arg(default)]
    highstate: bool,
    /// Apply these SLS files.
    sls: Vec<String>,
    /// Apply what this top file gives each.
    top: Option<String>,
    /// The environment of the file roots.
    saltenv: Option<String>,
    /// The one environment of the pillar roots to use.
    pillarenv: Option<String>,
    /// Data to merge over each minion's pillar.
    pillar: Option<Map>,
    /// SLS names, or `{id: NAME}` maps, to leave out.
    exclude: Option<Value>,
    /// Make it a dry run there. False does not make a dry orchestration change anything.
    test: Option<bool>,
    /// Wait for another run on the minion to end.
    #[arg(default)]
    queue: bool,
    /// Run beside another run on the minion.
    #[arg(default)]
    concurrent: bool,
    /// Fail when no minion matches, or one does not answer.
    #[arg(default = true)]
    expect_minions: bool,
    /// How many minions may fail.
    #[arg(default)]
    allow_fail: usize,
}

fn has_failed(returned: &Returned) -> bool {
    Report::from_salt(&returned.value).is_none_or(|report| {
        report.records.is_empty() || report.records.iter().any(|it| it.result == Verdict::Failure)
    })
}

fn has_changed(returned: &Returned) -> bool {
    let differs = |record: &Record| !record.changes.is_empty() || record.result == Verdict::Pending;
    Report::from_salt(&returned.value).is_some_and(|report| report.records.iter().any(differs))
}

impl Apply {
    fn work(&self, dry: bool) -> Result<Work> {
        let (function, mut args) = match (self.highstate, &self.top, &self.sls[..]) {
            (true, ..) => ("state.highstate", Args::new()),
            (_, Some(top), _) => ("state.top", Args::new().arg(top)),
            (.., []) => bail!("one of `highstate`, `sls` and `top` is needed"),
            (.., names) => ("state.sls", Args::new().arg(names.join(","))),
        };
        let named = map! {
            "test" => if dry { Some(true) } else { self.test }, "pillar" => self.pillar.clone(), "pillarenv" => self.pillarenv.clone(),
            "saltenv" => self.saltenv.clone(), "exclude" => self.exclude.clone(), "queue" => self.queue, "concurrent" => self.concurrent,
        };
        args.named = Args::from_map(&named)
            .named
            .into_iter()
            .filter(|(_, value)| !value.is_none())
            .collect();
        Ok(Work::one(function, args))
    }

    fn run(&self, cx: &Step, dry: bool) -> Result<Outcome> {
        let mut returns = self.targeting.run(cx, self.work(dry)?, self.expect_minions)?;
        returns.retain(|one| self.expect_minions || one.no_return.is_none());
        let failed: Vec<_> = returns
            .iter()
            .filter(|one| has_failed(one) && !self.targeting.forgives(&one.id))
            .collect();
        let (shown, still): (Vec<_>, Vec<_>) =
            returns.iter().partition(|one| has_failed(one) || has_changed(one));
        let outcome = if failed.len() > self.allow_fail {
            Outcome::failure(format!("The run failed on {}", some_names(failed)))
        } else {
            let parts = [("Changed or failed", &shown), ("Unchanged", &still)]
                .into_iter()
                .filter(|(_, some)| !some.is_empty());
            let parts: String = parts
                .map(|(label, some)| format!(" {label}: {}.", some_names(some.iter().copied())))
                .collect();
            let pending = (dry || self.test == Some(true)) && !shown.is_empty();
            let result = if pending { Verdict::Pending } else { Verdict::Success };
            Outcome::new(result, format!("The run succeeded.{parts}"))
        };
        let by_id: Map = shown.iter().map(|one| (&one.id, &one.value)).collect();
        Ok(if by_id.is_empty() {
            outcome
        } else {
            outcome.changes(map! { "out" => "highstate", "ret" => by_id })
        })
    }
}

impl State for Apply {
    type Work = ();

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        self.lint(cx).map(|()| Plan::delegated(()))
    }

    fn rehearse(&self, (): (), cx: &Step) -> Result<Outcome> {
        self.run(cx, true)
    }

    fn apply(&self, (): (), cx: &Step, _: &HostMut) -> Result<Outcome> {
        self.run(cx, false)
    }

    fn lint(&self, _: &Step) -> Result<()> {
        self.work(false).map(drop)
    }
}
