mod client;
mod database;
mod functions;
mod grants;
mod query;
mod user;

use salar_engine::{Module, function, state};

pub const MODULE: Module =
    Module::new("mysql", "A MySQL or MariaDB server, through its client program.")
        .needs_program("mysql")
        .functions(&[
            function::<functions::DbExists>("db_exists").reads(),
            function::<functions::DbList>("db_list").reads(),
            function::<functions::DbTables>("db_tables").reads(),
            function::<functions::Query>("query").asks(),
            function::<functions::UserExists>("user_exists").reads(),
            function::<functions::UserGrants>("user_grants").reads(),
            function::<functions::UserList>("user_list").reads(),
            function::<functions::Version>("version").reads(),
        ]);

pub const DATABASE: Module = Module::new("mysql_database", "MySQL's databases.")
    .states(&[state::<database::Absent>("absent"), state::<database::Present>("present")])
    .examples(include_str!("examples.sls"));

pub const GRANTS: Module = Module::new("mysql_grants", "What a MySQL user may do.")
    .states(&[state::<grants::Grants<false>>("absent"), state::<grants::Grants<true>>("present")])
    .examples(include_str!("examples.sls"));

pub const QUERY: Module = Module::new("mysql_query", "SQL that is run on a MySQL server.")
    .states(&[state::<query::Run>("run"), state::<query::RunFile>("run_file")])
    .examples(include_str!("examples.sls"));

pub const USER: Module = Module::new("mysql_user", "MySQL's users.")
    .states(&[state::<user::Absent>("absent"), state::<user::Present>("present")])
    .examples(include_str!("examples.sls"));
