use std::time::Duration;

use salar_data::{Map, Result, Str, Value, error};
use salar_engine::{Arguments, Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::boot;
use super::init::{Init, Manner, Name, Status};
use crate::field::Switch;

/// Keep a service running, or with `service.dead`, stopped. When a state under `watch` changes, a
/// running service is restarted. systemd is first made to read a unit that has changed.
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
    /// A common slip for `enable`, which is an error.
    enabled: Option<Value>,
    #[arg(flatten)]
    manner: Manner,
}

pub struct Work {
    init: Init,
    status: Status,
    /// A watched state changed.
    answer: bool,
}

impl<const RUNS: bool> Running<RUNS> {
    const WANTED: &str = if RUNS { "running" } else { "stopped" };

    /// What to tell the service, and the past participle of that.
    fn action(&self, status: Status, answer: bool) -> Option<(&'static str, &'static str)> {
        match (RUNS, status.running) {
            (true, false) => Some(("start", "started")),
            (false, true) => Some(("stop", "stopped")),
            (true, true) if answer && self.reload => {
                Some((if self.force { "force-reload" } else { "reload" }, "reloaded"))
            }
            (true, true) if answer => Some(("restart", "restarted")),
            _ => None,
        }
    }

    fn switch(&self, status: Status) -> Option<bool> {
        self.enable.map(|it| it.0).filter(|enable| status.would_switch(*enable))
    }

    fn plan(&self, cx: &Step, reacting: bool) -> Result<Plan<Work>> {
        self.lint(cx)?;
        let (init, name) = (Init::find(cx.session, cx.host)?, &*self.name);
        if init == Init::Offline {
            let comment = format!("systemd is not running, so {name} is left as it is");
            return Ok(Plan::settled(Outcome::success(comment).noticeable()));
        }
        let status = init.status(cx.host, &self.name, self.sig.as_deref())?;
        match status.exists {
            false if RUNS => return Err(self.name.unknown()),
            false => return Ok(Plan::unchanged(format!("There is no service {name}"))),
            true => {}
        }
        // Enabling is a change, after which the engine would not ask for the answer to `watch`.
        let answer = reacting || (self.switch(status).is_some() && cx.triggers().next().is_some());
        let unmasks = RUNS && !init.masks_to_lift(cx.host, &self.name, &self.manner).is_empty();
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

    fn lint(&self, cx: &Step) -> Result<()> {
        if self.enabled.is_some() {
            return Err(cx.blame(
                "enabled",
                error!("there is no argument `enabled`").hint("write `enable`"),
            ));
        }
        Ok(())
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
        let (name, keep_masks) = (&*self.name, Manner::default());
        let look = || init.status(host, &self.name, self.sig.as_deref());
        if init.prepare(host, &self.name, status, if RUNS { &self.manner } else { &keep_masks })? {
            status = look()?;
        }
        let (changes, mut steps, mut obeyed) = (Map::new(), Vec::new(), true);
        if let Some((verb, done)) = self.action(status, answer) {
            init.act(host, &self.name, verb, &self.manner)?;
            std::thread::sleep(self.init_delay.unwrap_or_default());
            obeyed = self.manner.no_block || look()?.running == RUNS;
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
