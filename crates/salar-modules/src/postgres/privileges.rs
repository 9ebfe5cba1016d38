use salar_data::{Arguments, Result, Str, bail, error};

use super::object::{Change, Object};
use super::psql::{Psql, cell, identifier, literal, thing};
use crate::support::arguments::Several;

/// Grant privileges on an object or membership of a group, or revoke them.
#[derive(Arguments)]
pub struct Privileges<const GRANT: bool> {
    /// The object, or `ALL` for every table, sequence or function of the schema. A function may
    /// have its argument types, as in `add(integer,integer)`.
    object_name: Str,
    /// `table`, `sequence`, `function`, `schema`, `database`, `tablespace`, `language` or `group`.
    object_type: Str,
    /// Such as `SELECT` or `ALL`. A group has none.
    #[arg(default)]
    privileges: Several<String>,
    /// When granting, let the role pass them on.
    #[arg(default)]
    grant_option: bool,
    /// The schema of a table, sequence or function.
    #[arg(default = "public")]
    prepend: Str,
}

impl<const GRANT: bool> Privileges<GRANT> {
    fn is_every(&self, kind: &str) -> bool {
        matches!(kind, "table" | "sequence" | "function")
            && self.object_name.eq_ignore_ascii_case("all")
    }

    /// Returns a query for each object's name in SQL, owner and list, and the letter of its
    /// defaults.
    fn objects(&self, kind: &str) -> Result<(String, char)> {
        let (name, every) = (literal(&self.object_name), self.is_every(kind));
        let schema =
            format!("(SELECT oid FROM pg_namespace WHERE nspname = {})", literal(&self.prepend));
        let relations = |kinds| {
            format!(
                "SELECT oid::regclass::text, relowner, relacl FROM pg_class WHERE relnamespace = {schema} \
                AND relkind IN ({kinds}) AND ({every} OR relname = {name})"
            )
        };
        let plain = |catalogue, prefix, owner| {
            format!(
                "SELECT quote_ident({prefix}name), {owner}, {prefix}acl FROM {catalogue} WHERE {prefix}name = {name}"
            )
        };
        Ok(match kind {
            "table" => (relations("'r', 'p', 'v', 'm', 'f'"), 'r'),
            "sequence" => (relations("'S'"), 's'),
            "schema" => (plain("pg_namespace", "nsp", "nspowner"), 'n'),
            "database" => (plain("pg_database", "dat", "datdba"), 'd'),
            "tablespace" => (plain("pg_tablespace", "spc", "spcowner"), 't'),
            "language" => (plain("pg_language", "lan", "lanowner"), 'l'),
            "function" => {
                let query = format!(
                    "SELECT oid::regprocedure::text, proowner, proacl FROM pg_proc \
                    WHERE pronamespace = {schema} AND prokind <> 'p' AND ({every} OR proname = {name} \
                    OR replace({name}, ' ', '') = replace(proname || '(' || oidvectortypes(proargtypes) || ')', ' ', ''))"
                );
                (query, 'f')
            }
            _ => bail!("there is no `object_type` `{kind}`"),
        })
    }

    fn membership(&self, name: &str, psql: &Psql) -> Result<Option<String>> {
        if !self.privileges.0.is_empty() {
            bail!("a group has no `privileges`");
        }
        let (group, role) = (identifier(&self.object_name), identifier(name));
        let query = "SELECT admin_option FROM pg_auth_members WHERE pg_get_userbyid(roleid) =";
        let grants = psql.rows(&format!(
            "{query} {} AND pg_get_userbyid(member) = {}",
            literal(&self.object_name),
            literal(name)
        ))?;
        let suffices =
            grants.iter().any(|row| !self.grant_option || cell(row, "admin_option") == "t");
        let option = if self.grant_option { " WITH ADMIN OPTION" } else { "" };
        Ok(if GRANT {
            (!suffices).then(|| format!("GRANT {group} TO {role}{option};"))
        } else {
            (!grants.is_empty()).then(|| format!("REVOKE {group} FROM {role};"))
        })
    }

    fn statements(&self, kind: &str, name: &str, psql: &Psql) -> Result<Option<String>> {
        let wanted: Vec<_> = self.privileges.0.iter().map(|it| it.trim().to_uppercase()).collect();
        if wanted.is_empty() {
            bail!("argument `privileges` is required");
        }
        let ((objects, letter), text) = (self.objects(kind)?, literal(name));
        let grantee = if name == "public" {
            "0".into()
        } else {
            format!("(SELECT oid FROM pg_roles WHERE rolname = {text})")
        };
        let must_pass_on = GRANT && self.grant_option;
        let list = "SELECT string_agg(privilege_type, ',') FROM aclexplode";
        let rows = psql.rows(&format!(
            "SELECT target, owner = {grantee} AS is_owner, ({list}(acldefault('{letter}', owner))) AS possible, \
            ({list}(nullif(coalesce(acl, acldefault('{letter}', owner)), '{{}}')) \
            WHERE grantee = {grantee} AND (is_grantable OR NOT {must_pass_on})) AS held \
            FROM ({objects}) AS objects (target, owner, acl)"
        ))?;
        if GRANT && rows.is_empty() && !self.is_every(kind) {
            return Err(error!("there is no {kind} {}", self.object_name)
                .missing(thing(kind, &self.object_name)));
        }
        let (mut sql, role, listed) = (String::new(), identifier(name), wanted.join(", "));
        for row in rows {
            let [target, possible, held] = ["target", "possible", "held"].map(|it| cell(&row, it));
            let has = |list: &str, privilege: &str| list.split(',').any(|it| it == privilege);
            // This also keeps anything but a keyword out of the statement.
            if let Some(odd) = wanted.iter().find(|it| *it != "ALL" && !has(&possible, it)) {
                bail!("a {kind} has no privilege `{odd}`");
            }
            let mut meant =
                possible.split(',').filter(|it| wanted.iter().any(|own| own == it || own == "ALL"));
            if GRANT && cell(&row, "is_owner") != "t" && !meant.clone().all(|it| has(&held, it)) {
                let option = if must_pass_on { " WITH GRANT OPTION" } else { "" };
                sql += &format!("GRANT {listed} ON {kind} {target} TO {role}{option};\n");
            } else if !GRANT && meant.any(|it| has(&held, it)) {
                sql += &format!("REVOKE {listed} ON {kind} {target} FROM {role};\n");
            }
        }
        Ok((!sql.is_empty()).then(|| format!("BEGIN;\n{sql}COMMIT;")))
    }
}

impl<const GRANT: bool> Object for Privileges<GRANT> {
    const NOUN: &'static str = "privileges of";
    const MAY_LAPSE: Option<&'static str> =
        Some(if GRANT { "this role may not grant them" } else { "another role has granted them" });

    fn change(&self, name: &str, psql: &Psql) -> Result<Option<Change>> {
        let sql = match self.object_type.to_lowercase().as_str() {
            "group" => self.membership(name, psql)?,
            kind => self.statements(kind, name, psql)?,
        };
        Ok(sql.map(|sql| Change::new(psql, sql, if GRANT { "Present" } else { "Absent" })))
    }
}
