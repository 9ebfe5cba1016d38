mod banner;
mod formats;
mod maps;
mod tree;

use salar_engine::{Module, function};

pub const MODULE: Module = Module {
    name: "slsutil",
    summary: "Merging, rendering and serialising, for templates.",
    examples: "",
    functions: &[
        function::<banner::Banner>("banner"),
        function::<formats::Boolstr>("boolstr"),
        function::<formats::Deserialize>("deserialize"),
        function::<tree::Exists<false, true>>("dir_exists"),
        function::<tree::Exists<true, false>>("file_exists"),
        function::<tree::Findup>("findup"),
        function::<maps::Merge>("merge"),
        function::<maps::MergeAll>("merge_all"),
        function::<tree::Exists<true, true>>("path_exists"),
        function::<formats::Renderer>("renderer"),
        function::<formats::Serialize>("serialize"),
        function::<maps::Update>("update"),
    ],
    states: &[],
};
