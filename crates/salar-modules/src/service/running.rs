use std::path::{Path, PathBuf};
use std::time::Duration;

use salar_data::{Arguments, Map, Result, Str};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::{Host, HostMut};

use super::boot;
use super::init::{self, ActionOptions, Activity, Init, Name, Status};
use crate::support::arguments::Switch;

/// How long a service that systemd has had to restart must stay up, to count as running.
const AFTER_RESTART: Duration = Duration::from_secs(2);
/// How long any other must, if it does not tell systemd when it is ready.
const AFTER_START: Duration = Duration::from_millis(100);

/// Keep a service running, or with `service.dead`, stopped. When a state under `watch` changes, a
/// running service is restarted. systemd is first made to read a unit that has changed. Where
/// systemd is not running, as in a chroot, only `enable` has an effect.
#[derive(Arguments)]
#[arg(inert(
    timeout = "it concerns Windows",
    full_restart = "systemd and init scripts have one way to restart"
))]
pub struct Running<const RUNS: bool> {
    /// The service, or another kind of systemd unit with its suffix.
    name: Name,
    /// Whether it starts at boot. By default that is left as it is.
    enable: Option<Switch>,
    /// With init scripts, a regular expression for its command line, if the script cannot tell its status.
    sig: Option<Str>,
    /// How long to wait after starting or stopping it, before looking again.
    init_delay: Option<Duration>,
    /// Answer `watch` with a reload rather than a restart.
    #[arg(default)]
    reload: bool,
    /// With `reload`, restart a service that cannot reload.
    #[arg(default)]
    force: bool,
    #[arg(flatten)]
    options: ActionOptions,
}

/// `Work` is what `check` found out about the service, for `apply` to act on.
pub struct Work {
    init: &'static dyn Init,
    status: Status,
    /// A watched state changed.
    answer: bool,
}

/// Returns how long it is until a service that is running has done so for `span`.
fn time_left(status: Status, span: Duration) -> Option<Duration> {
    let age = status.since.filter(|_| status.is_running())?.elapsed().ok()?;
    span.checked_sub(age)
}

impl<const RUNS: bool> Running<RUNS> {
    const WANTED: &str = if RUNS { "running" } else { "stopped" };

    /// Returns what to tell the service, and the past participle of that.
    fn action(&self, status: Status, answer: bool) -> Option<(&'static str, &'static str)> {
        match (RUNS, status.activity) {
            (true, Activity::Running) if answer && self.reload => {
                Some((if self.force { "force-reload" } else { "reload" }, "reloaded"))
            }
            (true, Activity::Running) if answer => Some(("restart", "restarted")),
            (true, Activity::Running) | (false, Activity::Stopped) => None,
            // A `start` would wait out the pause, and would not make it read a changed file.
            (true, Activity::AwaitingRestart) => Some(("restart", "started")),
            (true, Activity::Changing) if answer => Some(("restart", "restarted")),
            (true, _) => Some(("start", "started")),
            (false, _) => Some(("stop", "stopped")),
        }
    }

    fn status(&self, init: &dyn Init, host: &Host) -> Result<Status> {
        init.status(host, &self.name, self.sig.as_deref())
    }

    /// Tells whether a service that is running still is, `span` after it started.
    fn stays_up(
        &self,
        init: &dyn Init,
        host: &Host,
        status: Status,
        span: Duration,
    ) -> Result<bool> {
        host.cancel().sleep(time_left(status, span).unwrap_or_default())?;
        let later = self.status(init, host)?;
        Ok(later.is_running() && later.since == status.since)
    }

    /// Returns the status, in which a service that runs only between two crashes is not running.
    fn lasting_status(&self, init: &dyn Init, host: &Host) -> Result<Status> {
        let status = self.status(init, host)?;

        if RUNS
            && time_left(status, AFTER_RESTART).is_some()
            && init.has_restarted(host, &self.name)?
            && !self.stays_up(init, host, status, AFTER_RESTART)?
        {
            return Ok(Status { activity: Activity::AwaitingRestart, ..status });
        }
        Ok(status)
    }

    /// Tells whether the service did as it was told, given what it was doing `before`.
    fn has_obeyed(&self, init: &dyn Init, host: &Host, before: Activity) -> Result<bool> {
        let status = self.lasting_status(init, host)?;
        if !RUNS {
            return Ok(status.activity == Activity::Stopped);
        }
        if !status.is_running() {
            return Ok(false);
        }
        if matches!(before, Activity::AwaitingRestart | Activity::Changing) {
            return self.stays_up(init, host, status, AFTER_RESTART);
        }

        if status.since.is_some() && init.starts_unconfirmed(host, &self.name)? {
            return self.stays_up(init, host, status, AFTER_START);
        }
        Ok(true)
    }

    fn switch(&self, status: Status) -> Option<bool> {
        self.enable.map(|it| it.0).filter(|enable| status.would_switch(*enable))
    }

    /// Plans for an init system that is not running, where only what the next boot does can be set.
    fn plan_offline(&self, init: &'static dyn Init, host: &Host) -> Result<Plan<Work>> {
        let name = &*self.name;
        let status =
            if self.enable.is_some() { self.status(init, host)? } else { Status::default() };
        let Some(enable) = self.switch(status).filter(|_| status.exists) else {
            let comment = format!("systemd is not running, so {name} is left as it is");
            return Ok(Plan::settled(Outcome::success(comment).noticeable()));
        };
        let preview = Outcome::pending(format!("{name} would be {}", boot::participle(enable)));
        Ok(Plan::change(Work { init, status, answer: false }, preview))
    }

    fn plan(&self, cx: &Step, reacting: bool) -> Result<Plan<Work>> {
        self.lint(cx)?;
        let init = init::find(cx, cx.host)?;
        let name = &*self.name;
        if init.is_offline() {
            return self.plan_offline(init, cx.host);
        }
        let status = self.lasting_status(init, cx.host)?;
        if !status.exists {
            if RUNS {
                return Err(self.name.unknown());
            }
            return Ok(Plan::unchanged(format!("There is no service {name}")));
        }
        // Enabling is a change, after which the engine would not ask for the answer to `watch`.
        let answer = reacting || (self.switch(status).is_some() && cx.triggers().next().is_some());
        let unmasks = RUNS && init.would_unmask(cx.host, &self.name, &self.options);
        let steps: Vec<_> = (unmasks.then_some("unmasked").into_iter())
            .chain(self.action(status, answer).map(|(_, done)| done))
            .chain(self.switch(status).map(boot::participle))
            .collect();
        let work = Work { init, status, answer };
        let fine = Outcome::success(format!("{name} is {}", Self::WANTED));
        Ok(match steps[..] {
            [] if status.stale => Plan::change(work, fine),
            [] => Plan::settled(fine),
            _ => Plan::change(
                work,
                Outcome::pending(format!("{name} would be {}", steps.join(" and "))),
            ),
        })
    }
}

impl<const RUNS: bool> State for Running<RUNS> {
    type Work = Work;
    const REACTS: bool = true;

    fn makes(&self, cx: &Step, _: &Path) -> Result<Vec<PathBuf>> {
        Ok(super::systemd::links_to(cx.host, &self.name))
    }

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        self.plan(cx, false)
    }

    fn react(&self, cx: &Step) -> Result<Plan<Work>> {
        self.plan(cx, true)
    }

    fn apply(
        &self,
        Work { init, mut status, answer }: Work,
        _: &Step,
        host: &HostMut,
    ) -> Result<Outcome> {
        let name = &*self.name;
        super::keeper::announce(host, name, self.sig.as_ref());
        let keep_masks = ActionOptions::default();
        if init.prepare(host, &self.name, status, if RUNS { &self.options } else { &keep_masks })? {
            status = self.lasting_status(init, host)?;
        }
        let changes = Map::new();
        let mut steps = Vec::new();
        let mut obeyed = true;
        if !init.is_offline()
            && let Some((verb, done)) = self.action(status, answer)
        {
            init.act(host, &self.name, verb, &self.options)?;
            // The service has been told, so an interruption only ends the wait.
            let _ = host.cancel().sleep(self.init_delay.unwrap_or_default());
            obeyed = self.options.no_block || self.has_obeyed(init, host, status.activity)?;
            if obeyed {
                changes.insert(name, RUNS || answer);
            }
            steps.push(done);
        }
        if let Some(enable) = self.switch(status) {
            if let Err(error) = init.set_enabled(host, &self.name, enable) {
                return Ok(Outcome::failure(error.to_string()).changes(changes));
            }
            changes.insert(name, true);
            steps.push(boot::participle(enable));
        }
        let done = steps.join(" and ");
        Ok(match (obeyed, &steps[..]) {
            (true, []) => Outcome::success(format!("{name} is {}", Self::WANTED)),
            (true, _) => Outcome::success(format!("{name} was {done}")),
            (false, _) => {
                Outcome::failure(format!("{name} was {done}, but is not {}", Self::WANTED))
            }
        }
        .changes(changes))
    }
}
