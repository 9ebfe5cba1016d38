mod database;
mod functions;
mod states;

use salar_engine::{Module, function, state};

pub const MODULE: Module =
    Module::new("debconf", "The answers to the questions that Debian's packages ask.")
        .functions(&[
            function::<functions::GetSelections>("get_selections").reads(),
            function::<functions::Set>("set"),
            function::<functions::SetFile>("set_file"),
            function::<functions::Show>("show").reads(),
        ])
        .states(&[state::<states::Set>("set"), state::<states::SetFile>("set_file")])
        .examples(include_str!("examples.sls"));
