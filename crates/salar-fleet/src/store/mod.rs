//! What a master keeps: jobs and returns, minions' data, the mine and the resource registry.

mod banks;
mod inherit;
mod jobs;
mod minions;
mod plans;
mod postgres;
mod postgres_login;
mod postgres_url;
mod queue;
mod relayed;
mod resources;
mod rollouts;
mod runs;
mod sqlite;
mod tokens;

pub(crate) use jobs::StoredJob;
pub(crate) use minions::Bank;
pub(crate) use postgres::Database;
pub(crate) use resources::Registered;
pub(crate) use runs::{StoredRun, digest_of};
use salar_config::Config;
use salar_data::{Context, Map, Result, Value, bail, error};

use crate::daemon::own_folder;
use crate::fields::bytes_of;
use salar_data::pack;

/// Each entry leads from one version of the schema to the next. None may ever change.
const MIGRATIONS: &[&[&str]] = &[
    &[
        "CREATE TABLE jobs (jid TEXT PRIMARY KEY, started BIGINT NOT NULL, load BYTEA NOT NULL, minions BYTEA NOT NULL)",
        "CREATE INDEX jobs_by_age ON jobs (started)",
        "CREATE TABLE returns (jid TEXT, id TEXT, load BYTEA NOT NULL, PRIMARY KEY (jid, id))",
        "CREATE TABLE cache (bank TEXT, id TEXT, data BYTEA NOT NULL, PRIMARY KEY (bank, id))",
        "CREATE TABLE mine (name TEXT, id TEXT, data BYTEA NOT NULL, PRIMARY KEY (name, id))",
        "CREATE INDEX mine_by_id ON mine (id)",
        "CREATE TABLE resources (id TEXT PRIMARY KEY, kind TEXT NOT NULL, manager TEXT NOT NULL, grains BYTEA NOT NULL)",
        "CREATE INDEX resources_by_manager ON resources (manager)",
        "CREATE TABLE tokens (digest TEXT PRIMARY KEY, expires BIGINT NOT NULL, data BYTEA NOT NULL)",
    ],
    &[
        "CREATE TABLE tickets (id TEXT, ticket TEXT, taken BIGINT NOT NULL, PRIMARY KEY (id, ticket))",
        "CREATE INDEX tickets_by_age ON tickets (taken)",
    ],
    &[
        "CREATE TABLE queued_jobs (jid TEXT PRIMARY KEY, load BYTEA NOT NULL)",
        "CREATE TABLE queued (jid TEXT, id TEXT, expires BIGINT NOT NULL, sent BIGINT NOT NULL, PRIMARY KEY (jid, id))",
        "CREATE INDEX queued_by_id ON queued (id)",
        "CREATE TABLE unforwarded (jid TEXT, id TEXT, master TEXT NOT NULL, taken BIGINT NOT NULL, PRIMARY KEY (jid, id))",
    ],
    &[
        "CREATE TABLE machines (id TEXT PRIMARY KEY, seen BIGINT NOT NULL, silent BIGINT NOT NULL, data BYTEA NOT NULL)",
        "CREATE TABLE runs (jid TEXT, id TEXT, taken BIGINT NOT NULL, status TEXT NOT NULL, digest TEXT NOT NULL, data BYTEA NOT NULL, PRIMARY KEY (jid, id))",
        "CREATE INDEX runs_by_id ON runs (id, taken)",
        "CREATE INDEX runs_by_age ON runs (taken)",
        "CREATE INDEX runs_by_status ON runs (jid, status)",
        "CREATE TABLE outcomes (jid TEXT, digest TEXT, data BYTEA NOT NULL, PRIMARY KEY (jid, digest))",
        "CREATE TABLE results (jid TEXT, id TEXT, state TEXT, taken BIGINT NOT NULL, title TEXT NOT NULL, since BIGINT NOT NULL, revision TEXT NOT NULL, previous TEXT NOT NULL, PRIMARY KEY (jid, id, state))",
        "CREATE INDEX results_by_state ON results (id, state, taken)",
        "CREATE INDEX results_failing ON results (jid) WHERE since > 0",
        "CREATE TABLE census (taken BIGINT PRIMARY KEY, data BYTEA NOT NULL)",
        "CREATE TABLE plans (jid TEXT PRIMARY KEY, taken BIGINT NOT NULL, data BYTEA NOT NULL)",
        "CREATE INDEX plans_by_age ON plans (taken)",
        "CREATE TABLE audit (id TEXT PRIMARY KEY, taken BIGINT NOT NULL, who BYTEA NOT NULL, data BYTEA NOT NULL)",
        "CREATE INDEX audit_by_age ON audit (taken)",
        "CREATE INDEX audit_by_user ON audit (who, taken)",
    ],
];

/// A connection to a database. Parameters are `$1`, `$2` and so on; they and the cells are text,
/// integers or bytes.
trait Sql {
    /// Runs a statement, and returns the number of rows that changed.
    fn execute(&mut self, statement: &str, parameters: &[Value]) -> Result<usize>;

    fn query(&mut self, statement: &str, parameters: &[Value]) -> Result<Vec<Vec<Value>>>;

    /// Starts a transaction that keeps other writers waiting.
    fn begin(&mut self) -> Result<()>;

    /// Ends the transaction with `COMMIT` or `ROLLBACK`.
    fn end(&mut self, statement: &str) -> Result<()>;
}

/// A master's job store, in SQLite or PostgreSQL.
pub struct Store {
    sql: parking_lot::Mutex<Box<dyn Sql + Send>>,
    /// The words by which a message names the store.
    place: String,
}

impl Store {
    /// Opens the store that `job_store` names, and brings its schema up to date.
    pub(crate) fn open(config: &Config) -> Result<Self> {
        let timeout = config.master.job_store_timeout;
        // Both stores count milliseconds in 31 bits.
        if !(1..=86_400).contains(&timeout.as_secs()) {
            bail!("`job_store_timeout` must be between 1 and 86400 seconds");
        }
        let (sql, place): (Box<dyn Sql + Send>, _) = match config.master.job_store.as_str() {
            "sqlite" => {
                let path = own_folder(config)?.join("master.sqlite");
                let place = format!("the job store {}", path.display());
                (Box::new(sqlite::open(&path, timeout).context(|| place.clone())?), place)
            }
            url => {
                let server = postgres::Postgres::new(url, timeout)?;
                let place = server.place();
                (Box::new(server), place)
            }
        };
        let store = Self { sql: parking_lot::Mutex::new(sql), place };
        if store.with(version).ok() != Some(MIGRATIONS.len()) {
            store.atomically(|sql| migrate(sql, config))?;
        }
        Ok(store)
    }

    fn with<T>(&self, work: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        work(self.sql.lock().as_mut()).context(|| &self.place)
    }

    fn atomically<T>(&self, work: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        self.with(|sql| {
            sql.begin()?;
            let done = work(sql).and_then(|value| sql.end("COMMIT").map(|()| value));
            // This fails when the fault has ended the transaction already.
            done.inspect_err(|_| drop(sql.end("ROLLBACK")))
        })
    }

    /// Runs a query whose rows have `N` cells.
    fn rows<const N: usize>(
        &self,
        statement: &str,
        parameters: &[Value],
    ) -> Result<Vec<[Value; N]>> {
        let row =
            |cells: Vec<Value>| cells.try_into().map_err(|_| error!("a row has the wrong width"));
        self.with(|sql| sql.query(statement, parameters)?.into_iter().map(row).collect())
    }

    fn change(&self, statement: &str, parameters: &[Value]) -> Result<usize> {
        self.with(|sql| sql.execute(statement, parameters))
    }
}

fn version(sql: &mut dyn Sql) -> Result<usize> {
    let rows = sql.query("SELECT version FROM schema_version", &[])?;
    Ok(rows.iter().flatten().find_map(Value::as_int).unwrap_or(0) as usize)
}

fn migrate(sql: &mut dyn Sql, config: &Config) -> Result<()> {
    sql.execute("CREATE TABLE IF NOT EXISTS schema_version (version BIGINT NOT NULL)", &[])?;
    let found = version(sql)?;
    let Some(steps) = MIGRATIONS.get(found..) else {
        bail!(
            "its schema has version {found}, and this salar knows {}: use a newer one",
            MIGRATIONS.len()
        );
    };
    steps
        .iter()
        .copied()
        .flatten()
        .try_for_each(|statement| sql.execute(statement, &[]).map(drop))?;
    sql.execute("DELETE FROM schema_version", &[])?;
    sql.execute("INSERT INTO schema_version VALUES ($1)", &[MIGRATIONS.len().into()])?;
    if found == 0 { inherit::from_salt(sql, config) } else { Ok(()) }
}

fn packed(value: impl Into<Value>) -> Result<Value> {
    pack::encode(&value.into()).map(Value::bytes)
}

fn unpacked(cell: &Value) -> Result<Value> {
    pack::decode(bytes_of(cell).unwrap_or_default()).context(|| "a stored record is damaged")
}

fn unpacked_map(cell: &Value) -> Result<Map> {
    Ok(unpacked(cell)?.as_map().cloned().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use salar_config::{Overrides, ProcessSettings, Role};

    use super::*;

    #[test]
    fn a_newer_schema_is_refused_and_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let folders = Overrides::new()
            .set(ProcessSettings::CACHEDIR, folder.path())
            .set(ProcessSettings::PKI_DIR, folder.path());
        let config = Config::new(Role::Master, &folders).unwrap();
        let store = Store::open(&config).unwrap();
        store.change("UPDATE schema_version SET version = 99", &[]).unwrap();
        assert!(Store::open(&config).err().unwrap().to_string().contains("has version 99"));
        assert_eq!(store.with(version).unwrap(), 99);
    }
}
