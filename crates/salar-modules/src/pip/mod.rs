mod environment;
mod extra_args;
mod functions;
mod install;
mod installed;
mod removed;
mod requirement;
mod requirements_file;
mod uptodate;
mod version;

pub(crate) use environment::{Environment, answer};
pub(crate) use install::Install;
pub(crate) use requirement::Requirement;
use salar_engine::{Module, function, state};

pub const MODULE: Module = Module::new("pip", "Python packages, through pip 9 or later.")
    .functions(&[
        function::<functions::Freeze>("freeze").reads(),
        function::<functions::InstallFunction>("install"),
        function::<functions::IsInstalled>("is_installed").reads(),
        function::<functions::List>("list").reads(),
        function::<functions::ListUpgrades>("list_upgrades").reads(),
        function::<removed::Uninstall>("uninstall"),
        function::<uptodate::Upgrade>("upgrade"),
        function::<functions::Version>("version").reads(),
    ])
    .states(&[
        state::<installed::Installed>("installed"),
        state::<removed::Removed>("removed").strict(),
        state::<uptodate::Uptodate>("uptodate").strict(),
    ])
    .examples(include_str!("examples.sls"));
