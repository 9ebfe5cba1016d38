mod clock;
mod functions;
mod system;

use salar_engine::{Module, function, state};

pub const MODULE: Module =
    Module::new("timezone", "The time zone, and the one that the hardware clock keeps.")
        .functions(&[
            function::<functions::GetHwclock>("get_hwclock").reads(),
            function::<functions::Now<'z'>>("get_offset").reads(),
            function::<functions::GetZone>("get_zone").reads(),
            function::<functions::Now<'Z'>>("get_zonecode").reads(),
            function::<functions::SetHwclock>("set_hwclock"),
            function::<functions::SetZone>("set_zone"),
            function::<functions::ZoneCompare>("zone_compare").reads(),
        ])
        .states(&[state::<system::System>("system").strict()])
        .examples(include_str!("examples.sls"));
