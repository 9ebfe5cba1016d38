pub(crate) mod compiled;
mod live;
mod mask;

use salar_engine::{Module, function};

pub const MODULE: Module = Module {
    name: "pillar",
    summary: "This machine's pillar data. Values are masked on the command line unless `unmask=True`.",
    examples: "",
    functions: &[
        function::<compiled::Items>("data"),
        function::<live::Get>("fetch"),
        function::<live::FileExists>("file_exists"),
        function::<live::FilterBy>("filter_by"),
        function::<live::Get>("get"),
        function::<live::Item>("item"),
        function::<compiled::Items>("items"),
        function::<live::Keys>("keys"),
        function::<compiled::Ls>("ls"),
        function::<compiled::Obfuscate>("obfuscate"),
        function::<live::Raw>("raw"),
    ],
    states: &[],
};
