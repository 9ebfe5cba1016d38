use salar_data::{Arguments, Map, Result, Value, bail, map};
use salar_engine::{Call, Function, Module, function};

use crate::MasterData;

pub const MODULE: Module = Module::new(
    "reactor",
    "The rules of the running reactor. A change lasts until the master stops.",
)
.functions(&[
    function::<Add>("add"),
    function::<Delete>("delete"),
    function::<IsLeader>("is_leader").reads(),
    function::<List>("list").reads(),
    function::<SetLeader>("set_leader"),
]);

fn ask(cx: &Call, function: &str, arguments: Map) -> Result<Value> {
    MasterData::of(cx)?.connect()?.manage_reactor(function, arguments)
}

/// List the rules, each a map from a glob of tags to its files.
#[derive(Arguments)]
#[arg(inert(saltenv = "Each file names its own environment.", test = "It changes nothing."))]
struct List {}

impl Function for List {
    fn call(self, cx: &Call) -> Result<Value> {
        ask(cx, "list", Map::new())
    }
}

/// Add a rule.
#[derive(Arguments)]
#[arg(
    refuse(test = "`reactor.list` shows the rules"),
    inert(saltenv = "Each file names its own environment.")
)]
struct Add {
    /// A glob of tags.
    event: String,
    /// The files to render for them.
    reactors: Vec<String>,
}

impl Function for Add {
    fn call(self, cx: &Call) -> Result<Value> {
        if self.event.is_empty() || self.reactors.is_empty() {
            bail!("a rule needs a glob of tags and at least one file");
        }
        ask(cx, "add", map! { "event" => self.event, "reactors" => self.reactors })
    }
}

/// Remove a rule.
#[derive(Arguments)]
#[arg(
    refuse(test = "`reactor.list` shows the rules"),
    inert(saltenv = "Each file names its own environment.")
)]
struct Delete {
    /// Its glob of tags.
    event: String,
}

impl Function for Delete {
    fn call(self, cx: &Call) -> Result<Value> {
        ask(cx, "delete", map! { "event" => self.event })
    }
}

/// Tell whether this master reacts.
#[derive(Arguments)]
struct IsLeader {}

impl Function for IsLeader {
    fn call(self, cx: &Call) -> Result<Value> {
        ask(cx, "is_leader", Map::new())
    }
}

/// Have this master react, or leave that to another.
#[derive(Arguments)]
struct SetLeader {
    /// Whether it reacts.
    #[arg(default = true)]
    value: bool,
}

impl Function for SetLeader {
    fn call(self, cx: &Call) -> Result<Value> {
        ask(cx, "set_leader", map! { "value" => self.value })
    }
}
