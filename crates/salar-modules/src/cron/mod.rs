mod absent;
mod crontab;
mod env;
mod file;
mod functions;
mod job;
mod present;
mod table;

use salar_engine::{Module, function, state};

pub const MODULE: Module =
    Module::new("cron", "Users' crontabs, in the layout that Salt gives them.")
        .needs_program("crontab")
        .functions(&[
            function::<functions::GetEntry>("get_entry").reads(),
            function::<functions::ListTab>("list_tab").reads(),
            function::<functions::ListTab>("ls").reads(),
            function::<functions::RawCron>("raw_cron").reads(),
            function::<functions::RmJob>("rm"),
            function::<functions::RmEnv>("rm_env"),
            function::<functions::RmJob>("rm_job"),
            function::<functions::RmSpecial>("rm_special"),
            function::<functions::SetEnv>("set_env"),
            function::<functions::SetJob>("set_job"),
            function::<functions::SetSpecial>("set_special"),
            function::<functions::WriteCronFile>("write_cron_file"),
        ])
        .states(&[
            state::<absent::Absent>("absent"),
            state::<env::EnvAbsent>("env_absent").strict(),
            state::<env::EnvPresent>("env_present").strict(),
            state::<file::File>("file"),
            state::<present::Present>("present").strict(),
        ])
        .examples(include_str!("examples.sls"));
