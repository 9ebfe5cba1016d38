mod functions;
mod kernel;
mod states;

use salar_engine::{Module, function, state};

pub const MODULE: Module = Module {
    name: "kmod",
    summary: "Kernel modules, now and after a restart.",
    examples: include_str!("examples.sls"),
    functions: &[
        function::<functions::Available>("available"),
        function::<functions::Is<false>>("check_available"),
        function::<functions::Is<true>>("is_loaded"),
        function::<functions::Load>("load"),
        function::<functions::Lsmod>("lsmod"),
        function::<functions::ModList>("mod_list"),
        function::<functions::Remove>("remove"),
    ],
    states: &[
        state::<states::Absent>("absent").strict(),
        state::<states::Present>("present").strict(),
    ],
};
