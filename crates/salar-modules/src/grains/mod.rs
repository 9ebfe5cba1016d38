mod change;
mod document;
mod edit;
mod list_states;
mod read;
mod store;
mod value_states;

use salar_engine::{Module, function, state};

pub const MODULE: Module = Module {
    name: "grains",
    summary: "Facts about the machine, and those of your own in the `grains` file.",
    examples: include_str!("examples.sls"),
    functions: &[
        function::<change::Append>("append"),
        function::<change::Delkey>("delkey"),
        function::<change::Delval>("delval"),
        function::<read::Equals>("equals"),
        function::<read::Get>("fetch"),
        function::<read::FilterBy>("filter_by"),
        function::<read::Get>("get"),
        function::<read::HasValue>("has_value"),
        function::<read::Item>("item"),
        function::<read::Items>("items"),
        function::<read::Ls>("ls"),
        function::<change::Remove>("remove"),
        function::<change::Set>("set"),
        function::<change::Setval>("setval"),
        function::<change::Setvals>("setvals"),
    ],
    states: &[
        state::<value_states::Absent>("absent").strict(),
        state::<list_states::Append>("append").strict(),
        state::<value_states::Exists>("exists").strict(),
        state::<list_states::ListAbsent>("list_absent").strict(),
        state::<list_states::ListPresent>("list_present").strict(),
        state::<value_states::Present>("present").strict(),
    ],
};
