use salar_data::{Arguments, Result, Str, Value};
use salar_engine::{Call, Function};

use super::object::{CREATE, Change, Object, settle};
use super::psql::{Psql, Server, identifier, thing};
use crate::support::arguments::{Line, given};

/// Create a schema.
#[derive(Arguments)]
pub struct Schema {
    /// The database.
    dbname: Str,
    /// The role that owns a new one.
    owner: Option<Str>,
}

impl Object for Schema {
    const NOUN: &'static str = "schema";

    fn change(&self, name: &str, psql: &Psql) -> Result<Option<Change>> {
        let psql = psql.on(&self.dbname);
        let owner = given(&self.owner).map(|owner| format!(" AUTHORIZATION {}", identifier(owner)));
        let sql = format!("CREATE SCHEMA {}{};", identifier(name), owner.unwrap_or_default());
        let change = Change::new(&psql, sql, "Present").creating(thing("schema", name));
        Ok((!psql.has("pg_namespace", "nspname", name)?).then_some(change))
    }
}

/// Drop a schema, which must be empty.
#[derive(Arguments)]
pub struct NoSchema {
    /// The database.
    dbname: Str,
}

impl Object for NoSchema {
    const NOUN: &'static str = "schema";

    fn change(&self, name: &str, psql: &Psql) -> Result<Option<Change>> {
        let psql = psql.on(&self.dbname);
        let change = Change::new(&psql, format!("DROP SCHEMA {};", identifier(name)), "Absent");
        Ok(psql.has("pg_namespace", "nspname", name)?.then_some(change))
    }
}

/// Create, look for or drop a schema. False if there is nothing to do, or to find.
#[derive(Arguments)]
pub struct SchemaFunction<const MODE: u8> {
    /// The database.
    dbname: Str,
    /// The schema.
    name: Line,
    /// The role that owns a new one.
    owner: Option<Str>,
    #[arg(flatten)]
    server: Server,
}

impl<const MODE: u8> Function for SchemaFunction<MODE> {
    fn call(self, cx: &Call) -> Result<Value> {
        let Self { dbname, name, owner, server } = self;
        let psql = server.connect(cx, cx.host)?;
        let change = match MODE {
            CREATE => Schema { dbname, owner }.change(&name, &psql)?,
            _ => NoSchema { dbname }.change(&name, &psql)?,
        };
        settle(MODE, change, cx)
    }
}
