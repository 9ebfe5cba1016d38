mod files;
mod lookup;

pub use lookup::whole_configuration;
use salar_engine::{Module, function};

pub const MODULE: Module =
    Module::new("config", "Settings, from the configuration, the grains and pillar in that order.")
        .functions(&[
            function::<files::BackupMode>("backup_mode").pure(),
            function::<lookup::DotVals>("dot_vals").pure(),
            function::<lookup::Get>("get").pure(),
            function::<lookup::Items>("items").pure(),
            function::<files::ManageMode>("manage_mode").pure(),
            function::<lookup::Merge>("merge").pure(),
            function::<lookup::Setting>("option").pure(),
            function::<files::ValidFileproto>("valid_fileproto").pure(),
        ]);
