mod catalogue;
mod default;
mod functions;
mod states;

use salar_engine::{Module, function, state};

pub const MODULE: Module =
    Module::new("locale", "The locales that the machine has, and its default one.")
        .functions(&[
            function::<functions::Avail>("avail").reads(),
            function::<functions::GenLocale>("gen_locale"),
            function::<functions::GetLocale>("get_locale").reads(),
            function::<functions::ListAvail>("list_avail").reads(),
            function::<functions::SetLocale>("set_locale"),
        ])
        .states(&[
            state::<states::Present>("present").strict(),
            state::<states::System>("system").strict(),
        ])
        .examples(include_str!("examples.sls"));
