mod configuration;
mod set;

use salar_engine::{Module, function, state};

pub const MODULE: Module = Module::new("logrotate", "The configuration of logrotate.")
    .functions(&[
        function::<set::Get>("get").reads(),
        function::<set::SetFunction>("set").may_answer(),
        function::<set::ShowConf>("show_conf").reads(),
    ])
    .states(&[state::<set::Set>("set").strict()])
    .examples(include_str!("examples.sls"));
