mod listing;
pub mod manual;

use listing::{Doc, ListModules, ListNames};
use salar_engine::{Module, function};

pub const MODULE: Module = Module::new("sys", "What salar can do.").functions(&[
    function::<listing::Argspec<false>>("argspec").pure(),
    function::<Doc<false>>("doc").pure(),
    function::<ListNames<false>>("list_functions").pure(),
    function::<ListModules<false>>("list_modules").pure(),
    function::<ListNames<true>>("list_state_functions").pure(),
    function::<ListModules<true>>("list_state_modules").pure(),
    function::<listing::Argspec<true>>("state_argspec").pure(),
    function::<Doc<true>>("state_doc").pure(),
]);
