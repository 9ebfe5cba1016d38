//! Masks, which keep systemd from starting a unit at all.

use salar_data::{Map, Result, Value, map};
use salar_engine::{Arguments, Call, Function, Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::boot::cannot_react;
use super::init::{Init, Name};
use super::systemd;

#[derive(Arguments)]
struct Subject {
    /// The service, or another kind of unit with its suffix.
    name: Name,
    /// Mean the mask that lasts until the next boot.
    #[arg(default)]
    runtime: bool,
}

/// Mask a systemd unit, so that nothing can start it, or with `service.unmasked`, unmask it.
#[derive(Arguments)]
pub struct Masked<const MASK: bool> {
    #[arg(flatten)]
    unit: Subject,
}

impl<const MASK: bool> Masked<MASK> {
    fn comment(&self, tense: &str) -> String {
        format!("{} {tense} {}", &*self.unit.name, if MASK { "masked" } else { "unmasked" })
    }

    fn changes(&self) -> Map {
        let kind = if self.unit.runtime { "runtime masked" } else { "masked" };
        map! { kind => map! { "old" => !MASK, "new" => MASK } }
    }
}

impl<const MASK: bool> State for Masked<MASK> {
    type Work = ();

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        Init::find(cx.session, cx.host)?.require_systemd()?;
        if systemd::is_masked(cx.host, &self.unit.name, self.unit.runtime) == MASK {
            return Ok(Plan::unchanged(self.comment("is")));
        }
        Ok(Plan::change((), Outcome::pending(self.comment("would be")).changes(self.changes())))
    }

    fn react(&self, cx: &Step) -> Result<Plan<()>> {
        Err(cannot_react(cx))
    }

    fn apply(&self, (): (), _: &Step, host: &HostMut) -> Result<Outcome> {
        systemd::set_mask(host, &self.unit.name, MASK, self.unit.runtime)?;
        Ok(Outcome::success(self.comment("was")).changes(self.changes()))
    }
}

/// Mask a systemd unit, or with `service.unmask`, unmask it. Returns true.
#[derive(Arguments)]
pub struct Mask<const MASK: bool> {
    #[arg(flatten)]
    unit: Subject,
}

impl<const MASK: bool> Function for Mask<MASK> {
    fn call(self, cx: &Call) -> Result<Value> {
        Init::find(cx.session, cx.host)?.require_systemd()?;
        if systemd::is_masked(cx.host, &self.unit.name, self.unit.runtime) != MASK {
            systemd::set_mask(cx.host, &self.unit.name, MASK, self.unit.runtime)?;
        }
        Ok(true.into())
    }
}

/// Tell whether a systemd unit is masked.
#[derive(Arguments)]
pub struct IsMasked {
    #[arg(flatten)]
    unit: Subject,
}

impl Function for IsMasked {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(systemd::is_masked(cx.host, &self.unit.name, self.unit.runtime).into())
    }
}
