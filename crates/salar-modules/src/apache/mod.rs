mod configfile;
mod switches;

use salar_engine::{Module, function, state};

use switches::{Confs, IsEnabled, Modules, Sites, Switch};

pub const MODULE: Module = Module::new("apache", "The Apache web server.")
    .functions(&[
        function::<IsEnabled<Confs>>("check_conf_enabled").reads(),
        function::<IsEnabled<Modules>>("check_mod_enabled").reads(),
        function::<IsEnabled<Sites>>("check_site_enabled").reads(),
        function::<switches::Loaded>("modules").reads(),
        function::<switches::Signal>("signal"),
        function::<switches::Version>("version").reads(),
    ])
    .states(&[state::<configfile::Configfile>("configfile").strict()])
    .examples(include_str!("examples.sls"));

pub const CONFS: Module = Module::new(
    "apache_conf",
    "Apache's pieces of configuration, as Debian's `a2enconf` turns them on and off.",
)
.states(&[
    state::<Switch<Confs, false>>("disabled").strict(),
    state::<Switch<Confs, true>>("enabled").strict(),
])
.examples(include_str!("examples.sls"));

pub const MODULES: Module =
    Module::new("apache_module", "Apache's modules, as Debian's `a2enmod` turns them on and off.")
        .states(&[
            state::<Switch<Modules, false>>("disabled").strict(),
            state::<Switch<Modules, true>>("enabled").strict(),
        ])
        .examples(include_str!("examples.sls"));

pub const SITES: Module =
    Module::new("apache_site", "Apache's sites, as Debian's `a2ensite` turns them on and off.")
        .states(&[
            state::<Switch<Sites, false>>("disabled").strict(),
            state::<Switch<Sites, true>>("enabled").strict(),
        ])
        .examples(include_str!("examples.sls"));
