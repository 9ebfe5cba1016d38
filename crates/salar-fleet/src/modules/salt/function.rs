use salar_data::{Args, Arguments, Map, Result, Value, map};
use salar_engine::{Call, Caller, Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::targeting::{Targeting, some_names};
use crate::job::Work;

/// Call a function on minions. It fails where the function fails or returns false.
#[derive(Arguments)]
pub struct Function {
    /// The function.
    name: String,
    #[arg(flatten)]
    targeting: Targeting,
    /// Its arguments. Text is split at spaces.
    #[arg(default)]
    arg: Value,
    /// Its named arguments.
    #[arg(default)]
    kwarg: Map,
    /// Fail when a minion does not answer.
    #[arg(default)]
    expect_minions: bool,
    /// A function that is given each return on the master, and says whether it is a success.
    fail_function: Option<String>,
}

impl State for Function {
    type Work = ();

    fn check(&self, _: &Step) -> Result<Plan<()>> {
        Ok(Plan::change((), Outcome::pending(format!("`{}` would be called", self.name)))
            .unpredictable())
    }

    fn apply(&self, (): (), cx: &Step, host: &HostMut) -> Result<Outcome> {
        let positional = self.arg.as_str().map_or_else(
            || self.arg.one_or_many(),
            |text| text.split_whitespace().map(Value::from).collect(),
        );
        let returns = self.targeting.run(
            cx,
            Work::one(&self.name, Args { positional, ..Args::from_map(&self.kwarg) }),
            true,
        )?;
        let (counted, silent): (Vec<_>, Vec<_>) =
            returns.iter().partition(|one| self.expect_minions || one.no_return.is_none());
        let mut failed = Vec::new();
        for one in counted.iter().filter(|one| !self.targeting.forgives(&one.id)) {
            let judge = |function: &String| {
                let call = Call::changing(cx, host, Caller::State);
                call.call(function, Args::new().arg(&one.value)).map(|verdict| verdict.is_truthy())
            };
            let good = one.retcode == 0
                && one.value.as_bool() != Some(false)
                && self.fail_function.as_ref().map_or(Ok(true), judge)?;
            failed.extend((!good).then_some(*one));
        }
        let (name, absent) = (
            &self.name,
            if silent.is_empty() {
                String::new()
            } else {
                format!(" No answer came from {}.", some_names(silent))
            },
        );
        let by_id: Map = counted.iter().map(|one| (&one.id, &one.value)).collect();
        Ok(match (&counted[..], &failed[..]) {
            ([], _) => Outcome::failure(format!("`{name}` ran nowhere.{absent}")),
            (_, []) => {
                Outcome::success(format!("`{name}` ran on {}.{absent}", some_names(counted)))
                    .changes(map! { "ret" => by_id })
            }
            _ => Outcome::failure(format!("`{name}` failed on {}.{absent}", some_names(failed)))
                .changes(map! { "ret" => by_id }),
        })
    }
}
