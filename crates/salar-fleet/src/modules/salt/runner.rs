use salar_data::{Args, Map, Result, Value, map};
use salar_engine::{Arguments, Outcome, Plan, State, Step};
use salar_host::HostMut;

use crate::runners::{self, Family};

/// Call a runner, or a wheel function, on the master.
#[derive(Arguments)]
pub struct Runner<const WHEEL: bool> {
    /// Its name, such as `manage.up`.
    name: String,
    /// Its arguments.
    arg: Vec<Value>,
    /// Its named arguments.
    #[arg(default)]
    kwarg: Map,
    /// More named arguments.
    #[arg(extra)]
    extra: Map,
}

impl<const WHEEL: bool> Runner<WHEEL> {
    const FAMILY: Family = if WHEEL { Family::Wheel } else { Family::Runner };
}

impl<const WHEEL: bool> State for Runner<WHEEL> {
    type Work = ();

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        self.lint(cx).map(|()| {
            Plan::change((), Outcome::pending(format!("`{}` would be called", self.name)))
                .unpredictable()
        })
    }

    fn apply(&self, (): (), cx: &Step, _: &HostMut) -> Result<Outcome> {
        let named = self.extra.shallow_copy();
        named.update(&self.kwarg);
        let answer = runners::call(
            cx.session,
            Self::FAMILY,
            &self.name,
            Args { positional: self.arg.clone(), ..Args::from_map(&named) },
        )?;
        let good = answer.retcode == 0 && answer.value.get("Error").is_none();
        let comment = format!("`{}` {}", self.name, if good { "was called" } else { "failed" });
        Ok(Outcome::new(Some(good), comment).changes(map! { "return" => answer.value }))
    }

    fn lint(&self, _: &Step) -> Result<()> {
        Self::FAMILY.registry().function(&self.name).map(drop)
    }
}
