mod absent;
mod crontab;
mod env;
mod file;
mod functions;
mod job;
mod present;
mod table;

use salar_engine::{Module, function, state};

pub const MODULE: Module = Module {
    name: "cron",
    summary: "Users' crontabs, in the layout that Salt gives them.",
    examples: include_str!("examples.sls"),
    functions: &[
        function::<functions::GetEntry>("get_entry"),
        function::<functions::ListTab>("list_tab"),
        function::<functions::ListTab>("ls"),
        function::<functions::RawCron>("raw_cron"),
        function::<functions::RmJob>("rm"),
        function::<functions::RmEnv>("rm_env"),
        function::<functions::RmJob>("rm_job"),
        function::<functions::RmSpecial>("rm_special"),
        function::<functions::SetEnv>("set_env"),
        function::<functions::SetJob>("set_job"),
        function::<functions::SetSpecial>("set_special"),
        function::<functions::WriteCronFile>("write_cron_file"),
    ],
    states: &[
        state::<absent::Absent>("absent"),
        state::<env::EnvAbsent>("env_absent").strict(),
        state::<env::EnvPresent>("env_present").strict(),
        state::<file::File>("file"),
        state::<present::Present>("present").strict(),
    ],
};
