mod check_pillar;
mod configurable_test_state;
mod functions;
mod pretend;
mod providers;
mod show_notification;
mod toys;

use pretend::Pretend;
use salar_engine::{Module, function, state};

pub const MODULE: Module = Module::new("test", "Probes, and states that only report.")
    .functions(&[
        function::<functions::Arg>("arg").pure(),
        function::<functions::Arg>("arg_clean").pure(),
        function::<functions::ArgRepr>("arg_repr").pure(),
        function::<functions::ArgType>("arg_type").pure(),
        function::<toys::Collatz>("collatz").pure(),
        function::<toys::ConfTest>("conf_test").pure(),
        function::<functions::CrossTest>("cross_test").pure(),
        function::<functions::Echo>("echo").pure(),
        function::<functions::Exception>("exception").pure(),
        function::<functions::False>("false").pure(),
        function::<functions::Fib>("fib").pure(),
        function::<functions::GetOpts>("get_opts").pure(),
        function::<functions::Kwarg>("kwarg").pure(),
        function::<functions::Outputter>("outputter").pure(),
        function::<functions::True>("ping").pure(),
        function::<functions::Provider>("provider").pure(),
        function::<providers::Providers>("providers").pure(),
        function::<functions::RandSleep>("rand_sleep").pure(),
        function::<toys::RandomHash>("rand_str").pure(),
        function::<toys::RandomHash>("random_hash").pure(),
        function::<functions::Retcode>("retcode").pure(),
        function::<functions::Sleep>("sleep").pure(),
        function::<functions::True>("true").pure(),
        function::<functions::Version>("version").pure(),
    ])
    .states(&[
        state::<check_pillar::CheckPillar>("check_pillar").hostless().strict(),
        state::<configurable_test_state::Configurable>("configurable_test_state")
            .hostless()
            .strict(),
        state::<Pretend<false, true>>("fail_with_changes").hostless(),
        state::<Pretend<false, false>>("fail_without_changes").hostless(),
        state::<Pretend<true, false>>("nop").hostless(),
        state::<show_notification::ShowNotification>("show_notification").hostless(),
        state::<Pretend<true, true>>("succeed_with_changes").hostless(),
        state::<Pretend<true, false>>("succeed_without_changes").hostless(),
    ])
    .examples(include_str!("examples.sls"));
