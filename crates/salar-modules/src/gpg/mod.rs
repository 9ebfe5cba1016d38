mod functions;
mod keyring;
mod states;

use salar_engine::{Module, function, state};

pub const MODULE: Module = Module::new("gpg", "The public keys of a GnuPG keyring.")
    .needs_program("gpg")
    .functions(&[
        function::<functions::GetKey>("get_key").reads(),
        function::<functions::ImportKey>("import_key"),
        function::<functions::ListKeys>("list_keys").reads(),
        function::<functions::Verify>("verify").reads(),
    ])
    .states(&[state::<states::Absent>("absent"), state::<states::Present>("present")])
    .examples(include_str!("examples.sls"));
