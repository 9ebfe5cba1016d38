mod functions;
mod parameter;
mod present;

use salar_engine::{Module, function, state};

pub const MODULE: Module = Module {
    name: "sysctl",
    summary: "The kernel's parameters, now and after a restart.",
    examples: include_str!("examples.sls"),
    functions: &[
        function::<functions::Assign>("assign"),
        function::<functions::DefaultConfig>("default_config"),
        function::<functions::Get>("get"),
        function::<present::Present>("persist"),
        function::<functions::Show>("show"),
    ],
    states: &[state::<present::Present>("present").strict()],
};
