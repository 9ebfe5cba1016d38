mod functions;
mod group;
mod states;

use salar_engine::{Module, function, state};

pub const MODULE: Module = Module {
    name: "alternatives",
    summary: "The links that choose between programs of one kind, such as `editor`.",
    examples: include_str!("examples.sls"),
    functions: &[
        function::<functions::Auto>("auto"),
        function::<functions::Check<false>>("check_exists"),
        function::<functions::Check<true>>("check_installed"),
        function::<functions::Display>("display"),
        function::<group::Install>("install"),
        function::<functions::Choose<false>>("remove"),
        function::<functions::Choose<true>>("set"),
        function::<functions::Show<false>>("show_current"),
        function::<functions::Show<true>>("show_link"),
    ],
    states: &[
        state::<states::Auto>("auto").strict(),
        state::<group::Install>("install").strict(),
        state::<states::Remove>("remove").strict(),
        state::<states::Set>("set").strict(),
    ],
};
