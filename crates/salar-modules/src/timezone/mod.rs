mod clock;
mod functions;
mod system;

use salar_engine::{Module, function, state};

pub const MODULE: Module = Module {
    name: "timezone",
    summary: "The time zone, and the one that the hardware clock keeps.",
    examples: include_str!("examples.sls"),
    functions: &[
        function::<functions::GetHwclock>("get_hwclock"),
        function::<functions::Now<'z'>>("get_offset"),
        function::<functions::GetZone>("get_zone"),
        function::<functions::Now<'Z'>>("get_zonecode"),
        function::<functions::SetHwclock>("set_hwclock"),
        function::<functions::SetZone>("set_zone"),
        function::<functions::ZoneCompare>("zone_compare"),
    ],
    states: &[state::<system::System>("system").strict()],
};
