use salar_data::target::{self, Kind};
use salar_data::{Map, Result, Value};
use salar_engine::{Arguments, Call, Function, Module, function};

pub const MODULE: Module = Module {
    name: "mine",
    summary: "What other minions have published.",
    functions: &[function::<Get>("get")],
    states: &[],
};

/// Return what the targeted minions have published, by id. With no master nobody has, so the map is empty, as in Salt.
#[derive(Arguments)]
#[arg(inert(exclude_minion = "There is no minion to leave out."))]
struct Get {
    /// The target expression.
    tgt: Value,
    /// The published functions.
    #[arg(name = "fun")]
    _fun: Vec<String>,
    /// How the expression is read.
    #[arg(default = "glob", alias = "expr_form")]
    tgt_type: String,
}

impl Function for Get {
    fn call(self, cx: &Call) -> Result<Value> {
        let expression =
            self.tgt.one_or_many().iter().map(Value::to_string).collect::<Vec<_>>().join(",");
        let kind = Kind::parse(&self.tgt_type)?;
        if let Err(error) =
            cx.session.as_subject(|subject| target::matches(&expression, kind, subject))?
        {
            log::warn!("`mine.get`: {error}");
        }
        Ok(Map::new().into())
    }
}
