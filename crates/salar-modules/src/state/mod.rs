mod apply;
mod options;
mod show;
mod switches;

use salar_engine::{Module, function};

pub const MODULE: Module = Module {
    name: "state",
    summary: "Apply states, and show how they compile.",
    examples: "",
    functions: &[
        function::<apply::Apply<false>>("apply"),
        function::<switches::Switch<true>>("disable"),
        function::<switches::Switch<false>>("enable"),
        function::<apply::HighData>("high"),
        function::<apply::Highstate>("highstate"),
        function::<show::IdExists>("id_exists"),
        function::<switches::ListDisabled>("list_disabled"),
        function::<apply::Low>("low"),
        function::<show::ShowHighstate>("show_highstate"),
        function::<show::ShowLowSls>("show_low_sls"),
        function::<show::ShowLowstate>("show_lowstate"),
        function::<show::ShowSls>("show_sls"),
        function::<show::ShowStateUsage>("show_state_usage"),
        function::<show::ShowStates>("show_states"),
        function::<show::ShowTop>("show_top"),
        function::<apply::Single>("single"),
        function::<apply::Sls>("sls"),
        function::<show::SlsExists>("sls_exists"),
        function::<apply::SlsId>("sls_id"),
        function::<apply::TemplateFile>("template"),
        function::<apply::TemplateText>("template_str"),
        function::<apply::Apply<true>>("test"),
        function::<apply::Top>("top"),
    ],
    states: &[],
};
