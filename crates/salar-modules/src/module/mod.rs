mod run;

use salar_engine::{Module, state};

pub const MODULE: Module = Module::new("module", "States that call functions.")
    .states(&[
        state::<run::Run<false>>("run").hostless(),
        state::<run::Run<true>>("wait").hostless(),
        state::<run::Run<true>>("watch").hostless(),
    ])
    .examples(include_str!("examples.sls"));
