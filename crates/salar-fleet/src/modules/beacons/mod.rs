mod editor;
mod functions;
mod states;

use functions::{Add, Available, Delete, List, Modify, Reset, Save, SwitchAll, SwitchOne};
use salar_engine::{Module, function, state};

pub const MODULE: Module = Module::new("beacons", "What a minion watches, and reports as events.")
    .functions(&[
        function::<Add>("add"),
        function::<Delete>("delete"),
        function::<SwitchAll<false>>("disable"),
        function::<SwitchOne<false>>("disable_beacon"),
        function::<SwitchAll<true>>("enable"),
        function::<SwitchOne<true>>("enable_beacon"),
        function::<List>("list").reads(),
        function::<Available>("list_available").reads(),
        function::<Modify>("modify"),
        function::<Reset>("reset"),
        function::<Save>("save"),
    ])
    .plugins(crate::beacons::BUILT_IN);

pub const STATES: Module = Module::new("beacon", "Keep a minion's beacons.")
    .states(&[
        state::<states::Absent>("absent"),
        state::<states::Switched<false>>("disabled"),
        state::<states::Switched<true>>("enabled"),
        state::<states::Present>("present"),
    ])
    .examples(include_str!("examples.sls"));
