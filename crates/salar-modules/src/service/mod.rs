mod boot;
mod functions;
mod init;
mod masked;
mod running;
mod scripts;
mod systemd;
mod unit_file;

use functions::{Act, FORCE_RELOAD, Is, List, RELOAD, RESTART, START, STOP};
use salar_engine::{Module, function, state};

pub const MODULE: Module = Module {
    name: "service",
    summary: "Services, through systemd or init scripts.",
    examples: include_str!("examples.sls"),
    functions: &[
        function::<Is<{ functions::AVAILABLE }, true>>("available"),
        function::<functions::Enable<false>>("disable"),
        function::<Is<{ functions::ENABLED }, false>>("disabled"),
        function::<functions::Enable<true>>("enable"),
        function::<Is<{ functions::ENABLED }, true>>("enabled"),
        function::<Act<FORCE_RELOAD>>("force_reload"),
        function::<List<{ functions::AVAILABLE }>>("get_all"),
        function::<List<{ functions::DISABLED }>>("get_disabled"),
        function::<List<{ functions::ENABLED }>>("get_enabled"),
        function::<List<{ functions::RUNNING }>>("get_running"),
        function::<List<{ functions::STATIC }>>("get_static"),
        function::<masked::Mask<true>>("mask"),
        function::<masked::IsMasked>("masked"),
        function::<Is<{ functions::AVAILABLE }, false>>("missing"),
        function::<functions::Offline>("offline"),
        function::<Act<RELOAD>>("reload"),
        function::<Act<RESTART>>("restart"),
        function::<functions::Show>("show"),
        function::<Act<START>>("start"),
        function::<functions::Status>("status"),
        function::<Act<STOP>>("stop"),
        function::<functions::SystemctlReload>("systemctl_reload"),
        function::<masked::Mask<false>>("unmask"),
    ],
    states: &[
        state::<running::Running<false>>("dead"),
        state::<boot::Enabled<false>>("disabled"),
        state::<boot::Enabled<true>>("enabled"),
        state::<masked::Masked<true>>("masked").strict(),
        state::<running::Running<true>>("running"),
        state::<masked::Masked<false>>("unmasked").strict(),
    ],
};
