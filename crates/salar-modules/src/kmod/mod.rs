mod functions;
mod kernel;
mod states;

use salar_engine::{Module, function, state};

pub const MODULE: Module = Module::new("kmod", "Kernel modules, now and after a restart.")
    .functions(&[
        function::<functions::Available>("available").reads(),
        function::<functions::Is<false>>("check_available").reads(),
        function::<functions::Is<true>>("is_loaded").reads(),
        function::<functions::Load>("load"),
        function::<functions::Lsmod>("lsmod").reads(),
        function::<functions::ModList>("mod_list").reads(),
        function::<functions::Remove>("remove"),
    ])
    .states(&[
        state::<states::Absent>("absent").strict(),
        state::<states::Present>("present").strict(),
    ])
    .examples(include_str!("examples.sls"));
