mod database;
mod functions;
mod states;

use salar_engine::{Module, function, state};

pub const MODULE: Module = Module {
    name: "debconf",
    summary: "The answers to the questions that Debian's packages ask.",
    examples: include_str!("examples.sls"),
    functions: &[
        function::<functions::GetSelections>("get_selections"),
        function::<functions::Set>("set"),
        function::<functions::SetFile>("set_file"),
        function::<functions::Show>("show"),
    ],
    states: &[state::<states::Set>("set"), state::<states::SetFile>("set_file")],
};
