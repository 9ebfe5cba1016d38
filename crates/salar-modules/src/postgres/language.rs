use salar_data::{Arguments, Result};

use super::object::{Change, Object};
use super::psql::{Psql, identifier};

/// Install a procedural language in the database `maintenance_db` (`present`), or drop it (`absent`).
#[derive(Arguments)]
pub struct Language<const IS_WANTED: bool> {}

impl<const IS_WANTED: bool> Object for Language<IS_WANTED> {
    const NOUN: &'static str = "language";

    fn change(&self, name: &str, psql: &Psql) -> Result<Option<Change>> {
        let sql = match (IS_WANTED, psql.has("pg_language", "lanname", name)?) {
            (true, false) => "CREATE EXTENSION",
            (false, true) if psql.has("pg_extension", "extname", name)? => "DROP EXTENSION",
            (false, true) => "DROP LANGUAGE",
            _ => return Ok(None),
        };
        Ok(Some(Change::new(
            psql,
            format!("{sql} {};", identifier(name)),
            if IS_WANTED { "Present" } else { "Absent" },
        )))
    }
}
