mod absent;
mod edit;
pub(crate) mod functions;
mod keys;
mod managed;
mod sources;
mod yum;

use salar_engine::{Module, state};

pub const MODULE: Module = Module {
    name: "pkgrepo",
    summary: "The repositories of apt and dnf. Their functions are in `pkg`.",
    functions: &[],
    states: &[state::<absent::Absent>("absent"), state::<managed::Managed>("managed")],
};
