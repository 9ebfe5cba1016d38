use salar_data::{Arguments, Map, Result, Str, Value, bail, map};

use super::object::{Change, Object};
use super::psql::{Psql, cell, identifier, literal, thing};
use crate::support::arguments::given;

const LIST: &str = r#"SELECT spcname AS "Name", pg_get_userbyid(spcowner) AS "Owner", spcacl AS "ACL",
    spcoptions AS "Opts", pg_tablespace_location(oid) AS "Location" FROM pg_tablespace"#;

/// Create a tablespace, or change its owner and options.
#[derive(Arguments)]
pub struct Tablespace {
    /// Its folder, which must exist and belong to the server's user. It cannot be changed later.
    #[arg(alias = "location")]
    directory: Str,
    /// Options such as `seq_page_cost`.
    #[arg(default, text)]
    options: Map,
    /// The role that owns it.
    owner: Option<Str>,
}

impl Object for Tablespace {
    const NOUN: &'static str = "tablespace";

    fn change(&self, name: &str, psql: &Psql) -> Result<Option<Change>> {
        let (space, found) =
            (identifier(name), psql.row(&format!("{LIST} WHERE spcname = {}", literal(name)))?);
        let (row, summary, mut sql) =
            (found.clone().unwrap_or_default(), Map::new(), String::new());
        if found.is_none() {
            sql += &format!("CREATE TABLESPACE {space} LOCATION {};", literal(&self.directory));
        } else if cell(&row, "Location") != self.directory.trim_end_matches('/') {
            bail!("the tablespace {name} is in {}, and cannot be moved", cell(&row, "Location"));
        }
        if let Some(owner) = given(&self.owner).filter(|it| cell(&row, "Owner") != *it) {
            sql += &format!("ALTER TABLESPACE {space} OWNER TO {};", identifier(owner));
            summary.insert("owner", owner);
        }
        let is_set = |(key, value): &(Value, Value)| {
            cell(&row, "Opts").split(['{', ',', '}']).any(|it| it == format!("{key}={value}"))
        };
        let options: Map = self.options.entries().into_iter().filter(|it| !is_set(it)).collect();
        for (key, value) in options.entries() {
            sql += &format!(
                "ALTER TABLESPACE {space} SET ({} = {});",
                identifier(&key.to_str()),
                literal(&value.to_str())
            );
            summary.update(&map! { "options" => options.clone() });
        }
        Ok(match found {
            None => Some(Change::new(psql, sql, "Present").creating(thing("tablespace", name))),
            Some(_) => (!sql.is_empty()).then(|| Change::new(psql, sql, summary)),
        })
    }
}

/// Drop a tablespace, which must be empty.
#[derive(Arguments)]
pub struct NoTablespace {}

impl Object for NoTablespace {
    const NOUN: &'static str = "tablespace";

    fn change(&self, name: &str, psql: &Psql) -> Result<Option<Change>> {
        let change = Change::new(psql, format!("DROP TABLESPACE {};", identifier(name)), "Absent");
        Ok(psql.has("pg_tablespace", "spcname", name)?.then_some(change))
    }
}
