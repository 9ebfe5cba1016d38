mod functions;
mod group;
mod states;

use salar_engine::{Module, function, state};

pub const MODULE: Module = Module::new(
    "alternatives",
    "The links that choose between programs of one kind, such as `editor`.",
)
.functions(&[
    function::<functions::Auto>("auto"),
    function::<functions::Check<false>>("check_exists").reads(),
    function::<functions::Check<true>>("check_installed").reads(),
    function::<functions::Display>("display").reads(),
    function::<group::Install>("install"),
    function::<functions::Choose<false>>("remove"),
    function::<functions::Choose<true>>("set"),
    function::<functions::Show<false>>("show_current").reads(),
    function::<functions::Show<true>>("show_link").reads(),
])
.states(&[
    state::<states::Auto>("auto").strict(),
    state::<group::Install>("install").strict(),
    state::<states::Remove>("remove").strict(),
    state::<states::Set>("set").strict(),
])
.examples(include_str!("examples.sls"));
