mod document;
mod file;
mod functions;
mod index;
mod states;
mod syntax;

use salar_engine::{Module, function, state};

pub const MODULE: Module =
    Module::new("ini", "Options and sections of INI files. The other lines stay as they are.")
        .functions(&[
            function::<functions::GetIni>("get_ini").reads(),
            function::<functions::GetOption>("get_option").reads(),
            function::<functions::GetSection>("get_section").reads(),
            function::<functions::RemoveOption>("remove_option"),
            function::<functions::RemoveSection>("remove_section"),
            function::<functions::SetOption>("set_option"),
        ])
        .states(&[
            state::<states::OptionsAbsent>("options_absent").strict(),
            state::<states::OptionsPresent>("options_present").strict(),
            state::<states::SectionsAbsent>("sections_absent").strict(),
            state::<states::SectionsPresent>("sections_present").strict(),
        ])
        .examples(include_str!("examples.sls"));
