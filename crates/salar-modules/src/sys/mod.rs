mod listing;
pub mod manual;

use listing::{Doc, ListModules, ListNames};
use salar_engine::{Module, function};

pub const MODULE: Module = Module {
    name: "sys",
    summary: "What salar can do.",
    examples: "",
    functions: &[
        function::<Doc<false>>("doc"),
        function::<ListNames<false>>("list_functions"),
        function::<ListModules<false>>("list_modules"),
        function::<ListNames<true>>("list_state_functions"),
        function::<ListModules<true>>("list_state_modules"),
        function::<Doc<true>>("state_doc"),
    ],
    states: &[],
};
