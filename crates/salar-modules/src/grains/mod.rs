mod change;
mod document;
mod edit;
mod layout;
mod list_states;
mod read;
mod store;
mod value_states;

use salar_engine::{Module, function, state};

pub const MODULE: Module =
    Module::new("grains", "Facts about the machine, and those of your own in the `grains` file.")
        .functions(&[
            function::<change::Append>("append").may_answer(),
            function::<change::Delkey>("delkey").may_answer(),
            function::<change::Delval>("delval").may_answer(),
            function::<read::Equals>("equals").pure(),
            function::<read::Get>("fetch").pure(),
            function::<read::FilterBy>("filter_by").pure(),
            function::<read::Get>("get").pure(),
            function::<read::HasValue>("has_value").pure(),
            function::<read::Item>("item").pure(),
            function::<read::Items>("items").pure(),
            function::<read::Ls>("ls").pure(),
            function::<change::Remove>("remove").may_answer(),
            function::<change::Set>("set").may_answer(),
            function::<change::Setval>("setval").may_answer(),
            function::<change::Setvals>("setvals").may_answer(),
        ])
        .states(&[
            state::<value_states::Absent>("absent").strict(),
            state::<list_states::Append>("append").strict(),
            state::<value_states::Exists>("exists").strict(),
            state::<list_states::ListAbsent>("list_absent").strict(),
            state::<list_states::ListPresent>("list_present").strict(),
            state::<value_states::Present>("present").strict(),
        ])
        .examples(include_str!("examples.sls"));
