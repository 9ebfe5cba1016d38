mod apply;
mod options;
mod requests;
mod running;
mod safeguards;
mod show;
mod switches;
mod undo;
mod watch;

use salar_engine::{Module, function, run_function};

pub const MODULE: Module = Module::new("state", "Apply states, and show how they compile.")
    .functions(&[
        run_function::<apply::Apply<false>>("apply").asks().hostless(),
        function::<requests::Check>("check_request").reads(),
        function::<requests::Clear>("clear_request"),
        function::<safeguards::Confirm>("confirm"),
        run_function::<apply::Apply<false>>("converge").asks(),
        function::<switches::Switch<true>>("disable"),
        function::<switches::Switch<false>>("enable"),
        run_function::<apply::HighData>("high").asks().hostless(),
        run_function::<apply::Highstate>("highstate").asks().hostless(),
        function::<show::IdExists>("id_exists").reads().hostless(),
        function::<switches::ListDisabled>("list_disabled").reads(),
        run_function::<apply::Low>("low").asks().hostless(),
        run_function::<requests::Request>("request"),
        run_function::<requests::Run>("run_request"),
        function::<running::Running>("running").reads(),
        function::<show::ShowHighstate>("show_highstate").reads().hostless(),
        function::<show::ShowLowSls>("show_low_sls").reads().hostless(),
        function::<show::ShowLowstate>("show_lowstate").reads().hostless(),
        function::<show::ShowSls>("show_sls").reads().hostless(),
        function::<show::ShowStateUsage>("show_state_usage").reads().hostless(),
        function::<show::ShowStates>("show_states").reads().hostless(),
        function::<show::ShowTop>("show_top").reads().hostless(),
        run_function::<apply::Single>("single").asks().hostless(),
        run_function::<apply::Sls>("sls").asks().hostless(),
        function::<show::SlsExists>("sls_exists").reads().hostless(),
        run_function::<apply::SlsId>("sls_id").asks().hostless(),
        run_function::<apply::TemplateFile>("template").asks(),
        run_function::<apply::TemplateText>("template_str").asks().hostless(),
        run_function::<apply::Apply<true>>("test").asks().hostless(),
        run_function::<apply::Top>("top").asks().hostless(),
        run_function::<undo::Undo>("undo").asks(),
        function::<watch::Watch>("watch"),
    ]);
