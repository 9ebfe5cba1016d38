mod files;
mod lookup;

use salar_engine::{Module, function};

pub const MODULE: Module = Module {
    name: "config",
    summary: "Settings, from the configuration, the grains and pillar in that order.",
    examples: "",
    functions: &[
        function::<files::BackupMode>("backup_mode"),
        function::<lookup::DotVals>("dot_vals"),
        function::<lookup::Get>("get"),
        function::<lookup::Items>("items"),
        function::<files::ManageMode>("manage_mode"),
        function::<lookup::Merge>("merge"),
        function::<lookup::Setting>("option"),
        function::<files::ValidFileproto>("valid_fileproto"),
    ],
    states: &[],
};
