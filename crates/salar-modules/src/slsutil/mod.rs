mod banner;
mod formats;
mod maps;
mod tree;

use salar_engine::{Module, function};

pub const MODULE: Module =
    Module::new("slsutil", "Merging, rendering and serialising, for templates.").functions(&[
        function::<banner::Banner>("banner").pure(),
        function::<formats::Boolstr>("boolstr").pure(),
        function::<formats::Deserialize>("deserialize").pure(),
        function::<tree::Exists<false, true>>("dir_exists").pure(),
        function::<tree::Exists<true, false>>("file_exists").pure(),
        function::<tree::Findup>("findup").pure(),
        function::<maps::Merge>("merge").pure(),
        function::<maps::MergeAll>("merge_all").pure(),
        function::<tree::Exists<true, true>>("path_exists").pure(),
        function::<formats::Renderer>("renderer").pure(),
        function::<formats::Serialize>("serialize").pure(),
        function::<maps::Update>("update").pure(),
    ]);
