mod cron;
mod editor;
mod functions;
mod moment;
mod states;
mod timers;
mod timing;

use functions::{
    Add, Delete, IsEnabled, List, Modify, NextTime, Purge, Reload, RunJob, Save, Status, SwitchAll,
    SwitchJob,
};
use salar_engine::{Module, function, state};
pub(crate) use timers::{Scheduler, arguments_of, route_of};
pub(crate) use timing::Timing;

pub const MODULE: Module = Module::new("schedule", "Jobs that a minion starts by itself.")
    .functions(&[
        function::<Add>("add"),
        function::<Delete>("delete"),
        function::<SwitchAll<false>>("disable"),
        function::<SwitchJob<false>>("disable_job"),
        function::<SwitchAll<true>>("enable"),
        function::<SwitchJob<true>>("enable_job"),
        function::<IsEnabled>("is_enabled").reads(),
        function::<Status>("job_status").reads(),
        function::<List>("list").reads(),
        function::<Modify>("modify"),
        function::<Purge>("purge"),
        function::<Reload>("reload"),
        function::<RunJob>("run_job"),
        function::<Save>("save"),
        function::<NextTime>("show_next_fire_time").reads(),
    ])
    .states(&[
        state::<states::Absent>("absent"),
        state::<states::Switched<false>>("disabled"),
        state::<states::Switched<true>>("enabled"),
        state::<states::Present>("present"),
    ])
    .examples(include_str!("examples.sls"));
