mod run;

use salar_engine::{Module, state};

pub const MODULE: Module = Module {
    name: "module",
    summary: "States that call functions.",
    examples: include_str!("examples.sls"),
    functions: &[],
    states: &[
        state::<run::Run<false>>("run"),
        state::<run::Run<true>>("wait"),
        state::<run::Run<true>>("watch"),
    ],
};
