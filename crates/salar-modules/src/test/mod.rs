mod check_pillar;
mod configurable_test_state;
mod functions;
mod pretend;
mod show_notification;

use pretend::Pretend;
use salar_engine::{Module, function, state};

pub const MODULE: Module = Module {
    name: "test",
    summary: "Probes, and states that only report.",
    examples: include_str!("examples.sls"),
    functions: &[
        function::<functions::Arg>("arg"),
        function::<functions::Arg>("arg_clean"),
        function::<functions::ArgRepr>("arg_repr"),
        function::<functions::ArgType>("arg_type"),
        function::<functions::CrossTest>("cross_test"),
        function::<functions::Echo>("echo"),
        function::<functions::Exception>("exception"),
        function::<functions::False>("false"),
        function::<functions::Fib>("fib"),
        function::<functions::GetOpts>("get_opts"),
        function::<functions::Kwarg>("kwarg"),
        function::<functions::Outputter>("outputter"),
        function::<functions::True>("ping"),
        function::<functions::Provider>("provider"),
        function::<functions::RandSleep>("rand_sleep"),
        function::<functions::Retcode>("retcode"),
        function::<functions::Sleep>("sleep"),
        function::<functions::True>("true"),
        function::<functions::Version>("version"),
    ],
    states: &[
        state::<check_pillar::CheckPillar>("check_pillar").strict(),
        state::<configurable_test_state::Configurable>("configurable_test_state").strict(),
        state::<Pretend<false, true>>("fail_with_changes"),
        state::<Pretend<false, false>>("fail_without_changes"),
        state::<Pretend<true, false>>("nop"),
        state::<show_notification::ShowNotification>("show_notification"),
        state::<Pretend<true, true>>("succeed_with_changes"),
        state::<Pretend<true, false>>("succeed_without_changes"),
    ],
};
