//! Masks, which keep systemd from starting a unit at all.

use std::path::{Path, PathBuf};

use salar_data::{Arguments, Map, Result, Value, map};
use salar_engine::{Call, Function, Outcome, Plan, State, Step};
use salar_host::{Host, HostMut};

use super::boot::cannot_react;
use super::init::{self, Name};
use super::systemd;

#[derive(Arguments)]
struct Subject {
    /// The service, or another kind of unit with its suffix.
    name: Name,
    /// Mean only the mask that lasts until the next boot, or if false, only the lasting one. By
    /// default the lasting one is set, and both are lifted.
    runtime: Option<bool>,
}

impl Subject {
    /// Returns the masks that are to be set or lifted: for each, whether it is the runtime one.
    fn due(&self, host: &Host, mask: bool) -> Vec<bool> {
        let mut kinds = match self.runtime {
            None if !mask => vec![false, true],
            runtime => vec![runtime.unwrap_or_default()],
        };
        kinds.retain(|runtime| systemd::is_masked(host, &self.name, *runtime) != mask);
        kinds
    }

    fn set(&self, host: &HostMut, mask: bool, kinds: &[bool]) -> Result<()> {
        super::keeper::announce(host, &self.name, None);
        kinds.iter().try_for_each(|runtime| systemd::set_mask(host, &self.name, mask, *runtime))
    }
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

    fn changes(kinds: &[bool]) -> Map {
        let label = |runtime: &bool| if *runtime { "runtime masked" } else { "masked" };
        kinds.iter().map(|kind| (label(kind), map! { "old" => !MASK, "new" => MASK })).collect()
    }
}

impl<const MASK: bool> State for Masked<MASK> {
    type Work = Vec<bool>;

    fn makes(&self, cx: &Step, _: &Path) -> Result<Vec<PathBuf>> {
        Ok(super::systemd::links_to(cx.host, &self.unit.name))
    }

    fn check(&self, cx: &Step) -> Result<Plan<Vec<bool>>> {
        init::find(cx, cx.host)?.require_systemd()?;
        let kinds = self.unit.due(cx.host, MASK);
        if kinds.is_empty() {
            return Ok(Plan::unchanged(self.comment("is")));
        }
        let preview = Outcome::pending(self.comment("would be")).changes(Self::changes(&kinds));
        Ok(Plan::change(kinds, preview))
    }

    fn react(&self, cx: &Step) -> Result<Plan<Vec<bool>>> {
        Err(cannot_react(cx))
    }

    fn apply(&self, kinds: Vec<bool>, _: &Step, host: &HostMut) -> Result<Outcome> {
        self.unit.set(host, MASK, &kinds)?;
        Ok(Outcome::success(self.comment("was")).changes(Self::changes(&kinds)))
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
        init::find(cx, cx.host)?.require_systemd()?;
        self.unit.set(&cx.host_mut()?, MASK, &self.unit.due(cx.host, MASK))?;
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
        Ok(self.unit.due(cx.host, true).is_empty().into())
    }
}
