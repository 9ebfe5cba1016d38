//! The `postgres` functions and the `postgres_*` states, which share each kind of object.

mod cluster;
mod database;
mod extension;
mod functions;
mod language;
mod object;
mod password;
mod privileges;
mod psql;
mod role;
mod schema;
mod tablespace;

use database::{Database, NoDatabase};
use extension::{Extension, NoExtension};
use object::{CHANGE, CREATE, ENSURE, HOLDS, Managed, Once, UPDATE, VIOLATED};
use privileges::Privileges;
use role::{NoRole, Role};
use salar_engine::{Module, StateEntry, function, state};
use schema::{NoSchema, Schema, SchemaFunction};

pub const MODULE: Module = Module::new(
    "postgres",
    "A PostgreSQL server, through `psql`. The `postgres.user`, `.host`, `.port`, `.pass`, \
        `.maintenance_db`, `.bins_dir` and `.timeout` options give the defaults.",
)
.needs_program("psql")
.functions(&[
    function::<cluster::Exists>("cluster_exists").reads(),
    function::<cluster::List>("cluster_list").reads(),
    function::<Once<Extension, ENSURE>>("create_extension"),
    function::<Once<Database, UPDATE>>("db_alter"),
    function::<Once<Database, CREATE>>("db_create"),
    function::<functions::DbExists>("db_exists").reads(),
    function::<functions::DbList>("db_list").reads(),
    function::<Once<NoDatabase, CHANGE>>("db_remove"),
    function::<Once<NoExtension, ENSURE>>("drop_extension"),
    function::<Once<Role<false>, CREATE>>("group_create"),
    function::<Once<NoRole, CHANGE>>("group_remove"),
    function::<Once<Role<false>, UPDATE>>("group_update"),
    function::<Once<Privileges<true>, HOLDS>>("has_privileges").reads(),
    function::<functions::HasExtension>("is_installed_extension").reads(),
    function::<functions::LanguageExists>("language_exists").reads(),
    function::<Once<Privileges<true>, CHANGE>>("privileges_grant"),
    function::<Once<Privileges<false>, CHANGE>>("privileges_revoke"),
    function::<functions::Query>("psql_query").asks(),
    function::<SchemaFunction<CREATE>>("schema_create"),
    function::<SchemaFunction<VIOLATED>>("schema_exists").reads(),
    function::<SchemaFunction<CHANGE>>("schema_remove"),
    function::<functions::TablespaceExists>("tablespace_exists").reads(),
    function::<Once<Role<true>, CREATE>>("user_create"),
    function::<functions::UserExists>("user_exists").reads(),
    function::<Once<NoRole, CHANGE>>("user_remove"),
    function::<Once<Role<true>, UPDATE>>("user_update"),
    function::<functions::Version>("version").reads(),
]);

const fn of_states(
    name: &'static str,
    summary: &'static str,
    states: &'static [StateEntry],
) -> Module {
    Module::new(name, summary).states(states).examples(include_str!("examples.sls"))
}

pub const DATABASE: Module = of_states(
    "postgres_database",
    "PostgreSQL's databases.",
    &[
        state::<Managed<NoDatabase>>("absent").strict(),
        state::<Managed<Database>>("present").strict(),
    ],
);
pub const EXTENSION: Module = of_states(
    "postgres_extension",
    "The extensions of a PostgreSQL database.",
    &[
        state::<Managed<NoExtension>>("absent").strict(),
        state::<Managed<Extension>>("present").strict(),
    ],
);
pub const GROUP: Module = of_states(
    "postgres_group",
    "PostgreSQL's roles that do not log in.",
    &[
        state::<Managed<NoRole>>("absent").strict(),
        state::<Managed<Role<false>>>("present").strict(),
    ],
);
pub const PRIVILEGES: Module = of_states(
    "postgres_privileges",
    "What a PostgreSQL role may do.",
    &[
        state::<Managed<Privileges<false>>>("absent").strict(),
        state::<Managed<Privileges<true>>>("present").strict(),
    ],
);
pub const SCHEMA: Module = of_states(
    "postgres_schema",
    "The schemas of a PostgreSQL database.",
    &[state::<Managed<NoSchema>>("absent").strict(), state::<Managed<Schema>>("present").strict()],
);
pub const USER: Module = of_states(
    "postgres_user",
    "PostgreSQL's roles that log in.",
    &[
        state::<Managed<NoRole>>("absent").strict(),
        state::<Managed<Role<true>>>("present").strict(),
    ],
);
pub const CLUSTER: Module = of_states(
    "postgres_cluster",
    "Debian's clusters of PostgreSQL.",
    &[state::<cluster::Absent>("absent").strict(), state::<cluster::Present>("present").strict()],
);
pub const INITDB: Module = of_states(
    "postgres_initdb",
    "The folder of a PostgreSQL server's data.",
    &[state::<cluster::Initdb>("present").strict()],
);
pub const LANGUAGE: Module = of_states(
    "postgres_language",
    "PostgreSQL's procedural languages.",
    &[
        state::<Managed<language::Language<false>>>("absent").strict(),
        state::<Managed<language::Language<true>>>("present").strict(),
    ],
);
pub const TABLESPACE: Module = of_states(
    "postgres_tablespace",
    "PostgreSQL's tablespaces.",
    &[
        state::<Managed<tablespace::NoTablespace>>("absent").strict(),
        state::<Managed<tablespace::Tablespace>>("present").strict(),
    ],
);
