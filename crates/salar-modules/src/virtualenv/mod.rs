mod create;
mod managed;

use salar_engine::{Module, function, state};

pub const MODULE: Module = Module {
    name: "virtualenv",
    summary: "Python's virtual environments.",
    examples: include_str!("examples.sls"),
    functions: &[function::<create::Create>("create")],
    states: &[state::<managed::Managed>("manage"), state::<managed::Managed>("managed")],
};
