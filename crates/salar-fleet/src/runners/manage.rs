use std::time::Duration;

use salar_data::{Args, Arguments, Map, Result, Value, map};
use salar_engine::{Call, Function, Module, function};

use super::key_regen::KeyRegen;
use super::order;
use super::over_ssh::{Bootstrap, SafeAccept};
use crate::MasterData;
use crate::client::{Options, Order, Returned};
use crate::fields::Fields;
use crate::job::{Target, Work};
use crate::keys::{KeyAction, KeySelection, KeyState};

pub const MODULE: Module = Module::new("manage", "Which minions are there.").functions(&[
    function::<Up>("alived").reads(),
    function::<Up>("allowed").reads(),
    function::<Bootstrap>("bootstrap"),
    function::<Down>("down"),
    function::<Up>("joined").reads(),
    function::<KeyRegen>("key_regen"),
    function::<Down>("list_not_state").reads(),
    function::<Up>("list_state").reads(),
    function::<Down>("not_alived").reads(),
    function::<Down>("not_allowed").reads(),
    function::<Down>("not_joined").reads(),
    function::<Down>("not_present").reads(),
    function::<Down>("not_reaped").reads(),
    function::<Up>("present").reads(),
    function::<Up>("reaped").reads(),
    function::<SafeAccept>("safe_accept"),
    function::<Status>("status").reads(),
    function::<Up>("up").reads(),
    function::<Versions>("versions").reads(),
]);

/// Ping minions, and return the ids that are `up` and `down`.
#[derive(Arguments)]
#[arg(inert(
    output = "It returns, and prints nothing more.",
    gather_job_timeout = "A ping is never asked after."
))]
struct Status {
    /// The target expression.
    #[arg(default = "*", alias = "subset")]
    tgt: Value,
    /// How it is read.
    #[arg(default = "glob")]
    tgt_type: String,
    /// How long to wait.
    timeout: Option<Duration>,
}

impl Status {
    /// Returns the minions that answered, and those that were silent. Resources are not among them.
    fn ask(&self, cx: &Call, function: &str) -> Result<(Vec<Returned>, Vec<Returned>)> {
        let master_data = MasterData::of(cx)?;
        let target = Target::new(
            &self.tgt,
            if self.tgt.as_list().is_some() { "list" } else { &self.tgt_type },
        )?;
        let question = order(cx, target, Work::one(function, Args::new()));
        let mut client = master_data.connect()?;
        let mut minions = client.preview(&question)?.minions;
        minions.retain(|id| master_data.keys.has(KeyState::Accepted, id));
        let mut returns = client.collect(
            &Order { target: Target::list(minions), ..question },
            &Options::new(&master_data.config, self.timeout).brief(),
        )?;
        returns.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(returns.into_iter().partition(|one| one.no_return.is_none()))
    }
}

fn ids(returns: Vec<Returned>) -> Vec<String> {
    returns.into_iter().map(|one| one.id).collect()
}

impl Function for Status {
    fn call(self, cx: &Call) -> Result<Value> {
        let (up, down) = self.ask(cx, "test.ping")?;
        Ok(map! { "up" => ids(up), "down" => ids(down) }.into())
    }
}

/// List the minions that answer a ping.
#[derive(Arguments)]
struct Up {
    #[arg(flatten)]
    status: Status,
}

impl Function for Up {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(ids(self.status.ask(cx, "test.ping")?.0).into())
    }
}

/// List the minions that do not answer a ping.
#[derive(Arguments)]
struct Down {
    /// Delete their keys.
    #[arg(default)]
    removekeys: bool,
    #[arg(flatten)]
    status: Status,
}

impl Function for Down {
    fn call(self, cx: &Call) -> Result<Value> {
        let down = ids(self.status.ask(cx, "test.ping")?.1);
        if self.removekeys {
            cx.host_mut()?;
            MasterData::of(cx)?.change_keys(
                KeyAction::Delete,
                &KeySelection([(KeyState::Accepted, down.clone())].into()),
            )?;
        }
        Ok(down.into())
    }
}

/// Group the minions by how their version of Salt compares with the one that salar follows.
#[derive(Arguments)]
struct Versions {
    #[arg(flatten)]
    status: Status,
}

impl Function for Versions {
    fn call(self, cx: &Call) -> Result<Value> {
        let own = cx.grains()?.raw("saltversion");
        let numbers = |version: &Value| {
            version.to_str().split('.').map(|part| part.parse().unwrap_or(0)).collect::<Vec<u32>>()
        };
        let ((up, down), groups) =
            (self.status.ask(cx, "test.version")?, map! { "Master" => &own });
        let answered = up.iter().map(|one| {
            let label = match numbers(&one.value).cmp(&numbers(&own)) {
                std::cmp::Ordering::Less => "Minion requires update",
                std::cmp::Ordering::Equal => "Up to date",
                std::cmp::Ordering::Greater => "Minion newer than master",
            };
            (label, &one.id, one.value.clone())
        });
        for (label, id, version) in
            answered.chain(down.iter().map(|one| ("Minion offline", &one.id, false.into())))
        {
            let group: Map = groups.map(label);
            group.insert(id, version);
            groups.insert(label, group);
        }
        Ok(groups.into())
    }
}
