use salar_data::{Arguments, Result, Str, bail};

use super::object::{Change, Object};
use super::psql::{Psql, cell, identifier, literal, thing};
use crate::support::arguments::given;

pub const LIST: &str = r#"SELECT datname AS "Name", pg_get_userbyid(datdba) AS "Owner",
    pg_encoding_to_char(encoding) AS "Encoding", datcollate AS "Collate", datctype AS "Ctype",
    datacl AS "Access privileges", spcname AS "Tablespace"
    FROM pg_database JOIN pg_tablespace t ON t.oid = dattablespace"#;

/// The users' schemas, relations and routines, as `ALTER` names them. A sequence that belongs to a
/// column follows its table.
const CONTENTS: &str = "WITH s AS (SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^pg_|^information_schema$')
    SELECT 'SCHEMA ' || quote_ident(nspname) AS what FROM s
    UNION ALL SELECT 'TABLE ' || c.oid::regclass FROM pg_class c JOIN s ON s.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f')
    OR relkind = 'S' AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = c.oid AND deptype IN ('a', 'i'))
    UNION ALL SELECT 'ROUTINE ' || p.oid::regprocedure FROM pg_proc p JOIN s ON s.oid = pronamespace";

/// Create a database, or change its owner and tablespace.
#[derive(Arguments)]
pub struct Database {
    /// Its default tablespace.
    tablespace: Option<Str>,
    /// Its encoding, which cannot be changed later.
    encoding: Option<Str>,
    /// Its sort order, which cannot be changed later.
    lc_collate: Option<Str>,
    /// Its character classes, which cannot be changed later.
    lc_ctype: Option<Str>,
    /// The role that owns it.
    owner: Option<Str>,
    /// The database to copy a new one from.
    template: Option<Str>,
    /// When the owner changes, hand over its schemas, tables, sequences and routines too.
    #[arg(default)]
    owner_recurse: bool,
}

impl Database {
    fn creation(&self, name: &str) -> String {
        let mut sql = format!("CREATE DATABASE {}", identifier(name));
        for (keyword, value) in [
            ("TABLESPACE", given(&self.tablespace).map(identifier)),
            ("OWNER", given(&self.owner).map(identifier)),
            ("TEMPLATE", given(&self.template).map(identifier)),
            ("ENCODING", given(&self.encoding).map(literal)),
            ("LC_COLLATE", given(&self.lc_collate).map(literal)),
            ("LC_CTYPE", given(&self.lc_ctype).map(literal)),
        ] {
            sql.extend(value.map(|value| format!(" {keyword} {value}")));
        }
        sql + ";"
    }
}

impl Object for Database {
    const NOUN: &'static str = "database";

    fn change(&self, name: &str, psql: &Psql) -> Result<Option<Change>> {
        let Some(found) = psql.row(&format!("{LIST} WHERE datname = {}", literal(name)))? else {
            return Ok(Some(
                Change::new(psql, self.creation(name), "Present").creating(thing("database", name)),
            ));
        };
        let plain = |text: &str| text.to_lowercase().replace('-', "");
        for (column, wanted) in
            [("Encoding", &self.encoding), ("Collate", &self.lc_collate), ("Ctype", &self.lc_ctype)]
        {
            let actual = cell(&found, column);
            if let Some(wanted) = given(wanted).filter(|wanted| plain(wanted) != plain(&actual)) {
                bail!("the database {name} has {actual}, which cannot be changed to {wanted}");
            }
        }
        let other =
            |column, wanted| given(wanted).filter(|it| cell(&found, column) != *it).map(identifier);
        let database = identifier(name);
        let mut scripts = Vec::new();
        if let Some(tablespace) = other("Tablespace", &self.tablespace) {
            scripts.push((
                psql.clone(),
                format!("ALTER DATABASE {database} SET TABLESPACE {tablespace};"),
            ));
        }
        if let Some(owner) = other("Owner", &self.owner) {
            let (inside, mut things) = (psql.on(name), vec![format!("DATABASE {database}")]);
            if self.owner_recurse {
                things
                    .extend(inside.rows(CONTENTS)?.iter().map(|row| cell(row, "what").to_string()));
            }
            let sql: String =
                things.iter().map(|it| format!("ALTER {it} OWNER TO {owner};\n")).collect();
            scripts.push((
                if self.owner_recurse { inside } else { psql.clone() },
                format!("BEGIN;\n{sql}COMMIT;"),
            ));
        }
        Ok((!scripts.is_empty()).then(|| Change {
            scripts,
            summary: "Parameters changed".into(),
            creates: None,
        }))
    }
}

/// Drop a database, and end its sessions.
#[derive(Arguments)]
pub struct NoDatabase {}

impl Object for NoDatabase {
    const NOUN: &'static str = "database";

    fn change(&self, name: &str, psql: &Psql) -> Result<Option<Change>> {
        let (text, database) = (literal(name), identifier(name));
        let query = format!(
            "SELECT current_setting('server_version_num')::int >= 130000 AS can_force FROM pg_database WHERE datname = {text}"
        );
        let sql = psql.row(&query)?.map(|row| {
            if cell(&row, "can_force") == "t" {
                format!("DROP DATABASE {database} WITH (FORCE);")
            } else {
                format!(
                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = {text} \
                AND pid <> pg_backend_pid(); DROP DATABASE {database};"
                )
            }
        });
        Ok(sql.map(|sql| Change::new(psql, sql, "Absent")))
    }
}
