//! The functions that only ask.

use salar_data::{Arguments, Map, Result, Str, Value};
use salar_engine::{Call, Caller, Function};

use super::database::LIST;
use super::psql::Connection;

/// Return the rows of a query, each a map of texts.
#[derive(Arguments)]
pub struct Query {
    /// A `SELECT`, or a statement with `RETURNING`.
    query: Str,
    #[arg(flatten)]
    connection: Connection,
    /// Allow it to write, where the server's default is not to.
    #[arg(default)]
    write: bool,
}

impl Function for Query {
    fn call(self, cx: &Call) -> Result<Value> {
        let first = self.query.split_whitespace().next().unwrap_or_default().to_lowercase();
        if self.write || !["select", "show", "table", "values"].contains(&first.as_str()) {
            cx.before_change()?;
        }
        let preamble = if self.write { "SET default_transaction_read_only = off;" } else { "" };
        let psql = self.connection.connect(cx, cx.host)?;
        psql.rows_after(preamble, self.query.trim().trim_end_matches(';')).map(Value::from)
    }
}

/// Return the version of the server.
#[derive(Arguments)]
pub struct Version {
    #[arg(flatten)]
    connection: Connection,
}

impl Function for Version {
    fn call(self, cx: &Call) -> Result<Value> {
        let psql = self.connection.connect(cx, cx.host)?;
        Ok(psql
            .row("SELECT current_setting('server_version') AS it")?
            .and_then(|row| row.get("it"))
            .into())
    }
}

/// Return each database's owner, encoding, locale, privileges and tablespace.
#[derive(Arguments)]
pub struct DbList {
    #[arg(flatten)]
    connection: Connection,
}

impl Function for DbList {
    fn call(self, cx: &Call) -> Result<Value> {
        let rows = self.connection.connect(cx, cx.host)?.rows(LIST)?;
        Ok(rows.into_iter().map(|row| (row.remove("Name"), row)).collect::<Map>().into())
    }
}

macro_rules! existence {
    ($($(#[$($doc:tt)*])* $name:ident: $catalogue:literal, $column:literal;)*) => {$(
        $(#[$($doc)*])*
        #[derive(Arguments)]
        pub struct $name {
            /// Its name.
            name: Str,
            #[arg(flatten)]
            connection: Connection,
        }

        impl Function for $name {
            fn call(self, cx: &Call) -> Result<Value> {
                let psql = self.connection.connect(cx, cx.host)?;
                match psql.has($catalogue, $column, &self.name) {
// A template runs before the states that install and start the server.
Err(_) if cx.caller == Caller::Template && psql.is_stopped() => Ok(false.into()),
answer => answer.map(Value::from),
}
            }
        }
    )*};
}

existence! {
    /// Tell whether a database exists. In a template, a server that is not running has none.
    DbExists: "pg_database", "datname";
    /// Tell whether a role exists.
    UserExists: "pg_roles", "rolname";
    /// Tell whether an extension is installed.
    HasExtension: "pg_extension", "extname";
/// Tell whether a tablespace exists.
TablespaceExists: "pg_tablespace", "spcname";
/// Tell whether a procedural language is installed.
LanguageExists: "pg_language", "lanname";
}
