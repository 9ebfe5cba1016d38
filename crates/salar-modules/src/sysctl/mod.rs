mod functions;
mod parameter;
mod present;

use salar_engine::{Module, function, state};

pub const MODULE: Module =
    Module::new("sysctl", "The kernel's parameters, now and after a restart.")
        .functions(&[
            function::<functions::Assign>("assign"),
            function::<functions::DefaultConfig>("default_config").reads(),
            function::<functions::Get>("get").reads(),
            function::<present::Present>("persist"),
            function::<functions::Show>("show").reads(),
        ])
        .states(&[state::<present::Present>("present").strict()])
        .examples(include_str!("examples.sls"));
