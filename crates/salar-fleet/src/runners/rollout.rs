use salar_data::{Arguments, Map, Result, Str, Value, map};
use salar_engine::{Call, Function, Module, function};

use crate::MasterData;
use crate::client::operator;

pub const MODULE: Module =
    Module::new("rollout", "Changes that [reach the minions in waves](../rollouts.md).").functions(
        &[
            function::<Cancel>("cancel"),
            function::<List>("list").reads(),
            function::<Pause>("pause"),
            function::<Resume>("resume"),
            function::<Show>("show").reads(),
            function::<Start>("start"),
        ],
    );

fn ask(cx: &Call, function: &str, arguments: Map) -> Result<Value> {
    arguments.insert("user", cx.user().map_or_else(operator, Str::to_string));
    MasterData::of(cx)?.connect()?.manage_rollout(function, arguments)
}

/// Start a rollout, and return its id.
#[derive(Arguments)]
struct Start {
    /// The ids of the minions, in the order in which they get the change.
    minions: Vec<Str>,
    /// The named arguments of `state.converge`, such as `mods` and `verify`.
    #[arg(default)]
    args: Map,
    /// The states of a saved plan, for each minion.
    plans: Option<Map>,
    /// How many minions the first wave has.
    #[arg(default)]
    canary: usize,
    /// How many minions each further wave has, such as `10` or `25%`. By default, all the rest.
    batch: Option<Str>,
    /// Take back the waves so far if a minion fails or is silent.
    #[arg(default)]
    undo_on_failure: bool,
}

impl Function for Start {
    fn call(self, cx: &Call) -> Result<Value> {
        let Self { minions, args, plans, canary, batch, undo_on_failure } = self;
        ask(
            cx,
            "start",
            map! { "minions" => minions, "args" => args, "plans" => plans, "canary" => canary, "batch" => batch, "undo_on_failure" => undo_on_failure },
        )
    }
}

/// List the rollouts, the latest first, each with the number of minions in each state.
#[derive(Arguments)]
struct List {}

impl Function for List {
    fn call(self, cx: &Call) -> Result<Value> {
        ask(cx, "list", Map::new())
    }
}

/// Declares a runner that takes the id of a rollout.
macro_rules! of_one {
    ($(#[$about:meta])* $name:ident, $function:literal) => {
        $(#[$about])*
        #[derive(Arguments)]
        struct $name {
            /// The rollout's id.
            id: Str,
        }

        impl Function for $name {
            fn call(self, cx: &Call) -> Result<Value> {
                ask(cx, $function, map! { "id" => self.id })
            }
        }
    };
}

of_one! {
    /// Describe a rollout, with the wave, the state and the job of each minion.
    Show, "show"
}

of_one! {
    /// Start no further wave until the rollout is resumed.
    Pause, "pause"
}

of_one! {
    /// Go on with a rollout that is paused or has halted. Minions that failed or were silent are tried again.
    Resume, "resume"
}

of_one! {
    /// End a rollout for good. The wave that is under way still runs to its end.
    Cancel, "cancel"
}
