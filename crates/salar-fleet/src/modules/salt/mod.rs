mod function;
mod runner;
mod state;
mod targeting;
mod wait;

use salar_engine::{Module, state};

pub const MODULE: Module = Module {
    name: "salt",
    summary: "The steps of an orchestration, which `salar run state.orchestrate` applies on the master.",
    examples: include_str!("examples.sls"),
    functions: &[],
    states: &[
        state::<function::Function>("function"),
        state::<runner::Runner<false>>("runner"),
        state::<state::Apply>("state"),
        state::<wait::ForEvent>("wait_for_event").strict(),
        state::<wait::ForMinion>("wait_for_minion"),
        state::<runner::Runner<true>>("wheel"),
    ],
};
