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

pub const MODULE: Module = Module {
    name: "pip",
    summary: "Python packages, through pip 9 or later.",
    examples: include_str!("examples.sls"),
    functions: &[
        function::<functions::Freeze>("freeze"),
        function::<functions::InstallFunction>("install"),
        function::<functions::IsInstalled>("is_installed"),
        function::<functions::List>("list"),
        function::<functions::ListUpgrades>("list_upgrades"),
        function::<removed::Uninstall>("uninstall"),
        function::<uptodate::Upgrade>("upgrade"),
        function::<functions::Version>("version"),
    ],
    states: &[
        state::<installed::Installed>("installed"),
        state::<removed::Removed>("removed").strict(),
        state::<uptodate::Uptodate>("uptodate").strict(),
    ],
};
