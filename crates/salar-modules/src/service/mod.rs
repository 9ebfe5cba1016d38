mod boot;
mod functions;
mod init;
mod keeper;
mod masked;
mod running;
mod scripts;
mod systemd;
mod unit_file;

use functions::{Act, FORCE_RELOAD, Is, List, RELOAD, RESTART, START, STOP};
use salar_engine::{Module, function, state};

pub const MODULE: Module = Module::new("service", "Services, through systemd or init scripts.")
    .functions(&[
        function::<Is<{ functions::AVAILABLE }, true>>("available").reads(),
        function::<functions::Enable<false>>("disable"),
        function::<Is<{ functions::ENABLED }, false>>("disabled").reads(),
        function::<functions::Enable<true>>("enable"),
        function::<Is<{ functions::ENABLED }, true>>("enabled").reads(),
        function::<Act<FORCE_RELOAD>>("force_reload"),
        function::<List<{ functions::AVAILABLE }>>("get_all").reads(),
        function::<List<{ functions::DISABLED }>>("get_disabled").reads(),
        function::<List<{ functions::ENABLED }>>("get_enabled").reads(),
        function::<List<{ functions::RUNNING }>>("get_running").reads(),
        function::<List<{ functions::STATIC }>>("get_static").reads(),
        function::<masked::Mask<true>>("mask"),
        function::<masked::IsMasked>("masked").reads(),
        function::<Is<{ functions::AVAILABLE }, false>>("missing").reads(),
        function::<functions::Offline>("offline").reads(),
        function::<Act<RELOAD>>("reload"),
        function::<Act<RESTART>>("restart"),
        function::<functions::Show>("show").reads(),
        function::<Act<START>>("start"),
        function::<functions::Status>("status").reads(),
        function::<Act<STOP>>("stop"),
        function::<functions::SystemctlReload>("systemctl_reload"),
        function::<masked::Mask<false>>("unmask"),
    ])
    .states(&[
        state::<running::Running<false>>("dead"),
        state::<boot::Enabled<false>>("disabled"),
        state::<boot::Enabled<true>>("enabled"),
        state::<masked::Masked<true>>("masked").strict(),
        state::<running::Running<true>>("running"),
        state::<masked::Masked<false>>("unmasked").strict(),
    ])
    .keepers(&[&keeper::Services])
    .examples(include_str!("examples.sls"));
