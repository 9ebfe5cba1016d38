use salar_data::{Arguments, Result, Value, map};
use salar_engine::{Call, Function, Module, function};

use crate::MasterData;
use crate::job::Target;
use crate::keys::KeyState;
use crate::selection::selects_minion;

pub const MODULE: Module = Module::new("match", "Targets, held against the master's records.")
    .functions(&[function::<CompoundMatches>("compound_matches").reads()]);

/// Return a minion's id under `res` if a compound target selects it, and otherwise false.
#[derive(Arguments)]
struct CompoundMatches {
    /// The compound target. Pillar is compared exactly.
    expr: String,
    /// The minion's id.
    minion_id: String,
}

impl Function for CompoundMatches {
    fn call(self, cx: &Call) -> Result<Value> {
        let (master_data, id) = (MasterData::of(cx)?, &self.minion_id);
        let matcher =
            master_data.matcher(&Target::new(self.expr, "compound")?)?.without_pillar_patterns()?;
        let is_selected = master_data.keys.has(KeyState::Accepted, id)
            && selects_minion(&matcher, id, None)?
            && master_data.selects(&matcher, id)? == Some(true);
        Ok(map! { "res" => if is_selected { Value::from(id) } else { false.into() } }.into())
    }
}
