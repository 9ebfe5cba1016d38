use std::path::{Path, PathBuf};

use salar_data::{Arguments, Error, Result, error, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::init::{self, ActionOptions, Boot, Init, Name, Status};

/// Returns the word for a service that has been enabled, or disabled.
pub fn participle(enable: bool) -> &'static str {
    if enable { "enabled" } else { "disabled" }
}

/// Returns the error of the states that have no answer to `watch`, where a success would hide that
/// nothing restarted.
pub fn cannot_react(cx: &Step) -> Error {
    error!("`service.{}` cannot answer `watch` or `listen`", cx.chunk.function)
        .hint("use `service.running` for a restart, or `require` for the order alone")
}

/// Make a service start at boot, or with `service.disabled`, not. It is neither started nor stopped.
#[derive(Arguments)]
#[arg(inert(skip_verify = "it concerns macOS and Windows"))]
pub struct Enabled<const ENABLE: bool> {
    /// The service, or another kind of systemd unit with its suffix.
    name: Name,
    #[arg(flatten)]
    options: ActionOptions,
}

impl<const ENABLE: bool> State for Enabled<ENABLE> {
    type Work = (&'static dyn Init, Status);

    fn makes(&self, cx: &Step, _: &Path) -> Result<Vec<PathBuf>> {
        Ok(super::systemd::links_to(cx.host, &self.name))
    }

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let init = init::find(cx, cx.host)?;
        let (name, wanted) = (&*self.name, participle(ENABLE));
        let status = init.status(cx.host, &self.name, None)?;
        Ok(match status {
            Status { exists: false, .. } if ENABLE => return Err(self.name.unknown()),
            Status { exists: false, .. } => Plan::unchanged(format!("There is no service {name}")),
            Status { boot: Boot::Fixed, .. } => {
                Plan::unchanged(format!("{name} is neither enabled nor disabled by itself"))
            }
            _ if status.would_switch(ENABLE) => {
                Plan::change((init, status), Outcome::pending(format!("{name} would be {wanted}")))
            }
            _ => Plan::unchanged(format!("{name} is {wanted}")),
        })
    }

    fn react(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        Err(cannot_react(cx))
    }

    fn apply(&self, (init, status): Self::Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        let (name, wanted) = (&*self.name, participle(ENABLE));
        super::keeper::announce(host, name, None);
        init.prepare(host, &self.name, status, &self.options)?;
        init.set_enabled(host, &self.name, ENABLE)?;
        Ok(Outcome::success(format!("{name} was {wanted}")).changes(map! { name => true }))
    }
}
