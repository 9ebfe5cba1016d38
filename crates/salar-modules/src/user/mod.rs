mod absent;
mod creation;
pub mod database;
mod drift;
mod functions;
mod keeper;
mod present;

use salar_engine::{Module, function, state};

pub const MODULE: Module =
    Module::new("user", "User accounts, changed with `useradd`, `usermod` and `userdel`.")
        .functions(&[
            function::<functions::Add>("add"),
            function::<functions::Chfullname>("chfullname"),
            function::<functions::Chgid>("chgid"),
            function::<functions::Chgroups>("chgroups"),
            function::<functions::Chhome>("chhome"),
            function::<functions::Chhomephone>("chhomephone"),
            function::<functions::Chother>("chother"),
            function::<functions::Chroomnumber>("chroomnumber"),
            function::<functions::Chshell>("chshell"),
            function::<functions::Chuid>("chuid"),
            function::<functions::Chworkphone>("chworkphone"),
            function::<functions::Delete>("delete"),
            function::<functions::Getent>("getent").reads(),
            function::<functions::Info>("info").reads(),
            function::<functions::ListGroups>("list_groups").reads(),
            function::<functions::ListUsers>("list_users").reads(),
            function::<functions::PrimaryGroup>("primary_group").reads(),
            function::<functions::Rename>("rename"),
        ])
        .states(&[
            state::<absent::Absent>("absent").strict(),
            state::<present::Present>("present").strict(),
        ])
        .keepers(&[&keeper::Users])
        .examples(include_str!("examples.sls"));
