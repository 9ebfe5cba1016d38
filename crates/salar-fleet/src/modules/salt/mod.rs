mod function;
mod runner;
mod state;
mod targeting;
mod wait;

use salar_engine::{Module, state};

pub const MODULE: Module = Module::new(
    "salt",
    "The steps of an orchestration, which `salar run state.orchestrate` applies on the master.",
)
.states(&[
    state::<function::Function>("function"),
    state::<runner::Runner<false>>("runner"),
    state::<state::Apply>("state"),
    state::<wait::ForEvent>("wait_for_event").strict(),
    state::<wait::ForMinion>("wait_for_minion"),
    state::<runner::Runner<true>>("wheel"),
])
.examples(include_str!("examples.sls"));
