mod listing;
pub mod manual;

use listing::{Doc, ListModules, ListNames};
use salar_engine::{Module, function};

pub const MODULE: Module = Module::new("sys", "What salar can do.").functions(&[
    function::<Doc<false>>("doc").pure(),
    function::<ListNames<false>>("list_functions").pure(),
    function::<ListModules<false>>("list_modules").pure(),
    function::<ListNames<true>>("list_state_functions").pure(),
    function::<ListModules<true>>("list_state_modules").pure(),
    function::<Doc<true>>("state_doc").pure(),
]);
