use std::time::Duration;

use salar_data::{Args, Arguments, Map, Reader, Result, Value, map};
use salar_engine::{Call, Function, Module, Scope, function};

use super::order;
use crate::MasterData;
use crate::client::{Options, Order, Returned, Reveal};
use crate::job::{Target, Work, unpack_arguments, with_named};
use crate::returners::Route;

pub const MODULE: Module = Module::new("salt", "Call execution functions from a runner.")
    .functions(&[function::<OnMaster>("cmd"), function::<Execute>("execute")]);

/// Call an execution function on the master itself.
#[derive(Arguments)]
#[arg(inert(with_pillar = "The master's pillar is compiled if the function reads it."))]
struct OnMaster {
    /// The function.
    fun: String,
    /// Its arguments.
    #[arg(rest)]
    args: Vec<Value>,
    /// Its named arguments.
    #[arg(extra)]
    kwargs: Map,
}

impl Function for OnMaster {
    fn call(self, cx: &Call) -> Result<Value> {
        cx.call(&self.fun, Args { positional: self.args, ..Args::from_map(&self.kwargs) })
    }
}

/// Call a function on minions, and return what each returned. One that did not return has false.
#[derive(Arguments)]
#[arg(refuse(jid = "the master gives each job its id"))]
struct Execute {
    /// The target expression.
    tgt: Value,
    /// The function.
    fun: String,
    /// Its arguments.
    arg: Vec<Value>,
    /// How long a minion may be quiet before it is asked whether it still runs the job.
    timeout: Option<Duration>,
    /// How the target is read.
    #[arg(default = "glob", alias = "expr_form")]
    tgt_type: String,
    #[arg(flatten)]
    route: Route,
    /// The function's named arguments.
    kwarg: Option<Map>,
    /// Return each minion's `ret`, `retcode` and `jid`.
    #[arg(default)]
    full_return: bool,
}

impl Execute {
    fn order(&self, scope: &Scope) -> Result<Order> {
        let args = with_named(
            unpack_arguments(&self.arg.clone().into()),
            &self.kwarg.clone().unwrap_or_default(),
        );
        let order =
            order(scope, Target::new(&self.tgt, &self.tgt_type)?, Work::one(&self.fun, args));
        Ok(Order { route: self.route.clone(), ..order })
    }
}

/// Sends a job, and returns the true data of its returns in the order of their ids. The secrets in them are
/// hidden wherever they leave the runner's job.
pub(super) fn collect(cx: &Call, order: Order, timeout: Option<Duration>) -> Result<Vec<Returned>> {
    let master_data = MasterData::of(cx)?;
    let order = Order { reveal: Reveal::Data, ..order };
    let mut returns =
        master_data.connect()?.collect(&order, &Options::new(&master_data.config, timeout))?;
    for one in returns.iter().filter(|one| one.no_return.is_none() && one.value.as_bool().is_none())
    {
        cx.hide(master_data.secrets_of(&one.id));
    }
    returns.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(returns)
}

impl Function for Execute {
    fn call(self, cx: &Call) -> Result<Value> {
        let entry = |one: Returned| match one.no_return {
            Some(_) => (one.id, Value::from(false)),
            None if self.full_return => (
                one.id,
                map! { "ret" => one.value, "retcode" => one.retcode, "jid" => one.jid }.into(),
            ),
            None => (one.id, one.value),
        };
        Ok(collect(cx, self.order(cx)?, self.timeout)?
            .into_iter()
            .map(entry)
            .collect::<Map>()
            .into())
    }
}

/// Sends a job with the arguments of `salt.execute`, and returns its id, or zero if it matches no minion.
pub(crate) fn publish(scope: &Scope, args: Args) -> Result<Value> {
    let order = Reader::parse::<Execute>(args)?.order(scope)?;
    Ok(MasterData::of(scope)?.connect()?.publish(&order)?.jid.map_or(0.into(), Value::from))
}
