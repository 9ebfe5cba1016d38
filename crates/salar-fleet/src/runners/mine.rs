use salar_data::{Args, Arguments, Map, Result, Value};
use salar_engine::{Call, Function, Module, function};

use super::order;
use crate::MasterData;
use crate::client::Options;
use crate::job::{Target, Work};

pub const MODULE: Module = Module::new("mine", "The mine, as the master sees it.")
    .functions(&[function::<Get>("get").reads(), function::<Update>("update")]);

/// Return an entry of the targeted minions, by id.
#[derive(Arguments)]
struct Get {
    /// The target expression.
    tgt: Value,
    /// The entry. With several, the result is by entry first.
    fun: Value,
    /// How the expression is read.
    #[arg(default = "glob")]
    tgt_type: String,
}

impl Function for Get {
    fn call(self, cx: &Call) -> Result<Value> {
        let request = Target::new(self.tgt, &self.tgt_type)?.to_map();
        request.insert("fun", self.fun);
        let master_data = MasterData::of(cx)?;
        let found = master_data.read_mine(None, &request)?;
        cx.hide(master_data.secrets_in_mine(&found));
        Ok(found)
    }
}

/// Have minions update their entries.
#[derive(Arguments)]
struct Update {
    /// The target expression.
    tgt: Value,
    /// How it is read.
    #[arg(default = "glob")]
    tgt_type: String,
    /// Remove their other entries.
    #[arg(default)]
    clear: bool,
    /// In place of their own.
    mine_functions: Option<Value>,
}

impl Function for Update {
    fn call(self, cx: &Call) -> Result<Value> {
        let config = &MasterData::of(cx)?.config;
        let work = Work::one(
            "mine.update",
            Args::new().with("clear", self.clear).with("mine_functions", self.mine_functions),
        );
        let returns = MasterData::of(cx)?.connect()?.collect(
            &order(cx, Target::new(self.tgt, &self.tgt_type)?, work),
            &Options::new(config, None),
        )?;
        Ok(returns.into_iter().map(|one| (one.id, one.value)).collect::<Map>().into())
    }
}
