mod functions;
mod limits;
mod options;
mod programs;
mod run;
mod runner;
mod script;
mod stateful;
pub(crate) mod values;

use functions::{ALL, RETCODE, RunFunction, STDERR, STDOUT};
use salar_engine::{Module, function, state};

pub const MODULE: Module = Module::new("cmd", "Commands and scripts.")
    .functions(&[
        function::<programs::ExecCode<false>>("exec_code").asks(),
        function::<programs::ExecCode<true>>("exec_code_all").asks(),
        function::<programs::HasExec>("has_exec").reads(),
        function::<RunFunction<RETCODE>>("retcode").asks(),
        function::<functions::Run<false>>("run").asks(),
        function::<RunFunction<ALL>>("run_all").asks(),
        function::<functions::RunBg>("run_bg"),
        function::<RunFunction<STDERR>>("run_stderr").asks(),
        function::<RunFunction<STDOUT>>("run_stdout").asks(),
        function::<script::ScriptFunction<false>>("script").asks(),
        function::<script::ScriptFunction<true>>("script_retcode").asks(),
        function::<functions::Run<true>>("shell").asks(),
        function::<programs::Shells>("shells").reads(),
        function::<programs::Which>("which").reads(),
        function::<programs::WhichBin>("which_bin").reads(),
    ])
    .states(&[
        state::<run::Run<false>>("run"),
        state::<script::Script<false>>("script"),
        state::<run::Run<true>>("wait"),
        state::<script::Script<true>>("wait_script"),
        state::<run::Run<true>>("watch"),
    ])
    .examples(include_str!("examples.sls"));
