use salar_data::{Arguments, Result, Str};

use super::object::{Change, Object};
use super::psql::{Psql, cell, identifier, literal};
use crate::support::arguments::given;

/// Install an extension in the database of `maintenance_db`, or upgrade or move it.
#[derive(Arguments)]
pub struct Extension {
    /// Do not fail if another session has just installed it.
    #[arg(default = true)]
    if_not_exists: bool,
    /// The schema for its objects.
    schema: Option<Str>,
    /// Its version. A newer one is left alone.
    ext_version: Option<Str>,
    /// The unpackaged version to take over, where PostgreSQL still can.
    from_version: Option<Str>,
}

fn numbers(version: &str) -> Vec<u64> {
    version.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect()
}

impl Object for Extension {
    const NOUN: &'static str = "extension";

    fn change(&self, name: &str, psql: &Psql) -> Result<Option<Change>> {
        let (extension, schema, version) =
            (identifier(name), given(&self.schema), given(&self.ext_version));
        let query = "SELECT extversion, extrelocatable, nspname FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace";
        let Some(found) = psql.row(&format!("{query} WHERE extname = {}", literal(name)))? else {
            let guard = if self.if_not_exists { "IF NOT EXISTS " } else { "" };
            let mut sql = format!("CREATE EXTENSION {guard}{extension}");
            sql.extend(schema.map(|schema| format!(" SCHEMA {}", identifier(schema))));
            sql.extend(version.map(|version| format!(" VERSION {}", literal(version))));
            sql.extend(given(&self.from_version).map(|old| format!(" FROM {}", literal(old))));
            return Ok(Some(Change::new(psql, sql + ";", "Installed")));
        };
        let schema = schema
            .filter(|it| cell(&found, "extrelocatable") == "t" && cell(&found, "nspname") != *it);
        let version = version.filter(|it| numbers(it) > numbers(&cell(&found, "extversion")));
        let moving =
            schema.map(|it| format!("ALTER EXTENSION {extension} SET SCHEMA {};", identifier(it)));
        let updating =
            version.map(|it| format!("ALTER EXTENSION {extension} UPDATE TO {};", literal(it)));
        let sql: String = moving.into_iter().chain(updating).collect();
        Ok((!sql.is_empty())
            .then(|| Change::new(psql, format!("BEGIN; {sql} COMMIT;"), "Upgraded")))
    }
}

/// Drop an extension from the database of `maintenance_db`.
#[derive(Arguments)]
pub struct NoExtension {
    /// Do not fail if another session has just dropped it.
    #[arg(default)]
    if_exists: bool,
    /// Fail if anything depends on it.
    #[arg(default)]
    restrict: bool,
    /// Also drop what depends on it, unless `restrict` is set.
    #[arg(default = true)]
    cascade: Option<bool>,
}

impl Object for NoExtension {
    const NOUN: &'static str = "extension";

    fn change(&self, name: &str, psql: &Psql) -> Result<Option<Change>> {
        let guard = if self.if_exists { "IF EXISTS " } else { "" };
        let reach =
            if self.cascade != Some(false) && !self.restrict { "CASCADE" } else { "RESTRICT" };
        let sql = format!("DROP EXTENSION {guard}{} {reach};", identifier(name));
        Ok(psql.has("pg_extension", "extname", name)?.then(|| Change::new(psql, sql, "Absent")))
    }
}
