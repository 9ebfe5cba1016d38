use salar_data::{Arguments, Result, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use crate::runners::{Family, NestedCall};

/// Call a runner, or a wheel function, on the master.
#[derive(Arguments)]
pub struct Runner<const WHEEL: bool> {
    #[arg(flatten)]
    nested_call: NestedCall,
}

impl<const WHEEL: bool> Runner<WHEEL> {
    const FAMILY: Family = if WHEEL { Family::Wheel } else { Family::Runner };
}

impl<const WHEEL: bool> State for Runner<WHEEL> {
    type Work = ();

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        self.lint(cx).map(|()| {
            Plan::change(
                (),
                Outcome::pending(format!("`{}` would be called", self.nested_call.name)),
            )
            .unpredictable()
        })
    }

    fn apply(&self, (): (), cx: &Step, host: &HostMut) -> Result<Outcome> {
        let answer = self.nested_call.run(cx, host, Self::FAMILY)?;
        let good = answer.retcode == 0 && answer.value.get("Error").is_none();
        let comment =
            format!("`{}` {}", self.nested_call.name, if good { "was called" } else { "failed" });
        Ok(Outcome::new(good, comment).changes(map! { "return" => answer.value }))
    }

    fn lint(&self, cx: &Step) -> Result<()> {
        Self::FAMILY.check(cx, &self.nested_call.name)
    }
}
