mod contexts;
mod modules;
mod switches;

use salar_engine::{Module, function, state};

pub const MODULE: Module = Module::new(
    "selinux",
    "SELinux's mode, booleans, modules, and the contexts of files and ports.",
)
.needs_program("getenforce")
.functions(&[
    function::<switches::Getconfig>("getconfig").reads(),
    function::<switches::Getenforce>("getenforce").reads(),
    function::<modules::List>("list_semod").reads(),
])
.states(&[
    state::<switches::Boolean>("boolean").strict(),
    state::<contexts::Files<false>>("fcontext_policy_absent").strict(),
    state::<contexts::Applied>("fcontext_policy_applied").strict(),
    state::<contexts::Files<true>>("fcontext_policy_present").strict(),
    state::<switches::Mode>("mode").strict(),
    state::<modules::Enabled>("module"),
    state::<modules::Install>("module_install").strict(),
    state::<modules::Remove>("module_remove").strict(),
    state::<contexts::Port<false>>("port_policy_absent").strict(),
    state::<contexts::Port<true>>("port_policy_present").strict(),
])
.examples(include_str!("examples.sls"));
