use salar_data::{Arguments, Map, Result, Str, Value};

use super::object::{Change, Object};
use super::password::Method;
use super::psql::{Psql, cell, identifier, literal, thing};
use crate::support::arguments::{Several, given};

/// Create a role, or change what is given of one. A new user may log in, and a new group may not.
#[derive(Arguments)]
pub struct Role<const LOGIN: bool> {
    /// It may create databases.
    createdb: Option<bool>,
    /// It may create roles.
    createroles: Option<bool>,
    /// How to hash the password: `md5`, the default, or `scram-sha-256`.
    #[arg(default)]
    encrypted: Method,
    /// It is a superuser.
    superuser: Option<bool>,
    /// It may start replication.
    replication: Option<bool>,
    /// It has the privileges of its groups.
    inherit: Option<bool>,
    /// It may log in.
    login: Option<bool>,
    /// Its password, or a hash of it. False removes it.
    #[arg(alias = "rolepassword", numbers_as_text)]
    password: Option<Value>,
    /// A password that only a new role gets.
    default_password: Option<Str>,
    /// Set the password on every run, without reading the old one.
    #[arg(default)]
    refresh_password: bool,
    /// When its password expires, or `infinity`.
    valid_until: Option<Str>,
    /// How many connections it may have, or -1 for any number.
    connlimit: Option<i32>,
    /// Roles to make it a member of. It stays in others.
    #[arg(default)]
    groups: Several<String>,
}

impl<const LOGIN: bool> Role<LOGIN> {
    fn read_role(&self, name: &str, psql: &Psql) -> Result<Option<Map>> {
        let until = literal(given(&self.valid_until).unwrap_or("infinity"));
        // Only a superuser may read the catalogue that has the hashes.
        let catalogue = if self.password.is_some() && !self.refresh_password {
            "pg_authid"
        } else {
            "pg_roles"
        };
        psql.row(&format!(
            "SELECT r.*, coalesce(rolvaliduntil, 'infinity')::timestamptz(0) = {until}::timestamptz(0) AS expires_then, \
            (SELECT string_agg(pg_get_userbyid(roleid), chr(10)) FROM pg_auth_members WHERE member = r.oid) AS groups \
            FROM {catalogue} r WHERE rolname = {}",
            literal(name)
        ))
    }

    /// Returns the new password in SQL, if it must be set.
    fn new_password(&self, name: &str, found: Option<&Map>) -> Result<Option<String>> {
        let fallback = self.default_password.as_ref().filter(|_| found.is_none()).map(Value::from);
        let Some(password) = self.password.clone().or(fallback) else { return Ok(None) };
        let stored = found.filter(|_| !self.refresh_password).map(|role| cell(role, "rolpassword"));
        if matches!(password, Value::Bool(false)) || password == "" {
            return Ok(stored.is_none_or(|stored| !stored.is_empty()).then(|| "NULL".into()));
        }
        let password = password.to_str();
        match stored {
            Some(stored) if self.encrypted.verifies(name, &password, &stored)? => Ok(None),
            _ => Ok(Some(literal(&self.encrypted.hash(name, &password)?))),
        }
    }
}

impl<const LOGIN: bool> Object for Role<LOGIN> {
    const NOUN: &'static str = "role";

    fn change(&self, name: &str, psql: &Psql) -> Result<Option<Change>> {
        let found = self.read_role(name, psql)?;
        let summary = Map::new();
        let mut clauses = String::new();
        let differs =
            |column, wanted: &str| found.as_ref().is_none_or(|role| cell(role, column) != wanted);
        for (key, wanted, column, keyword) in [
            ("createdb", self.createdb, "rolcreatedb", "CREATEDB"),
            ("inherit", self.inherit, "rolinherit", "INHERIT"),
            ("login", self.login.or(found.is_none().then_some(LOGIN)), "rolcanlogin", "LOGIN"),
            ("createroles", self.createroles, "rolcreaterole", "CREATEROLE"),
            ("replication", self.replication, "rolreplication", "REPLICATION"),
            ("superuser", self.superuser, "rolsuper", "SUPERUSER"),
        ] {
            if let Some(wanted) = wanted.filter(|on| differs(column, if *on { "t" } else { "f" })) {
                clauses.extend([if wanted { " " } else { " NO" }, keyword]);
                summary.insert(key, wanted);
            }
        }
        let mut sql = String::from("BEGIN;\n");
        if let Some(password) = self.new_password(name, found.as_ref())? {
            if self.encrypted == Method::Scram {
                sql += "SET LOCAL password_encryption = 'scram-sha-256';\n";
            }
            clauses.extend([" PASSWORD ", &password]);
            summary.insert("password", true);
        }
        if let Some(until) = given(&self.valid_until).filter(|_| differs("expires_then", "t")) {
            clauses.extend([" VALID UNTIL ", &literal(until)]);
            summary.insert("valid_until", until);
        }
        if let Some(limit) = self.connlimit.filter(|it| differs("rolconnlimit", &it.to_string())) {
            clauses += &format!(" CONNECTION LIMIT {limit}");
            summary.insert("connlimit", limit);
        }
        let (role, verb) = (identifier(name), if found.is_some() { "ALTER" } else { "CREATE" });
        if !clauses.is_empty() {
            sql += &format!("{verb} ROLE {role}{clauses};\n");
        }
        let joined = cell(&found.clone().unwrap_or_default(), "groups");
        let is_missing =
            |group: &&String| !group.is_empty() && !joined.lines().any(|it| it == *group);
        let missing: Vec<_> = self.groups.0.iter().filter(is_missing).collect();
        sql.extend(missing.iter().map(|group| format!("GRANT {} TO {role};\n", identifier(group))));
        if !missing.is_empty() {
            summary.insert("groups", missing);
        }
        sql += "COMMIT;\n";
        Ok(match found {
            None => Some(Change::new(psql, sql, "Present").creating(thing("role", name))),
            Some(_) => (!summary.is_empty()).then(|| Change::new(psql, sql, summary)),
        })
    }
}

/// Drop a role.
#[derive(Arguments)]
pub struct NoRole {}

impl Object for NoRole {
    const NOUN: &'static str = "role";

    fn change(&self, name: &str, psql: &Psql) -> Result<Option<Change>> {
        let change = || Change::new(psql, format!("DROP ROLE {};", identifier(name)), "Absent");
        Ok(psql.has("pg_roles", "rolname", name)?.then(change))
    }
}
