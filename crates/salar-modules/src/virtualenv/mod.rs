mod create;
mod managed;

use salar_engine::{Module, function, state};

pub const MODULE: Module = Module::new("virtualenv", "Python's virtual environments.")
    .functions(&[function::<create::Create>("create")])
    .states(&[state::<managed::Managed>("manage"), state::<managed::Managed>("managed")])
    .examples(include_str!("examples.sls"));
