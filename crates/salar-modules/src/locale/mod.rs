mod catalogue;
mod default;
mod functions;
mod states;

use salar_engine::{Module, function, state};

pub const MODULE: Module = Module {
    name: "locale",
    summary: "The locales that the machine has, and its default one.",
    examples: include_str!("examples.sls"),
    functions: &[
        function::<functions::Avail>("avail"),
        function::<functions::GenLocale>("gen_locale"),
        function::<functions::GetLocale>("get_locale"),
        function::<functions::ListAvail>("list_avail"),
        function::<functions::SetLocale>("set_locale"),
    ],
    states: &[
        state::<states::Present>("present").strict(),
        state::<states::System>("system").strict(),
    ],
};
