mod functions;
mod listing;
mod rule;
mod states;

use salar_engine::{Module, function, state};

pub const MODULE: Module =
    Module::new("acl", "Access control lists, through `getfacl` and `setfacl`.")
        .needs_program("getfacl")
        .functions(&[
            function::<functions::Delfacl>("delfacl"),
            function::<functions::Getfacl>("getfacl").reads(),
            function::<functions::Modfacl>("modfacl"),
            function::<functions::Version>("version").reads(),
            function::<functions::Wipefacls>("wipefacls"),
        ])
        .states(&[
            state::<states::Absent<states::One>>("absent").strict(),
            state::<states::Absent<states::Several>>("list_absent").strict(),
            state::<states::Present<states::Several>>("list_present").strict(),
            state::<states::Present<states::One>>("present").strict(),
        ])
        .examples(include_str!("examples.sls"));
